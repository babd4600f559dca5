package workspace

import (
	"errors"
	"fmt"
	"path/filepath"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/pathdigest"
	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/tarball"
)

// TriggerPathsDigest returns the digest of the files under the trigger paths, if there are any.
func (w *Workspace) TriggerPathsDigest(job *engine.Job) (string, error) {
	if w.Job.Source == nil || len(w.Job.Source.TriggerPaths) == 0 || job.Stub != nil {
		return "", nil
	}
	digest, err := pathdigest.Compute(job.Root, w.Job.Source.TriggerPaths)
	if err != nil {
		return "", contract.Problemf(contract.ReasonSpecInvalid, "spec.triggerPaths: %v", err)
	}
	return digest, nil
}

// maxSmallFile is above the size of a manifest or a lock file, and below that of a bundle or an image.
const maxSmallFile = 1 << 20

// Retain packs as much of the source as fits, so that a destroy can do without it.
func (w *Workspace) Retain(job *engine.Job, project engine.Project) ([]byte, contract.Retention, error) {
	switch {
	case job.Stub != nil:
		return nil, contract.RetainedNothing, nil
	case w.Job.Source.Local != "":
		return nil, contract.RetainedInPod, nil
	}
	// The spec's path to the project's folder is kept too, as it may be a link in the source.
	needs := project.Needs
	if !project.ReadsOnlyNeeds {
		needs = append(needs, filepath.Join(job.Root, filepath.Clean("/"+w.Job.Inputs.Dir)))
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
		archive, err := choice.part.Pack(job.Root, w.Job.Settings.MaxRetainedBytes)
		if errors.Is(err, sizelimit.ErrTooLarge) {
			continue
		}
		if choice.retention != contract.RetainedAll {
			w.warnTooLarge()
		}
		return archive, choice.retention, err
	}
	w.warnTooLarge()
	return nil, contract.RetainedNothing, nil
}

func (w *Workspace) warnTooLarge() {
	w.Warn(contract.ReasonSourceNotKept, fmt.Sprintf(
		"The source is over the %d bytes that can be retained, so a destroy will fetch this revision again.", w.Job.Settings.MaxRetainedBytes))
}

// PackArtifact packs a source that is a Flux artifact, which Flux deletes soon after the next revision. It returns nil for
// other sources: a commit can be fetched again, and an archive is in a snapshot already.
func (w *Workspace) PackArtifact() (*snapshot.Source, error) {
	if w.Job.Source.Location.Artifact == nil {
		return nil, nil
	}
	archive, err := tarball.Pack(w.Root(), w.Job.Settings.MaxRetainedBytes)
	if errors.Is(err, sizelimit.ErrTooLarge) {
		w.Warn(contract.ReasonSourceNotKept, "The source is too large to retain. Once Flux collects this revision, it can no longer be applied.")
		return nil, nil
	}
	source := w.Job.Source
	return &snapshot.Source{Location: fetch.Location{Archive: archive}, TriggerPaths: source.TriggerPaths, Plain: source.Plain}, err
}
