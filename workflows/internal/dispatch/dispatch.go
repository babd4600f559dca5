// Package dispatch sends a workflow's activities to the controller and to a pool's workers.
package dispatch

import (
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	// OfferTimeout is the schedule-to-start timeout of a task's first hop, which a live worker answers at once.
	OfferTimeout = 2 * time.Second
	// MaxHops ends the redirects of workers that disagree about where a task belongs.
	MaxHops = 8
)

// Affinity names the worker that has a stack's cache.
type Affinity struct {
	Pool   string `json:"pool,omitempty"`
	Worker string `json:"worker,omitempty"`
}

// Pending is a task on its way through a pool's queues.
type Pending struct {
	Ended  bool
	Result contract.Result
	// PodWait is what the task's pod waits for now, and Shown what the status last said of that.
	PodWait, Shown PodWait
}

// Await blocks until the task has ended, or the workflow is cancelled.
func (d *Pending) Await(ctx workflow.Context) (contract.Result, error) {
	err := workflow.Await(ctx, func() bool { return d.Ended })
	return d.Result, err
}

// Start hands a task to a worker of its pool, and keeps warm set to the worker that has the stack's cache.
func Start[Request any](ctx workflow.Context, t Task[Request], warm *Affinity) *Pending {
	if warm.Pool != t.pool {
		*warm = Affinity{Pool: t.pool}
	}
	d := &Pending{}
	workflow.Go(ctx, func(ctx workflow.Context) { d.Result, d.Ended = t.routeUntilPod(ctx, warm, d), true })
	return d
}

// route offers the task to the warm worker, or else to any, and follows redirects.
// An offer that nobody answers goes to the pool's queue, to wait there.
func (t Task[Request]) route(ctx workflow.Context, warm *Affinity) contract.Result {
	queue := contract.LightQueue(t.pool)
	offered := !t.light
	began := workflow.Now(ctx)
	if offered && warm.Worker != "" {
		queue = contract.WorkerQueue(t.pool, warm.Worker)
	}

	for range MaxHops {
		if ctx.Err() != nil {
			return contract.Result{Outcome: contract.Cancelled, ReachedNoResource: true}
		}
		if t.Preempted != nil {
			if result, ended := t.Preempted(); ended {
				return result
			}
		}
		detour := workflow.Now(ctx).Sub(began)
		options := t.Options
		options.TaskQueue = queue
		if offered {
			options.ScheduleToStartTimeout = OfferTimeout
		}
		var result contract.Result
		err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), t.activity, t.request).Get(ctx, &result)
		if unclaimed(err) && queue == contract.WorkerQueue(t.pool, warm.Worker) {
			warm.Worker = ""
		}

		switch {
		case unclaimed(err) && offered:
			queue = contract.PoolQueue(t.pool)
		case err != nil:
			return t.resultOf(err)
		case result.Redirect != "":
			queue = result.Redirect
		default:
			if result.Worker != "" {
				*warm = Affinity{Pool: t.pool, Worker: result.Worker}
			}
			result.QueueWait += detour
			return result
		}
		offered = false
	}
	return noWorker("Its pool's workers keep redirecting the task to one another; check that they have the same settings.")
}

// unclaimed reports whether an activity timed out before any worker took it.
func unclaimed(err error) bool {
	timeout, ok := errors.AsType[*temporal.TimeoutError](err)
	return ok && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START
}

func noWorker(message string) contract.Result {
	return contract.Result{Outcome: contract.Blocked, Reason: contract.ReasonNoWorker, Message: message, ReachedNoResource: true}
}

// resultOf interprets an activity's error. Workers return every outcome they know as
// a value, so an error means that the outcome is unknown, unless no worker took the task.
func (t Task[Request]) resultOf(err error) contract.Result {
	switch {
	case unclaimed(err):
		return noWorker(fmt.Sprintf("No worker of its pool took the task within %s: all are busy, or there is none.", PickupTimeout))
	case temporal.IsCanceledError(err) && t.Options.WaitForCancellation:
		// A worker would have answered the cancel with a result, so the task was still in its queue.
		return contract.Result{Outcome: contract.Cancelled, ReachedNoResource: true}
	}
	message := "The worker stopped answering."
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		message = "The worker could not see the attempt through: " + failure.Message()
	}
	return contract.Result{Outcome: contract.Interrupted, Message: message, WorkerLost: true}
}
