package tofu

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"holdfast.dev/holdfast/activities/engine/tofu/internal/backendonly"
	"holdfast.dev/holdfast/internal/contract"
)

// needsOnlyBackend reports whether the job runs none of the module's code, and so can do without a module that is broken.
func (e *tofuEngine) needsOnlyBackend() bool {
	return e.action() == contract.ActionForget || e.action() == contract.ActionMove
}

// connectBackendOnly moves the job to a copy of the module that has only its backend and its encryption, and runs init there.
func (e *tofuEngine) connectBackendOnly(ctx context.Context) error {
	e.job.Log("The module cannot be initialized. The operation needs only its backend, and goes on with that.")
	job := *e.job
	job.Dir = filepath.Join(job.Scratch, "backend-only")
	if err := e.copyBackendOnly(job.Dir); err != nil {
		return err
	}
	e.job, e.cli.job = &job, &job
	err := e.connect(ctx, "-upgrade=false")
	if _, statErr := os.Stat(filepath.Join(job.Dir, backendRecordFile)); statErr == nil && isPlainFailure(err) {
		return nil // Init has reached the backend. It also installs the state's providers, which no edit needs.
	}
	return err
}

// copyBackendOnly links the module's other files, as the backend may name one, and variables come from others.
func (e *tofuEngine) copyBackendOnly(dir string) error {
	entries, err := os.ReadDir(e.job.Dir)
	if err = errors.Join(err, os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, lockFileName), e.lockFile(), 0o600)); err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		from, to := filepath.Join(e.job.Dir, name), filepath.Join(dir, name)
		if configFile.MatchString(name) {
			content, _ := os.ReadFile(from) // Finding the backend has reported an unreadable file.
			err = errors.Join(err, os.WriteFile(to, backendonly.Cut(name, content), 0o600))
		} else if !strings.HasPrefix(name, ".terraform") {
			err = errors.Join(err, os.Symlink(from, to))
		}
	}
	return err
}
