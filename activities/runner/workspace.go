package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/filetree"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/sourcetree"
)

// refetchLimit is how long a source may take to fetch again, before what was retained is used in its place.
const refetchLimit = 5 * time.Minute

// sourceRoot is where the source is laid out.
func (t *task) sourceRoot() string {
	// Only projectInfo and a local source have no revision. The first is in the workspace itself, for init containers to add to.
	if change := t.change(); t.Inputs.Engine == pulumiopts.Engine && change.Content != "" && change.Revision == "" &&
		(t.Source == nil || t.Source.Local == "") && t.overlay != t.Paths.Workspace() {
		return t.Paths.Workspace()
	}
	return t.Paths.Source(t.Inputs.Engine, t.Object())
}

// engineJob describes the task to its engine, all but the source's folders.
func (t *task) engineJob() *engine.Job {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	job := &engine.Job{
		Inputs: t.Inputs, Scratch: t.Paths.Scratch(), Cache: t.Paths.Cache(), Env: env, Kubeconfig: t.kubeconfig(),
		DefaultBackend: t.Settings.DefaultBackend, StopTimeout: t.Settings.StopTimeout,
		MayBreak: t.mayBreak, UseWorkerCredentials: t.OwnIdentity, DialControl: t.dialControl(), Observer: t.reporter,
	}
	if t.Cached {
		job.Installed = t.Paths.Installed()
	}
	if t.Sandbox != nil && t.Sandbox.Root == nil {
		job.HighestListableDir = t.Paths.Share
	}
	return job
}

func (t *task) newEngine(job *engine.Job) (engine.Engine, error) {
	factory, known := t.engines[t.Inputs.Engine]
	if !known {
		return nil, contract.Problemf(contract.ReasonWorkspaceFailed, "This worker has no engine %q; upgrade it.", t.Inputs.Engine)
	}
	if err := t.linkWorkspace(job.Dir); err != nil {
		return nil, err
	}
	return factory(job)
}

// openForRun lays out the files that the operation needs, and makes its engine.
func (t *task) openForRun(ctx context.Context) (engine.Engine, error) {
	job := t.engineJob()
	job.StateExpected, job.Inherited, job.Cause, job.Run = t.Run.StateExpected, t.Run.Inherited, t.Run.Cause, t.Run.Run
	job.ResourcesExpected, job.Refresh, job.DescribePlan, job.Journal = t.Run.ResourcesExpected, t.Run.Refresh, t.PlanKey != nil, t.Journal
	job.InDoubt, job.ApplyInterrupted, job.HoldOnInterruptedCreate, job.Approved = t.Run.InDoubt, t.Run.ApplyInterrupted, t.Run.HoldOnInterruptedCreate, t.Run.Approved
	job.Renewed, job.Tool = t.Run.Renewed, t.Run.Tool
	job.InputsChanged = t.Run.Renewed || t.Run.CurrentInputs != "" && t.Run.CurrentInputs != t.Run.Target.Change.Inputs
	err := t.layOutStates(job)
	if err != nil {
		return nil, err
	}
	if t.Retained != nil {
		job.Backend = t.Retained.Backend
		err = t.restore(ctx, job)
	} else {
		err = t.download(ctx, job)
	}
	if err != nil {
		return nil, err
	}
	return t.newEngine(job)
}

// restore lays out what was deployed. The job has a source only if what was retained may not suffice.
func (t *task) restore(ctx context.Context, job *engine.Job) error {
	if !t.Retained.Suffices(*t.Run) {
		fetching, cancel := context.WithTimeout(ctx, refetchLimit)
		defer cancel()
		err := t.download(fetching, job)
		if err == nil || ctx.Err() != nil {
			return err
		}
		job.SourceIncomplete, t.lacking = !t.Retained.Whole(t.Run.Target), fmt.Sprintf("This run had only the part of the source that was retained. %v", err)
		t.reporter.logLine(t.lacking)
	}
	if len(t.Retained.Archive) == 0 {
		job.Stub = &engine.Stub{Project: t.Run.Target.Identity.Project, Runtime: t.Run.Target.Runtime}
	}
	if err := t.unpack(ctx, job, t.Retained.Archive); err != nil || t.Retained.Head == nil {
		return err
	}
	// Few stacks ask git anything, and none must be held up for it.
	if err := t.Retained.Head.Restore(job.Root); err != nil {
		t.reporter.logLine(fmt.Sprintf("Cannot %v", err))
	}
	return nil
}

// download gets the source and finds the project's folder in it.
func (t *task) download(ctx context.Context, job *engine.Job) error {
	if t.Source == nil {
		return contract.Problemf(contract.ReasonSourceUnavailable, "The source is gone.")
	}
	t.reporter.Stage("Fetching the source")
	if t.Source.Local != "" {
		return t.useLocal(job, t.Source.Local)
	}
	job.Root = t.sourceRoot()
	if err := os.MkdirAll(job.Root, 0o700); err != nil {
		return err
	}
	project := gitrepo.Project{Dir: t.Inputs.Dir, Paths: t.Source.TriggerPaths}
	leftOut, err := t.Source.Location.FetchFor(ctx, project, job.Root, t.Settings.MaxSourceBytes)
	if err != nil {
		return fetchProblem(err)
	}
	t.reportLeftOut(leftOut)
	if job.Dir, err = sourcetree.Subdir(job.Root, t.Inputs.Dir); err != nil {
		return contract.Problemf(contract.ReasonWorkspaceFailed, "The project's folder (repoDir, dir or path in the spec) is wrong: %v", err)
	}
	return nil
}

// fetchProblem adds the cure. A source over a limit will not shrink, so it is not retried as eagerly as one that is away.
func fetchProblem(err error) *contract.Problem {
	switch _, ofSubmodule := errors.AsType[gitrepo.SubmoduleError](err); {
	case errors.Is(err, sizelimit.ErrTooLarge):
		return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot %v. The worker's --max-source-bytes sets the limit.", err)
	case errors.Is(err, sizelimit.ErrTooManyEntries):
		return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot %v. No setting raises that limit; leave out the files that the project does not need.", err)
	case errors.Is(err, gitremote.ErrTooManyRefs):
		return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot %v. %s", err, gitremote.FewerRefs)
	case ofSubmodule:
		return contract.Problemf(contract.ReasonSourceUnavailable, "Cannot %v. If nothing needs it, set `update = none` for it in .gitmodules.", err)
	}
	return contract.Problemf(contract.ReasonSourceUnavailable, "Cannot %v", err)
}

// reportLeftOut warns once for each change, and keeps the likely cause for a run that fails.
func (t *task) reportLeftOut(submodules []gitrepo.SubmoduleError) {
	if len(submodules) == 0 {
		return
	}
	t.lacking = "The source lacks submodules that the project does not seem to use."
	for _, failure := range submodules {
		t.lacking += fmt.Sprintf(" Cannot %v.", failure)
	}
	t.reporter.logLine(t.lacking)
	if t.Fetch != nil {
		t.result.Events = append(t.result.Events, contract.Event{Warning: true, Reason: contract.ReasonSourceUnavailable, Message: t.lacking})
	}
}

// unpack lays out retained files, or just the project's folder if there are none.
func (t *task) unpack(ctx context.Context, job *engine.Job, archive []byte) error {
	job.Root = t.sourceRoot()
	if err := errors.Join(filetree.Remove(job.Root), os.Mkdir(job.Root, 0o700)); err != nil {
		return err
	}
	if len(archive) > 0 {
		if err := (fetch.Location{Archive: archive}).Fetch(ctx, job.Root, t.Settings.MaxSourceBytes); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Join(job.Root, filepath.Clean("/"+t.Inputs.Dir)), 0o700); err != nil {
		return err
	}
	var err error
	job.Dir, err = sourcetree.Subdir(job.Root, t.Inputs.Dir)
	return err
}

// linkWorkspace lays the overlay over the project, and makes the workspace a link to that.
func (t *task) linkWorkspace(project string) error {
	if t.overlay != "" && !sandbox.Within(project, t.overlay) {
		if err := filetree.Copy(t.overlay, project, filetree.Options{}); err != nil {
			return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot lay %s over the project: %v.", t.Paths.Workspace(), err)
		}
	}
	if err := os.Symlink(project, t.Paths.Workspace()); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
