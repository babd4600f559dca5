// Package workspace lays a job's source out on disk, by downloading it or from the files that were retained, and packs
// the files that are to be retained.
package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner/internal/report"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/filetree"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/internal/source/lfs"
	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/sourcetree"
)

// refetchLimit is how long a source may take to fetch again, before what was retained is used in its place.
const refetchLimit = 5 * time.Minute

// Workspace is one job's source on disk. Its methods that lay files out set the Root and Dir of an engine's job.
type Workspace struct {
	Job *runnerapi.Job
	// Overlay, in a pod, is the folder with the files that init containers have written for the project.
	Overlay  string
	Reporter *report.Reporter
	// Warn adds a warning to the job's result.
	Warn func(reason contract.Reason, message string)

	missing string
	// checkout is nil unless the files were downloaded.
	checkout *gitrepo.Checkout
}

// Missing says why only a part of the source was laid out, if so. That is a likely cause of a failure.
func (w *Workspace) Missing() string { return w.missing }

// Root is where the source is laid out.
func (w *Workspace) Root() string {
	job, change := w.Job, w.Job.Change()
	// Only a projectInfo and a local source have content and no revision. A projectInfo is laid out in the workspace's
	// folder itself, which is where init containers add to it.
	isProjectInfo := job.Inputs.Engine == pulumiopts.Engine && change.Content != "" && change.Revision == "" &&
		(job.Source == nil || job.Source.Local == "")
	if isProjectInfo && w.Overlay != job.Paths.Workspace() {
		return job.Paths.Workspace()
	}
	return job.Paths.Source(job.Inputs.Engine, job.Object())
}

// Restore lays out what was deployed. The job has a source only if what was retained may not suffice.
func (w *Workspace) Restore(ctx context.Context, job *engine.Job) error {
	retained, request := w.Job.Retained, w.Job.Run
	if !retained.Suffices(*request) {
		fetching, cancel := context.WithTimeout(ctx, refetchLimit)
		defer cancel()
		err := w.Download(fetching, job)
		if err == nil || ctx.Err() != nil {
			return err
		}
		job.SourceIncomplete = !retained.Whole(request.Target)
		w.missing = fmt.Sprintf("This run had only the part of the source that was retained. %v", err)
		w.Reporter.LogText(w.missing)
	}
	if len(retained.Archive) == 0 {
		job.Stub = &engine.Stub{Project: request.Target.Identity.Project, Runtime: request.Target.Runtime}
	}
	if err := w.unpack(ctx, job, retained.Archive); err != nil || retained.Head == nil {
		return err
	}
	// Few programs ask git anything, so a checkout that cannot be restored fails no run.
	if err := retained.Head.Restore(job.Root); err != nil {
		w.Reporter.LogText(fmt.Sprintf("Cannot %v", err))
	}
	return nil
}

// Download gets the source, ready for an engine.
func (w *Workspace) Download(ctx context.Context, job *engine.Job) error {
	if err := w.CheckOut(ctx, job); err != nil {
		return err
	}
	return w.ReplacePointers(ctx)
}

// CheckOut gets the source as it was committed, and finds the project's folder in it.
func (w *Workspace) CheckOut(ctx context.Context, job *engine.Job) error {
	if w.Job.Source == nil {
		return contract.Problemf(contract.ReasonSourceUnavailable, "The source is gone.")
	}
	w.Reporter.Stage("Fetching the source")
	if w.Job.Source.Local != "" {
		return w.useLocal(job, w.Job.Source.Local)
	}
	job.Root = w.Root()
	if err := os.MkdirAll(job.Root, 0o700); err != nil {
		return err
	}
	location := w.Job.Source.Location
	if location.Git != nil && w.Job.Retained != nil {
		location.Git = location.Git.Proven(w.Job.Retained.Head)
	}
	checkout, err := location.FetchFor(ctx, w.project(), job.Root, w.Job.Settings.MaxSourceBytes)
	if err != nil {
		return fetchProblem(err)
	}
	w.reportLeftOut(checkout.LeftOut)
	if job.Dir, err = sourcetree.Subdir(job.Root, w.Job.Inputs.Dir); err != nil {
		return contract.Problemf(contract.ReasonWorkspaceFailed, "The project's folder (repoDir, dir or path in the spec) is wrong: %v", err)
	}
	w.checkout = checkout
	return nil
}

// project says which part of the source the job uses.
func (w *Workspace) project() gitrepo.Project {
	job := w.Job
	project := gitrepo.Project{Dir: job.Inputs.Dir, Paths: job.Source.TriggerPaths}
	var options cfnopts.Options
	if job.Inputs.Engine == cfnopts.Engine && json.Unmarshal(job.Inputs.Options, &options) == nil {
		project.Dir = options.Template
	}
	if job.Fetch != nil {
		project.DeploysNothing = job.Fetch.ForDestroy || job.Fetch.IdentityOnly
	} else if job.Run != nil {
		project.DeploysNothing = job.Run.Operation == contract.Destroy || job.Run.Operation == contract.ReadState || job.Run.EditsOnlyState()
	}
	return project
}

// fetchProblem adds the cure to an error. A source over a limit will not shrink, so it gets a reason that is retried less
// eagerly than that of a source which is unavailable.
func fetchProblem(err error) *contract.Problem {
	_, ofSubmodule := errors.AsType[gitrepo.SubmoduleError](err)
	problem := contract.Problemf(contract.ReasonSourceUnavailable, "Cannot %v", err)
	switch {
	case errors.Is(err, sizelimit.ErrTooLarge):
		return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot %v. The worker's --max-source-bytes sets the limit.", err)
	case errors.Is(err, sizelimit.ErrTooManyEntries):
		return contract.Problemf(contract.ReasonWorkspaceFailed,
			"Cannot %v. No setting raises that limit; leave out the files that the project does not need.", err)
	case errors.Is(err, gitremote.ErrTooManyRefs):
		return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot %v. %s", err, gitremote.FewerRefs)
	case errors.Is(err, gitrepo.ErrLFSPointer):
		return contract.Problemf(contract.ReasonWorkspaceFailed,
			"Cannot %v, as Flux does not fetch such files. Name the repository itself as the source, or commit the file to git.", err)
	case ofSubmodule:
		problem.Message += ". If nothing needs it, set `update = none` for it in .gitmodules."
	}
	if errors.Is(err, gitremote.ErrAuthentication) || errors.Is(err, lfs.ErrDenied) {
		problem.Detail = contract.DetailAuthenticationFailed
	}
	return problem
}

// reportLeftOut tells of submodules that could not be fetched. Only the fetch warns, so that each change warns once.
func (w *Workspace) reportLeftOut(submodules []gitrepo.SubmoduleError) {
	if len(submodules) == 0 {
		return
	}
	w.missing = "The source lacks submodules that the project does not seem to use."
	for _, failure := range submodules {
		w.missing += fmt.Sprintf(" Cannot %v.", failure)
	}
	w.Reporter.LogText(w.missing)
	if w.Job.Fetch != nil {
		w.Warn(contract.ReasonSourceUnavailable, w.missing)
	}
}

// Stub lays out an empty project folder, and has the engine write a project with no program into it.
func (w *Workspace) Stub(ctx context.Context, job *engine.Job, stub engine.Stub) error {
	job.Stub = &stub
	return w.unpack(ctx, job, nil)
}

// unpack lays out retained files, or just the project's folder if there are none.
func (w *Workspace) unpack(ctx context.Context, job *engine.Job, archive []byte) error {
	job.Root = w.Root()
	if err := errors.Join(filetree.Remove(job.Root), os.Mkdir(job.Root, 0o700)); err != nil {
		return err
	}
	if len(archive) > 0 {
		if err := (fetch.Location{Archive: archive}).Fetch(ctx, job.Root, w.Job.Settings.MaxSourceBytes); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Join(job.Root, filepath.Clean("/"+w.Job.Inputs.Dir)), 0o700); err != nil {
		return err
	}
	var err error
	job.Dir, err = sourcetree.Subdir(job.Root, w.Job.Inputs.Dir)
	return err
}

// Link lays the overlay over the project, and makes the workspace's path a link to the project.
func (w *Workspace) Link(project string) error {
	if w.Overlay != "" && !sandbox.Within(project, w.Overlay) {
		if err := filetree.Copy(w.Overlay, project, filetree.Options{}); err != nil {
			return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot lay %s over the project: %v.", w.Job.Paths.Workspace(), err)
		}
	}
	if err := os.Symlink(project, w.Job.Paths.Workspace()); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
