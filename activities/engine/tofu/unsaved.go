package tofu

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// erroredState is where the CLI writes a state that its backend did not accept.
const erroredState = "errored.tfstate"

func (e *tofuEngine) hasUnsaved() bool {
	_, err := os.Stat(e.job.UnsavedState)
	return err == nil
}

// keepErrored moves a state that an apply could not save to Job.UnsavedState, where the runner keeps it whatever
// happens next.
func (e *tofuEngine) keepErrored() error {
	errored, err := os.ReadFile(filepath.Join(e.job.Dir, erroredState))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(e.job.UnsavedState, errored, 0o600), os.Remove(filepath.Join(e.job.Dir, erroredState)))
}

// saveUnsaved pushes the unsaved state to the backend, if there is one.
func (e *tofuEngine) saveUnsaved(ctx context.Context) error {
	if !e.hasUnsaved() {
		return nil
	}
	e.job.Observer.Stage("Saving the state of an earlier apply")
	unsaved, file, err := e.readUnsaved(ctx)
	if err != nil {
		return failed(tofuopts.ApplyFailed, "An apply could not save its state, and the copy that was kept cannot be read", err)
	}
	// The CLI compares serial and lineage, so it does not overwrite a state that someone has written since.
	if err := e.runLocking(ctx, nil, "state", "push", "-no-color", e.lockTimeout(), file); engine.Classified(err) {
		return err
	} else if err != nil {
		if present, pullErr := e.pull(ctx); pullErr != nil || present.Serial < unsaved.Serial || !present.managed().HasAll(*unsaved.managed()) {
			return engine.Failed(tofuopts.ApplyFailed,
				"An apply could not save its state. It is kept, and nothing else runs until the backend takes it or has all of its resources: %v", err)
		}
	}
	return os.Remove(e.job.UnsavedState)
}

// readUnsaved returns the unsaved state, and a file that has it in clear, as the CLI pushes no other.
func (e *tofuEngine) readUnsaved(ctx context.Context) (s state, file string, err error) {
	file = e.job.UnsavedState
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	if err == nil && s.EncryptedData != "" {
		s, file = state{}, filepath.Join(e.job.Scratch, "unsaved-plain")
		if text, err = e.decrypt(ctx, text); err == nil {
			err = errors.Join(json.Unmarshal(text, &s), os.WriteFile(file, text, 0o600))
		}
	}
	e.concealState(s)
	return s, file, err
}
