// Package activities is the worker's side of a run. It loads snapshots, takes the
// object's turn in the ledger, and has a runner do the work.
//
// Every outcome that an activity knows is returned as a value. An error means that
// it does not know.
package activities

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

// The causes for which a worker stops a runner of its own accord.
var (
	errDraining = errors.New("the worker is shutting down")
	errTimedOut = errors.New("the time is up")
)

// Activities serves a worker's Queues.
type Activities struct {
	Snapshots *snapshot.Store
	Ledgers   *ledger.Store
	Launcher  *Launcher
	Coroner   *Coroner
	Log       logr.Logger
	// Drained ends when a shutdown can wait no longer for runs to finish.
	Drained context.Context //nolint:containedctx // It is the worker's lifetime, not a call's.
}

// Register adds the activities to a worker.
func (a *Activities) Register(r worker.ActivityRegistry) {
	r.RegisterActivityWithOptions(a.fetch, activity.RegisterOptions{Name: contract.FetchActivity})
	r.RegisterActivityWithOptions(a.checkHealth, activity.RegisterOptions{Name: contract.HealthActivity})
	for _, operation := range contract.Operations {
		serve := a.run
		if operation == contract.CheckDrift {
			serve = a.checkDrift
		}
		r.RegisterActivityWithOptions(serve, activity.RegisterOptions{Name: operation.Activity()})
	}
}

// bound ends ctx at the time limit or the end of a drain, with that as its cause.
func (a *Activities) bound(ctx context.Context, limit time.Duration) (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { stop(errTimedOut) })
	unwatch := context.AfterFunc(a.Drained, func() { stop(errDraining) })
	return ctx, func(cause error) {
		timer.Stop()
		unwatch()
		stop(cause)
	}
}

// launch starts the runner for a job whose snapshots are loaded.
func (a *Activities) launch(ctx context.Context, object contract.ObjectRef, job *runner.Job, pulse *pulse) (*Child, error) {
	placement := needs{Placement: job.Inputs.Placement, engine: job.Inputs.Engine, light: job.Inputs.Engine == cfnopts.Engine || job.Health != nil}
	placement.orphaned = job.Run != nil && job.Run.ForRecord
	// That engine alone runs nothing of a tenant's.
	job.OwnIdentity = job.Inputs.Engine == cfnopts.Engine && job.Health == nil && listsNamespace(a.Launcher.OwnIdentityNamespaces, object)
	placement.metadata = job.OwnIdentity || listsNamespace(a.Launcher.Confinement.MetadataNamespaces, object)
	if job.Health != nil {
		placement.Placement = snapshot.Placement{} // It runs no tenant's code, and a pod a minute is no idle stack.
	}
	child, err := a.Launcher.start(ctx, object, placement, pulse.stage)

	// An account is often deleted along with its stack, whose destroy, and the reading of its state before that, may well not need it.
	destroying := job.Run != nil && (job.Run.Operation == contract.Destroy || job.Run.Operation == contract.ReadState) || job.Fetch != nil && job.Fetch.ForDestroy
	if problem, ok := errors.AsType[*contract.Problem](err); ok && problem.Absent && destroying {
		pulse.hear(runner.Message{Log: "The ServiceAccount " + placement.ServiceAccount + " cannot be had, so this run goes without it."})
		placement.ServiceAccount = ""
		child, err = a.Launcher.start(ctx, object, placement, pulse.stage)
	}
	if problem, ok := errors.AsType[*contract.Problem](err); ok {
		problem.Message = mask.New(job.Inputs.Secrets()...).Clean(problem.Message) // It may quote an init container's log.
	}
	return child, err
}

// notStarted is the outcome of an error that came before any engine ran.
func notStarted(err error) contract.Result {
	if queue, ok := errors.AsType[redirect](err); ok {
		return contract.Result{Redirect: string(queue)}
	}
	if problem, ok := errors.AsType[*contract.Problem](err); ok {
		return contract.Result{Outcome: contract.Failed, Reason: problem.Reason, Message: problem.Message, ReachedNoResource: true}
	}
	if errors.Is(err, snapshot.ErrUnusable) || errors.Is(err, snapshot.ErrTooLarge) {
		return contract.Result{Outcome: contract.Failed, Reason: contract.ReasonWorkspaceFailed, Message: "Cannot go on: " + err.Error() + ".", ReachedNoResource: true}
	}
	return contract.Result{Outcome: contract.Interrupted, Message: "The attempt could not start: " + err.Error() + ".", ReachedNoResource: true}
}
