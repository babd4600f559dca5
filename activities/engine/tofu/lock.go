package tofu

import (
	"context"
	"errors"
	"fmt"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// runLocking runs a command that may take the lock. If the command finds a lock whose holder is dead, or which a person
// has said to break, it unlocks the state and runs the command again.
func (e *tofuEngine) runLocking(ctx context.Context, onMessage func(message), args ...string) error {
	err := e.cli.run(ctx, onMessage, args...)
	locked, isLocked := errors.AsType[*engine.LockedError](err)
	if !isLocked || len(locked.Locks) == 0 {
		return err
	}
	id := locked.Locks[0].ID
	if !locked.Breakable(e.job) && id != e.options.BreakLock {
		return err
	}
	// force-unlock fails if the lock has another id by now, so it cannot break a newer one.
	e.job.Observer.Stage("Removing the lock " + id)
	if err := e.cli.run(ctx, nil, "force-unlock", "-no-color", "-force", "--", id); err != nil {
		return fmt.Errorf("cannot remove the lock %s: %s", id, err.Error())
	}
	return e.cli.run(ctx, onMessage, args...)
}

// clearDeadLock locks and unlocks a blank state, so that a killed first apply leaves no lock for the next object. It
// uses untaint, which locks, needs no provider, and writes nothing if it finds no resource.
func (e *tofuEngine) clearDeadLock(ctx context.Context) error {
	if !e.selected {
		return nil
	}
	e.job.Observer.Stage("Checking that no lock is left")
	err := e.runLocking(ctx, nil, "untaint", "-no-color", "-allow-missing", "-ignore-remote-version", e.lockTimeout(), "terraform_data.none")
	if _, isLocked := errors.AsType[*engine.LockedError](err); isLocked {
		return nil // With nothing to destroy, there is nothing to wait for.
	}
	return failed(tofuopts.PlanFailed, "", err)
}

func (e *tofuEngine) lockTimeout() string { return "-lock-timeout=" + e.options.LockTimeout.String() }
