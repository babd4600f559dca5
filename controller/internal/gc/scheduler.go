package gc

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/util/workqueue"

	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/internal/contract"
)

// Scheduler collects for an object soon after it has changed, so that the room of a revision is
// free as soon as its last object has moved on. What the Scheduler misses, the sweep finds.
type Scheduler struct {
	collector *Collector
	orphans   *orphan.Writer
	owners    workqueue.TypedDelayingInterface[contract.ObjectRef]
}

// NewScheduler returns a Scheduler that takes requests at once, and acts on them when it is started.
func NewScheduler(collector *Collector, orphans *orphan.Writer) *Scheduler {
	return &Scheduler{collector: collector, orphans: orphans, owners: workqueue.NewTypedDelayingQueue[contract.ObjectRef]()}
}

// Soon has the owner's Secrets collected after a pause.
func (s *Scheduler) Soon(owner contract.ObjectRef) { s.owners.AddAfter(owner, pause) }

// RecordChanged calls Soon if the owner's new record may have left a snapshot behind.
func (s *Scheduler) RecordChanged(owner contract.ObjectRef, before, after contract.Record) {
	if !after.AttemptInFlight() && (before.AttemptInFlight() || !slices.Equal(before.Snapshots(), after.Snapshots())) {
		s.Soon(owner)
	}
}

// Start implements manager.Runnable.
func (s *Scheduler) Start(ctx context.Context) error {
	context.AfterFunc(ctx, s.owners.ShutDown)
	for {
		owner, shutDown := s.owners.Get()
		if shutDown {
			return nil
		}
		// Amending comes first, as it may delete an orphan record that keeps the owner's Secrets.
		if err := errors.Join(s.orphans.Amend(ctx, owner), s.collector.Collect(ctx, owner)); err != nil && ctx.Err() == nil {
			s.collector.Log.Error(err, "Cannot collect a superseded source; the sweep will", "object", owner.String())
		}
		s.owners.Done(owner)
	}
}
