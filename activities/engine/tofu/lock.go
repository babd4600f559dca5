package tofu

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/locktext"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// runLocking runs a command that may take the lock.
func (e *tofuEngine) runLocking(ctx context.Context, onMessage func(message), args ...string) error {
	err := e.pastDeadLock(ctx, args[0], func() error { return e.cli.run(ctx, onMessage, args...) })
	if err == nil && !locktext.LocksToCreateState(args[0]) && !slices.Contains(args, "-lock=false") {
		e.hadLock = true
	}
	return err
}

// pullLocking returns the text of the state. A backend that finds none locks, to write a blank one.
func (e *tofuEngine) pullLocking(ctx context.Context) (text []byte, err error) {
	err = e.pastDeadLock(ctx, "pull", func() (err error) {
		if text, err = e.cli.read(ctx, "state", "pull"); err != nil {
			if locked := locktext.Parse(e.backend.kind, "pull", err.Error()); locked != nil {
				return locked
			}
		}
		return err
	})
	return text, err
}

// pastDeadLock calls run. If that finds a lock whose holder is dead, or which a person has said to break, it unlocks the
// state and calls run again.
func (e *tofuEngine) pastDeadLock(ctx context.Context, command string, run func() error) error {
	err := run()
	lock, locked := lockIn(err)
	if !locked || !e.mayBreak(lock) {
		return err
	}
	e.job.Observer.Stage("Removing the lock " + lock.ID)
	e.brokenLocks = append(e.brokenLocks, lock.ID)
	unlockErr := e.unlock(ctx, command, lock.ID)
	// The unlock also fails if the lock has gone meanwhile, or is someone else's by now.
	err = run()
	if now, locked := lockIn(err); unlockErr != nil && locked && now.ID == lock.ID {
		return fmt.Errorf("cannot remove the lock %s: %s", lock.ID, unlockErr.Error())
	}
	return err
}

func lockIn(err error) (engine.Lock, bool) {
	if locked, is := errors.AsType[*engine.LockedError](err); is {
		return locked.Locks[0], true
	}
	return engine.Lock{}, false
}

// mayBreak reports whether a lock is a dead attempt's, or one that a person has said to break.
//
// Every lock of a workspace in HCP Terraform has the same id. So an id is broken once at most, and not after the job has
// had the lock itself, which shows that the one that was meant has gone. Nor is it broken for the option that stays in the
// spec: the workflow asks for such a lock once, when that option is set.
func (e *tofuEngine) mayBreak(lock engine.Lock) bool {
	if e.job.ReadOnly || lock.ID == "" || slices.Contains(e.brokenLocks, lock.ID) {
		return false
	}
	if e.backend.kind == "cloud" || e.backend.kind == "remote" {
		return !e.hadLock && e.job.MayBreak(lock)
	}
	return e.job.MayBreak(lock) || lock.ID == e.options.BreakLock
}

// clearDeadLock locks and unlocks a blank state, so that a killed first apply leaves no lock for the next object. It
// uses untaint, which locks, needs no provider, and writes nothing if it finds no resource.
func (e *tofuEngine) clearDeadLock(ctx context.Context) error {
	if !e.selected {
		return nil
	}
	e.job.Observer.Stage("Checking that no lock is left")
	err := e.runLocking(ctx, nil, "untaint", "-no-color", "-allow-missing", "-ignore-remote-version", e.lockTimeout(), "terraform_data.none")
	if _, locked := lockIn(err); locked {
		return nil // With nothing to destroy, there is nothing to wait for.
	}
	return failed(tofuopts.PlanFailed, "", err)
}

func (e *tofuEngine) lockTimeout() string { return "-lock-timeout=" + e.options.LockTimeout.String() }
