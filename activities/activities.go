// Package activities has the Temporal activities that a worker serves: the fetch, each operation on a stack, and the
// health check. Each takes the same way, with one package for each step:
//
//	internal/storage  loads the request's snapshots into a job
//	internal/launch   starts a runner, in a sandbox on the worker or in a pod of its own
//	internal/fence    enters the attempt in the ledger (not for a job that changes nothing)
//	runner            does the job with an engine, while internal/heartbeat reports its progress
//	internal/recorder keeps the log and the record of an attempt at a run
//	internal/storage  saves the result's documents, and internal/fence records the result
//
// An activity returns every outcome that it knows as a value. An error means that it does not know the outcome.
package activities

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"holdfast.dev/holdfast/activities/internal/disruption"
	"holdfast.dev/holdfast/activities/internal/fence"
	"holdfast.dev/holdfast/activities/internal/launch"
	"holdfast.dev/holdfast/activities/internal/queues"
	"holdfast.dev/holdfast/activities/internal/recorder"
	"holdfast.dev/holdfast/activities/internal/storage"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

// errDraining is the cause with which a worker that is shutting down stops its runners.
var errDraining = errors.New("the worker is shutting down")

// activities has the activities as its methods.
type activities struct {
	storage  *storage.Storage
	launcher *launch.Launcher
	fence    *fence.Fence
	recorder *recorder.Recorder
	guard    *disruption.Guard
	log      logr.Logger
	// settings and archiveUse are what an inspection tells of the flags, and of the archive.
	settings   contract.PoolSettings
	archiveUse func() contract.ArchiveUse
	// drained ends when a shutdown can wait no longer for runs to finish.
	drained context.Context //nolint:containedctx // It is the worker's lifetime, not a call's.
}

func (a *activities) register(r worker.ActivityRegistry) {
	r.RegisterActivityWithOptions(a.fetch, activity.RegisterOptions{Name: contract.FetchActivity})
	r.RegisterActivityWithOptions(a.checkHealth, activity.RegisterOptions{Name: contract.HealthActivity})
	r.RegisterActivityWithOptions(a.inspect, activity.RegisterOptions{Name: contract.InspectionActivity})
	for _, operation := range contract.Operations {
		serve := a.run
		if operation == contract.CheckDrift {
			serve = a.checkDrift
		}
		if operation == contract.PlanHeld {
			serve = a.planHeld
		}
		r.RegisterActivityWithOptions(serve, activity.RegisterOptions{Name: operation.Activity()})
	}
}

// withLimit returns a context that ends at the time limit or at the end of a drain, with that as its cause.
func (a *activities) withLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { stop(launch.ErrTimedOut) })
	unwatch := context.AfterFunc(a.drained, func() { stop(errDraining) })
	return ctx, func(cause error) {
		timer.Stop()
		unwatch()
		stop(cause)
	}
}

// execute has a started runner do the job. A job that the runner's location refuses counts as not started.
func execute(ctx context.Context, runner *launch.Runner, job runnerapi.Job, observe func(runnerapi.Message)) runnerapi.Result {
	result, err := runner.Run(ctx, job, observe)
	if err != nil {
		result = runnerapi.Result{Result: notStarted(err)}
	}
	result.Result = withSite(result.Result, job.Site)
	return result
}

// withSite notes the site in a result, unless the result only sends the task to another queue.
func withSite(result contract.Result, site contract.Site) contract.Result {
	if result.Redirect == "" {
		result.Site = site
	}
	return result
}

// notStarted is the outcome of an error that came before any engine ran.
func notStarted(err error) contract.Result {
	if queue, ok := errors.AsType[queues.Redirect](err); ok {
		return contract.Result{Redirect: string(queue)}
	}
	result := contract.Result{Outcome: contract.Failed, ReachedNoResource: true}
	problem, isProblem := errors.AsType[*contract.Problem](err)
	switch {
	case isProblem && problem.Reason.AwaitsPod():
		result.Outcome, result.Reason, result.Message = contract.Blocked, problem.Reason, problem.Message
	case isProblem:
		result.Reason, result.Message = problem.Reason, problem.Message
	case errors.Is(err, snapshot.ErrUnusable) || errors.Is(err, snapshot.ErrTooLarge):
		result.Reason, result.Message = contract.ReasonWorkspaceFailed, "Cannot go on: "+err.Error()+"."
	default:
		result.Outcome, result.Message = contract.Interrupted, "The attempt could not start: "+err.Error()+"."
	}
	return result
}
