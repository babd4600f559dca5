package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// ErrCrashed says that the tool was killed, so what it did is unknown.
var ErrCrashed = errors.New("the engine was killed")

// ErrBeyondPlan says that an apply has stopped at a step which its plan lacked. The steps before it have been taken.
var ErrBeyondPlan = errors.New("the program asked for a step that its plan did not have")

// ErrAborted is the cause of a context that ended because the run is no longer wanted. After
// any other, an operation that runs remotely is left to go on, for the next attempt to rejoin.
var ErrAborted = errors.New("the run was aborted")

// Lock is a lock in a backend.
type Lock struct {
	// ID tells the lock from any other, and holds no credential.
	ID   string
	User string
	Host string
	// PID is zero if the backend does not record it.
	PID   int
	Since time.Time
}

func (l Lock) String() string {
	holder := l.User + "@" + l.Host
	if l.PID != 0 {
		holder += fmt.Sprintf(" (pid %d)", l.PID)
	}
	return fmt.Sprintf("%s since %s (%s)", holder, l.Since.UTC().Format(time.RFC3339), age(time.Since(l.Since)))
}

// age is coarse, so that the message seldom changes while a lock is waited for.
func age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "under a minute"
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	}
	return fmt.Sprintf("%d h", d/time.Hour)
}

// LockedError says that someone else holds the stack.
type LockedError struct {
	// Locks is empty if the backend keeps its holders to itself and expires them itself.
	Locks []Lock
}

func (e *LockedError) Error() string {
	if len(e.Locks) == 0 {
		return "Another update of the stack is in progress."
	}
	holders := make([]string, len(e.Locks))
	for i, lock := range e.Locks {
		holders[i] = lock.String()
	}
	return "The stack is locked by " + strings.Join(holders, " and by ") + "."
}

// Breakable reports whether every holder is known to be dead.
func (e *LockedError) Breakable(job *Job) bool {
	for _, lock := range e.Locks {
		if !job.MayBreak(lock) {
			return false
		}
	}
	return len(e.Locks) > 0
}

// Failed is a failed run, with the engine's own word for the step that failed.
func Failed(detail, format string, args ...any) *contract.Problem {
	problem := contract.Problemf(contract.ReasonRunFailed, format, args...)
	problem.Detail = detail
	return problem
}

// Classified reports whether an error already has a meaning of its own.
func Classified(err error) bool {
	_, isProblem := errors.AsType[*contract.Problem](err)
	_, isLocked := errors.AsType[*LockedError](err)
	return isProblem || isLocked || errors.Is(err, ErrCrashed) || errors.Is(err, context.Canceled)
}
