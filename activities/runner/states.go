package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func (t *task) stateCopyFile() string { return filepath.Join(t.Paths.Scratch(), "state") }
func (t *task) unsavedFile() string   { return filepath.Join(t.Paths.Scratch(), "unsaved") }

// savesState reports whether the operation may write an unsaved state to the backend. The others may be for another
// object's stack, or promise to change nothing.
func (t *task) savesState() bool {
	return t.Run.Operation.Locks() || t.Run.Operation.MakesPlan()
}

// layOutStates gives the engine the job's states as files, as an engine has no access to the operator's namespace.
func (t *task) layOutStates(job *engine.Job) error {
	copied := t.StateCopy
	if t.savesState() {
		job.UnsavedState = t.unsavedFile()
		if err := t.unpackState(t.UnsavedState, job.UnsavedState); err != nil {
			return err
		}
		t.hadUnsaved = t.UnsavedState != nil
	} else if (t.Run.Operation == contract.ReadState || t.Run.Operation == contract.PlanHeld) && t.UnsavedState != nil {
		copied = t.UnsavedState // It is newer than the backend's state or its copy.
	}
	if copied != nil {
		job.StateCopy = t.stateCopyFile()
	}
	return t.unpackState(copied, job.StateCopy)
}

func (t *task) unpackState(packed []byte, file string) error {
	if packed == nil {
		return nil
	}
	state, err := snapshot.Decompress(packed, t.Settings.MaxSourceBytes)
	if errors.Is(err, snapshot.ErrTooLarge) {
		return contract.Problemf(contract.ReasonStateUnreadable,
			"The copy of the state is over %d bytes unpacked. Have the administrator raise --max-source-bytes.", t.Settings.MaxSourceBytes)
	} else if err != nil {
		return contract.Problemf(contract.ReasonStateUnreadable, "The copy of the state is damaged: %v.", err)
	}
	return os.WriteFile(file, state, 0o600)
}

// collectStates puts the states into the result. It skips a copy that a killed engine left half written: the stored copy
// lists all the resources that the new one would, and more.
func (t *task) collectStates() {
	if !t.savesState() {
		return
	}
	if state, err := os.ReadFile(t.stateCopyFile()); err == nil && json.Valid(state) {
		t.result.StateCopy = snapshot.Compress(state)
	}
	unsaved, err := os.ReadFile(t.unsavedFile())
	if packed := snapshot.Compress(unsaved); err == nil && !bytes.Equal(packed, t.UnsavedState) {
		t.result.UnsavedState = packed
	}
	// The engine removes the file once it has saved the state. If it saved into the copy, that must have been collected.
	copyLost := t.StateCopy != nil && t.result.StateCopy == nil
	t.result.StateSaved = t.hadUnsaved && errors.Is(err, fs.ErrNotExist) && !copyLost
}
