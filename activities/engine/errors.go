package engine

import (
	"context"
	"errors"

	"holdfast.dev/holdfast/internal/contract"
)

// ErrCrashed says that the tool was killed, so what it did is unknown.
var ErrCrashed = errors.New("the engine was killed")

// ErrBeyondPlan says that an apply has stopped at a step which its plan lacked. The earlier steps have been taken.
var ErrBeyondPlan = errors.New("the program asked for a step that its plan did not have")

// ErrAborted is the cause of a context that ended because the run is no longer wanted. With any other cause, an
// operation that runs remotely is left running, for the next attempt to rejoin.
var ErrAborted = errors.New("the run was aborted")

// UncheckedError says which resources a drift check could not read.
type UncheckedError struct{ Message string }

func (e *UncheckedError) Error() string { return e.Message }

// Failed returns the error of a failed run. detail is the engine's own word for the step that failed.
func Failed(detail, format string, args ...any) *contract.Problem {
	problem := contract.Problemf(contract.ReasonRunFailed, format, args...)
	problem.Detail = detail
	return problem
}

// Classified reports whether an error already says what kind of failure it is, so that a caller must pass it on as it
// is.
func Classified(err error) bool {
	_, isProblem := errors.AsType[*contract.Problem](err)
	_, isLocked := errors.AsType[*LockedError](err)
	return isProblem || isLocked || errors.Is(err, ErrCrashed) || errors.Is(err, context.Canceled)
}
