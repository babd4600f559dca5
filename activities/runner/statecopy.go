package runner

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func (t *task) stateCopyFile() string { return filepath.Join(t.Paths.Scratch(), "state") }

// layOutStateCopy gives the engine the job's state as a file, which is all that it
// ever gets of the operator's namespace.
func (t *task) layOutStateCopy(job *engine.Job) error {
	if t.StateCopy == nil {
		return nil
	}
	var state bytes.Buffer
	zip, err := gzip.NewReader(bytes.NewReader(t.StateCopy))
	if err == nil {
		_, err = state.ReadFrom(io.LimitReader(zip, t.Settings.MaxSourceBytes))
	}
	if err != nil {
		return contract.Problemf(contract.ReasonStateUnreadable, "The copy of the state is damaged: %v.", err)
	}
	job.StateCopy = t.stateCopyFile()
	return os.WriteFile(job.StateCopy, state.Bytes(), 0o600)
}

// collectStateCopy puts the state into the result. One that a killed engine left half
// written is passed over, as the earlier one lists all that it would, and more.
func (t *task) collectStateCopy() {
	if t.StateCopy == nil {
		return
	}
	state, err := os.ReadFile(t.stateCopyFile())
	if err != nil || !json.Valid(state) {
		return
	}
	if packed := snapshot.Compress(state); len(packed) < maxStateCopy {
		t.result.StateCopy = packed
	}
}

// maxStateCopy is what a Secret holds.
const maxStateCopy = 1<<20 - 64
