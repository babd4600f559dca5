package tofu

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"holdfast.dev/holdfast/activities/engine/tofu/internal/backendonly"
	"holdfast.dev/holdfast/internal/contract"
)

// needsOnlyBackend reports whether the job runs none of the module's code, and so can do without a module that is broken.
func (e *tofuEngine) needsOnlyBackend() bool {
	return e.action() == contract.ActionForget || e.action() == contract.ActionMove
}

// connectBackendOnly cuts the module down to its backend and its encryption, and runs init again.
func (e *tofuEngine) connectBackendOnly(ctx context.Context) error {
	e.job.Log("The module cannot be initialized. The operation needs only its backend, and goes on with that.")
	record := filepath.Join(e.job.Dir, backendRecordFile)
	if err := errors.Join(backendonly.CutModule(e.job.Dir), os.RemoveAll(record)); err != nil {
		return err
	}
	err := e.connect(ctx, "-upgrade=false")
	if _, statErr := os.Stat(record); statErr == nil && isPlainFailure(err) {
		// Init has reached the backend. It also installs the state's providers, which no edit needs unless a lock file lists them.
		return os.RemoveAll(filepath.Join(e.job.Dir, lockFileName))
	}
	return err
}
