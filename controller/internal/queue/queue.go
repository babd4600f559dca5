// Package queue lets any part of the controller ask a reconciler or a background loop for work, without importing it.
package queue

import (
	"context"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"holdfast.dev/holdfast/internal/contract"
)

// Queue adds requests to a reconciler's work queue. The zero value is ready to use.
type Queue[Request comparable] struct {
	work atomic.Pointer[workqueue.TypedRateLimitingInterface[Request]]
}

// Objects is the queue of the lifecycle reconciler. Its requests name objects without their UIDs.
type Objects = Queue[contract.ObjectRef]

// Source connects the queue to the reconciler that watches the source.
func (q *Queue[Request]) Source() ctrlsource.TypedSource[Request] {
	return ctrlsource.TypedFunc[Request](func(_ context.Context, work workqueue.TypedRateLimitingInterface[Request]) error {
		q.work.Store(&work)
		return nil
	})
}

// Add asks for reconciles. Before the reconciler has started it does nothing, as a reconciler starts by reconciling
// everything.
func (q *Queue[Request]) Add(requests ...Request) {
	if work := q.work.Load(); work != nil {
		for _, request := range requests {
			(*work).Add(request)
		}
	}
}

// Trigger wakes a background loop that receives from it. Triggers that come while the loop is busy count as one.
type Trigger chan struct{}

// NewTrigger returns a Trigger that has not fired.
func NewTrigger() Trigger { return make(Trigger, 1) }

// Fire never blocks.
func (t Trigger) Fire() {
	select {
	case t <- struct{}{}:
	default:
	}
}
