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

// erroredState is where the CLI writes a state that its backend did not take.
const erroredState = "errored.tfstate"

func (e *Engine) hasUnsaved() bool {
	_, err := os.Stat(e.job.UnsavedState)
	return err == nil
}

// keepErrored hands the runner a state that an apply could not save, so that it outlasts the run whatever happens next.
func (e *Engine) keepErrored() error {
	errored, err := os.ReadFile(filepath.Join(e.job.Dir, erroredState))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(e.job.UnsavedState, errored, 0o600), os.Remove(filepath.Join(e.job.Dir, erroredState)))
}

// saveUnsaved gives the backend the state that it did not take, if there is one.
func (e *Engine) saveUnsaved(ctx context.Context) error {
	if !e.hasUnsaved() {
		return nil
	}
	e.job.Observer.Stage("Saving the state of an earlier apply")
	unsaved, file, err := e.readUnsaved(ctx)
	if err != nil {
		return failed(tofuopts.ApplyFailed, "An apply could not save its state, and the copy that was kept cannot be read", err)
	}
	// Its own serial and lineage keep the CLI from putting it over a state that someone has written since.
	if err := e.locking(ctx, nil, "state", "push", "-no-color", e.lockTimeout(), file); engine.Classified(err) {
		return err
	} else if err != nil {
		if present, pullErr := e.pull(ctx); pullErr != nil || present.Serial < unsaved.Serial || !present.managed().HasAll(*unsaved.managed()) {
			return engine.Failed(tofuopts.ApplyFailed,
				"An apply could not save its state. It is kept, and nothing else runs until the backend takes it or has all of its resources: %v", err)
		}
	}
	return os.Remove(e.job.UnsavedState)
}

// readUnsaved returns the unsaved state, and a file that has it in clear. The CLI encrypts it as the module says,
// yet pushes only what is not encrypted. So it is read as a local backend's, which the module's keys open.
func (e *Engine) readUnsaved(ctx context.Context) (s state, file string, err error) {
	text, err := os.ReadFile(e.job.UnsavedState)
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	if err != nil || s.EncryptedData == "" {
		e.concealState(s)
		return s, e.job.UnsavedState, err
	}
	own, opened := e.stateFile, filepath.Join(e.job.Scratch, "unsaved-encrypted")
	if err := os.WriteFile(opened, text, 0o600); err != nil {
		return s, "", err
	}
	var plain []byte
	if err = e.switchState(ctx, opened); err == nil {
		plain, err = e.cli.read(ctx, "state", "pull")
	}
	s, file = state{}, filepath.Join(e.job.Scratch, "unsaved-plain")
	if err := errors.Join(failed(tofuopts.ApplyFailed, "", err), e.switchState(ctx, own)); err != nil {
		return s, "", err
	}
	err = errors.Join(json.Unmarshal(plain, &s), os.WriteFile(file, plain, 0o600))
	e.concealState(s)
	return s, file, err
}
