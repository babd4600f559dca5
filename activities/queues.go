package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"holdfast.dev/holdfast/activities/internal/slots"
	"holdfast.dev/holdfast/internal/contract"
)

// Queues are the three task queues that a worker serves. A task may arrive on any of
// them, and is sent on to the one where it belongs if it cannot start at once.
type Queues struct {
	pool, worker string
	light        int
	sandboxes    *slots.Sandboxes
}

// NewQueues is for the named worker of a pool, which runs so many sandboxed and light tasks at once.
func NewQueues(pool, worker string, sandboxes, light int) *Queues {
	return &Queues{pool: pool, worker: worker, light: light, sandboxes: slots.New(sandboxes)}
}

// Options returns those of each queue's Temporal worker, by the queue's name.
func (q *Queues) Options(stopTimeout time.Duration) (map[string]worker.Options, error) {
	unused, err := worker.NewFixedSizeSlotSupplier(1)
	tuner, tunerErr := worker.NewCompositeTuner(worker.CompositeTunerOptions{
		ActivitySlotSupplier: q.sandboxes,
		WorkflowSlotSupplier: unused, LocalActivitySlotSupplier: unused, NexusSlotSupplier: unused, SessionActivitySlotSupplier: unused,
	})
	pooled := worker.Options{DisableWorkflowWorker: true, MaxHeartbeatThrottleInterval: HeartbeatInterval, WorkerStopTimeout: stopTimeout}
	direct := pooled
	// A sandboxed task that starts from one of these queues holds a slot of it too.
	pooled.Tuner, direct.MaxConcurrentActivityExecutionSize = tuner, q.light+q.sandboxes.MaxSlots()
	return map[string]worker.Options{
		contract.PoolQueue(q.pool): pooled, contract.LightQueue(q.pool): direct, contract.WorkerQueue(q.pool, q.worker): direct,
	}, errors.Join(err, tunerErr)
}

// redirect is the error of a task that should wait on the queue that it names.
type redirect string

func (r redirect) Error() string { return "the task belongs on " + string(r) }

// takeSandbox gives the activity's task a sandbox, or redirects it to wait for one.
func (q *Queues) takeSandbox(ctx context.Context) (release func(), err error) {
	pooled := contract.PoolQueue(q.pool)
	if release, ok := q.sandboxes.Take(activity.GetInfo(ctx).TaskQueue == pooled); ok {
		return release, nil
	}
	return nil, redirect(pooled)
}

// admitLight redirects a task that needs no sandbox, if it would keep the worker from asking for one that does.
func (q *Queues) admitLight(ctx context.Context) error {
	if activity.GetInfo(ctx).TaskQueue == contract.PoolQueue(q.pool) {
		return redirect(contract.LightQueue(q.pool))
	}
	return nil
}
