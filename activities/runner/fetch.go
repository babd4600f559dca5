package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/internal/source/pathdigest"
	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/tarball"
)

// fetch looks into a change: which stack it names, and what a destroy would need.
func (t *task) fetch(ctx context.Context) error {
	request := t.Fetch
	job := t.engineJob()
	err := t.download(ctx, job)
	if err != nil && request.ForDestroy && request.Known.Project != "" && ctx.Err() == nil {
		job.Stub = &engine.Stub{Project: request.Known.Project, Runtime: request.Runtime}
		err = t.unpack(ctx, job, nil)
	}
	if err != nil {
		return err
	}
	// An engine may rename files, so the digest comes first.
	relevant, err := t.relevant(job)
	if err != nil {
		return err
	}
	if t.Source != nil && t.Source.Keep && job.Stub == nil {
		if t.result.KeptSource, err = t.keepArtifact(); err != nil {
			return err
		}
	}
	eng, err := t.newEngine(job)
	if err != nil {
		return err
	}
	project, err := eng.Inspect(ctx)
	if err != nil {
		return err
	}
	// An identity that is on record keeps its spelling, which names and plan ids are made of.
	if request.Known != nil && project.Identity.Same(*request.Known) {
		project.Identity = *request.Known
	}
	if !t.Sandbox.reaches(project.Identity.Backend) {
		t.result.WantedBackend = project.Identity.Backend
		return contract.Problemf(contract.ReasonWorkspaceFailed, "The sandbox lacks the backend %s.", project.Identity.Backend)
	}

	// A probe may add files that hold secrets, so what is retained is packed first.
	archive, retention, err := t.retain(job, project)
	if err != nil {
		return err
	}
	retained := &snapshot.Retained{Archive: archive, Backend: project.Backend}
	if job.Stub == nil && t.Source.Location.Git != nil {
		retained.DestroyWantsHistory = project.DestroyRunsProgram
		if retained.Head, err = gitrepo.ReadHead(job.Root); err != nil {
			return fmt.Errorf("reading the checkout: %w", err)
		}
	}
	// A wrong or silent backend must show here, where nothing is deployed to it and a deletion need not wait.
	if known := request.Known; known == nil || !known.CouldBe(project.Identity) {
		if request.ForDestroy {
			return contract.Problemf(contract.ReasonSpecInvalid, "The spec now names the stack %s, but %s was deployed. Put the spec back.", project.Identity, known)
		}
		if err := eng.Probe(ctx); err != nil {
			return err
		}
	}

	t.result.Fetched = &contract.Fetched{Identity: project.Identity, Runtime: project.Runtime, TriggerPathsDigest: relevant, Retention: retention}
	t.result.Retained = retained
	return nil
}

// relevant is the digest of the files under the trigger paths, if there are any.
func (t *task) relevant(job *engine.Job) (string, error) {
	if t.Source == nil || len(t.Source.TriggerPaths) == 0 || job.Stub != nil {
		return "", nil
	}
	digest, err := pathdigest.Compute(job.Root, t.Source.TriggerPaths)
	if err != nil {
		return "", contract.Problemf(contract.ReasonSpecInvalid, "spec.triggerPaths: %v", err)
	}
	return digest, nil
}

// maxSmallFile is above the size of a manifest or a lock file, and below that of a bundle or an image.
const maxSmallFile = 1 << 20

// retain packs as much of the source as fits, so that a destroy can do without it.
func (t *task) retain(job *engine.Job, project engine.Project) ([]byte, contract.Retention, error) {
	switch {
	case job.Stub != nil:
		return nil, contract.RetainedNothing, nil
	case t.Source.Local != "":
		return nil, contract.RetainedInPod, nil
	}
	// The project's folder is named as the spec has it too, which in the source may be a link.
	needs := project.Needs
	if !project.ReadsOnlyNeeds {
		needs = append(needs, filepath.Join(job.Root, filepath.Clean("/"+t.Inputs.Dir)))
	}
	choices := []struct {
		part      tarball.Part
		retention contract.Retention
	}{
		{tarball.Part{Paths: []string{job.Root}}, contract.RetainedAll},
		{tarball.Part{Paths: needs}, contract.RetainedProject},
		{tarball.Part{Paths: needs, MaxFileBytes: maxSmallFile}, contract.RetainedSmallFiles},
	}
	if project.ReadsOnlyNeeds {
		choices[0].part.Paths = needs
	}
	for _, choice := range choices {
		archive, err := choice.part.Pack(job.Root, t.Settings.MaxRetainedBytes)
		if errors.Is(err, sizelimit.ErrTooLarge) {
			continue
		}
		if choice.retention != contract.RetainedAll {
			t.warnTooLarge()
		}
		return archive, choice.retention, err
	}
	t.warnTooLarge()
	return nil, contract.RetainedNothing, nil
}

func (t *task) warnTooLarge() {
	t.result.Events = append(t.result.Events, contract.Event{Warning: true, Reason: contract.ReasonSourceNotKept, Message: fmt.Sprintf(
		"The source is over the %d bytes that can be retained, so a destroy will fetch this revision again.", t.Settings.MaxRetainedBytes)})
}
