package gc

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"holdfast.dev/holdfast/controller/internal/queue"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// pressurePercent of the budget is where unused snapshots no longer wait for the sweep's interval.
	pressurePercent = 80
	// pressureSweepInterval is the least time between the sweeps that pressure starts.
	pressureSweepInterval = 30 * time.Second
	// measureAtOnce bounds the reads, between two pauses, of the snapshots whose size release 0.1.0 did not note.
	measureAtOnce = 100
)

// Budget counts the room that all snapshots take, tells workers how much is left, and starts a sweep when there is
// little.
type Budget struct {
	Snapshots *snapshot.Store
	// Limit is the size in bytes past which workers retain no more sources.
	Limit int64
	Tally *snapshot.Tally
	// Interval is how often the budget is published even if nothing has changed.
	Interval time.Duration
	Sweep    queue.Trigger
	Log      logr.Logger

	// counted says that Tally has seen every snapshot.
	counted atomic.Bool
}

// Used returns the size of all snapshots in bytes, once that is known.
func (b *Budget) Used() (size int64, known bool) { return b.Tally.Bytes(), b.counted.Load() }

func (b *Budget) underPressure() bool { return b.Tally.Bytes() > b.Limit/100*pressurePercent }

// Keep follows the informer of Secrets' metadata until ctx ends.
func (b *Budget) Keep(ctx context.Context, secrets cache.Informer) error {
	changed := queue.NewTrigger()
	counter, err := secrets.AddEventHandler(b.count(changed))
	if err != nil {
		return fmt.Errorf("counting snapshots: %w", err)
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), counter.HasSynced) {
		return nil
	}
	b.counted.Store(true)

	var sweptAt time.Time
	for {
		more, err := b.Snapshots.Measure(ctx, b.Tally, measureAtOnce)
		if err := errors.Join(err, b.Snapshots.PublishBudget(ctx, b.Limit, b.Tally)); err != nil && ctx.Err() == nil {
			b.Log.Error(err, "Cannot keep the budget of snapshots")
			more = true
		}
		if more {
			changed.Fire()
		}
		if b.underPressure() && time.Since(sweptAt) > pressureSweepInterval {
			sweptAt = time.Now()
			b.Sweep.Fire()
		}

		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(b.Interval):
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// count keeps the tally, and fires changed when the published budget may be out of date.
func (b *Budget) count(changed queue.Trigger) toolscache.ResourceEventHandler {
	add := func(item any) {
		if secret, ok := item.(metav1.Object); ok && secret.GetNamespace() == b.Snapshots.Namespace && b.Tally.Add(secret) {
			changed.Fire()
		}
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    add,
		UpdateFunc: func(_, item any) { add(item) },
		DeleteFunc: func(item any) {
			secret, err := toolscache.DeletionHandlingObjectToName(item)
			if err == nil && secret.Namespace == b.Snapshots.Namespace && (b.Tally.Remove(secret.Name) || secret.Name == snapshot.BudgetSecret) {
				changed.Fire()
			}
		},
	}
}
