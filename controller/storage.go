package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/leftstack"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// ownerIndex files the cached Secrets under their owners' UIDs, and ledgers under their stacks' labels too. It files notes
	// of left stacks, and orphan records, under the Secret whose state they keep.
	ownerIndex = "holdfast.owner"
	// storagePause lets the cache catch up, and a burst of changes end.
	storagePause = time.Second
	// pressurePercent of the budget is where unused snapshots no longer wait for the sweep.
	pressurePercent = 80
	// pressureSweep is the least time between the sweeps that pressure starts.
	pressureSweep = 30 * time.Second
	// measureAtOnce bounds the reads that counting release 0.1.0's snapshots makes between two pauses.
	measureAtOnce = 100
)

// storage is what the leader knows of the room that snapshots take.
type storage struct {
	tally *snapshot.Tally
	// counting says that the tally has seen every snapshot.
	counting atomic.Bool
	// settled holds the objects that may have just superseded a source.
	settled workqueue.TypedDelayingInterface[contract.ObjectRef]
	// legacy holds a legacyRetention for each object that release 0.1.0 deployed.
	legacy sync.Map
}

func newStorage() *storage {
	return &storage{tally: snapshot.NewTally(), settled: workqueue.NewTypedDelayingQueue[contract.ObjectRef]()}
}

func ownerKeys(secret client.Object) []string {
	if uid := secret.GetLabels()[snapshot.OwnerLabel]; uid != "" {
		return append(ledger.StackLabels(secret), uid)
	}
	if note := leftstack.Of(secret); note != nil && note.Follows != "" {
		return []string{followsKey(note.Object.Namespace, note.Follows)}
	}
	return nil
}

// watchStorage keeps snapshots within their budget.
func (c *controller) watchStorage(ctx context.Context, mgr manager.Manager) error {
	secrets, err := mgr.GetCache().GetInformer(ctx, metadataOf("Secret"))
	if err != nil {
		return err
	}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, metadataOf("Secret"), ownerIndex, ownerKeys),
		mgr.GetFieldIndexer().IndexField(ctx, &holdfastv1.OrphanRecord{}, ownerIndex, c.recordKeys),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return c.keepBudget(ctx, secrets) })),
		mgr.Add(manager.RunnableFunc(c.collectSuperseded)),
	)
}

// keepBudget counts the snapshots, tells workers how much room is left, and makes room when there is little.
func (c *controller) keepBudget(ctx context.Context, secrets cache.Informer) error {
	changed := make(chan struct{}, 1)
	wake := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	counter, err := secrets.AddEventHandler(c.countSnapshots(wake))
	if err != nil {
		return fmt.Errorf("counting snapshots: %w", err)
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), counter.HasSynced) {
		return nil
	}
	c.storage.counting.Store(true)

	var sweptAt time.Time
	for {
		more, err := c.snapshots.Measure(ctx, c.storage.tally, measureAtOnce)
		if err := errors.Join(err, c.snapshots.PublishBudget(ctx, c.SnapshotBudgetBytes, c.storage.tally)); err != nil && ctx.Err() == nil {
			c.log.Error(err, "Cannot keep the budget of snapshots")
			more = true
		}
		if more {
			wake()
		}
		if c.underPressure() && time.Since(sweptAt) > pressureSweep {
			sweptAt = time.Now()
			c.sweepSoon()
		}

		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(c.SweepInterval):
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(storagePause):
		}
	}
}

// countSnapshots keeps the tally, and calls changed when the published budget may be out of date.
func (c *controller) countSnapshots(changed func()) toolscache.ResourceEventHandler {
	tally := c.storage.tally
	add := func(object any) {
		if secret, ok := object.(metav1.Object); ok && secret.GetNamespace() == c.Namespace && tally.Add(secret) {
			changed()
		}
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    add,
		UpdateFunc: func(_, object any) { add(object) },
		DeleteFunc: func(object any) {
			secret, err := toolscache.DeletionHandlingObjectToName(object)
			if err == nil && secret.Namespace == c.Namespace && (tally.Remove(secret.Name) || secret.Name == snapshot.BudgetSecret) {
				changed()
			}
		},
	}
}

func (c *controller) underPressure() bool {
	return c.storage.tally.Bytes() > c.SnapshotBudgetBytes/100*pressurePercent
}

// noteSettled has an object's snapshots looked over if its new record may have left a source behind.
func (c *controller) noteSettled(ref contract.ObjectRef, before, record contract.Record) {
	if !record.AttemptInFlight() && (before.AttemptInFlight() || !slices.Equal(before.Snapshots(), record.Snapshots())) {
		c.storage.settled.AddAfter(ref, storagePause)
	}
}

// collectSuperseded frees the room of a revision as soon as its last object has moved on.
func (c *controller) collectSuperseded(ctx context.Context) error {
	settled := c.storage.settled
	context.AfterFunc(ctx, settled.ShutDown)
	for {
		owner, shutDown := settled.Get()
		if shutDown {
			return nil
		}
		if err := errors.Join(c.amendOrphans(ctx, owner), c.collectOf(ctx, owner)); err != nil && ctx.Err() == nil {
			c.log.Error(err, "Cannot collect a superseded source; the sweep will", "object", owner.String())
		}
		settled.Done(owner)
	}
}
