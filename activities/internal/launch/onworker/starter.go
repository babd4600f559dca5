// Package onworker starts a runner as the worker's child process, in a sandbox that shows it only its own folders and
// what the administrator allows.
package onworker

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/logr"

	"holdfast.dev/holdfast/activities/internal/launch/location"
	"holdfast.dev/holdfast/activities/internal/workdir"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// Starter starts runners on the worker. Call SetUp first.
type Starter struct {
	// Executable is the worker's own binary.
	Executable string
	// Self is where the worker runs.
	Self ledger.Place
	// Settings may have the location.NamespacePlaceholder in DefaultBackend.
	Settings    runnerapi.Settings
	Confinement Confinement
	WorkDir     *workdir.Dir
	Log         logr.Logger

	children children
}

// Start starts a runner in one of the worker's sandboxes or, for a light job, with only a scratch folder.
// It calls freeSandbox once the runner's folders are gone, also after an error.
func (s *Starter) Start(ctx context.Context, needs location.Needs, freeSandbox func()) (location.Started, error) {
	lease, err := s.lease(ctx, needs)
	if err != nil {
		s.exitIfUnclean(err)
		freeSandbox()
		return location.Started{}, fmt.Errorf("making the run's folders: %w", err)
	}
	p := &runnerProcess{starter: s, namespace: needs.Object.Namespace, lease: lease, freeSandbox: freeSandbox}
	started, err := p.start(needs)
	if err != nil {
		p.CleanUp(location.Answered)
		return location.Started{}, fmt.Errorf("starting a runner: %w", err)
	}
	return started, nil
}

func (s *Starter) lease(ctx context.Context, needs location.Needs) (*workdir.Lease, error) {
	switch {
	case needs.Light:
		return s.WorkDir.Scratch()
	case needs.Orphaned:
		return s.WorkDir.OrphanSandbox(ctx, needs.Object)
	}
	return s.WorkDir.Sandbox(ctx, needs.Object)
}

// exitIfUnclean ends the worker, and so its container, rather than let the next tenant find what a run has left.
func (s *Starter) exitIfUnclean(err error) {
	if errors.Is(err, workdir.ErrUnclean) {
		s.Log.Error(err, "Exiting, as something of a run remains")
		os.Exit(1)
	}
}
