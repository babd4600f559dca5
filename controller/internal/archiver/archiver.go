// Package archiver moves the entries of the archive's outbox into the bucket, keeps the outbox within its budget, and
// deletes runs that are past the retention. It runs on the leader alone, and no run or deletion waits for it.
package archiver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/queue"
	"holdfast.dev/holdfast/internal/archive"
)

// DefaultBudgetBytes is the default limit on the outbox.
const DefaultBudgetBytes = 64 << 20

// gather is how long a new entry waits. The parts of a run then go in one batch, once its object's status has been written.
const gather = 200 * time.Millisecond

// Archiver empties the outbox.
type Archiver struct {
	// Cluster must not be a cache.
	Cluster   client.Client
	Namespace string
	// Store is nil if there is no archive. Entries are then deleted when they are older than Grace, which spares those of
	// workers that were given an archive before the controller was.
	Store       *archive.Store
	Grace       time.Duration
	BudgetBytes int64
	Log         logr.Logger

	backlog backlog
	// fresh delays the entries that have not been tried, and retries the others. They are apart so that an entry which
	// always fails delays no new one.
	fresh, retries backoff
}

// Drain follows the informer of Secrets' metadata until ctx ends. While the outbox is empty it makes no request.
func (a *Archiver) Drain(ctx context.Context, secrets cache.Informer) error {
	changed := queue.NewTrigger()
	handler, err := secrets.AddEventHandler(a.follow(changed))
	if err != nil {
		return fmt.Errorf("watching the archive's outbox: %w", err)
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
		return nil
	}
	for ctx.Err() == nil {
		var due <-chan time.Time
		if at := a.step(ctx); !at.IsZero() {
			if !at.After(time.Now()) {
				continue
			}
			due = time.After(time.Until(at))
		}
		select {
		case <-ctx.Done():
		case <-changed:
			select {
			case <-ctx.Done():
			case <-time.After(gather):
			}
		case <-due:
		}
	}
	return nil
}

func (a *Archiver) follow(changed queue.Trigger) toolscache.ResourceEventHandler {
	add := func(item any) {
		if secret, ok := item.(metav1.Object); ok && secret.GetNamespace() == a.Namespace && archive.PartOf(secret) != "" {
			a.backlog.add(secret)
			changed.Fire()
		}
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    add,
		UpdateFunc: func(_, item any) { add(item) },
		DeleteFunc: func(item any) {
			if secret, err := toolscache.DeletionHandlingObjectToName(item); err == nil && secret.Namespace == a.Namespace {
				a.backlog.remove(secret.Name, "")
			}
		},
	}
}

// step does one batch of work. It returns when the next is due, or zero if only a new entry makes work.
func (a *Archiver) step(ctx context.Context) time.Time {
	if err := a.keepBudget(ctx); err != nil && ctx.Err() == nil {
		a.Log.Error(err, "Cannot keep the archive's outbox within its budget")
	}
	if a.Store == nil {
		return a.collect(ctx)
	}
	fresh, failed := split(a.backlog.oldestFirst())
	if a.try(ctx, fresh, &a.fresh) {
		a.retries = backoff{} // The bucket works.
	}
	if a.try(ctx, failed, &a.retries) {
		a.fresh = backoff{}
	}

	fresh, failed = split(a.backlog.oldestFirst())
	var due []time.Time
	if len(fresh) > 0 {
		due = append(due, a.fresh.next(time.Now()))
	}
	if len(failed) > 0 {
		due = append(due, a.retries.next(time.Now()))
	}
	if len(due) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(due, time.Time.Compare)
}

// try delivers a batch of the entries, if that is due, and reports whether any has left the outbox.
func (a *Archiver) try(ctx context.Context, entries []entry, delay *backoff) bool {
	if len(entries) == 0 || delay.until.After(time.Now()) {
		return false
	}
	batch := entries[:min(len(entries), batchSize)]
	errs := make([]error, len(batch))
	for _, records := range []bool{false, true} { // A run is listed once its record is stored, so its other parts go first.
		var all sync.WaitGroup
		for i, e := range batch {
			if (e.part() == archive.RunPart) == records {
				all.Go(func() { errs[i] = a.deliver(ctx, e) })
			}
		}
		all.Wait()
	}
	for i, err := range errs {
		if err != nil {
			a.backlog.fail(batch[i].GetName())
		}
	}
	if slices.Contains(errs, nil) {
		*delay = backoff{}
		return true
	}
	delay.fail(time.Now())
	if ctx.Err() == nil {
		a.Log.Error(errs[0], "Cannot deliver the archive's outbox", "entry", batch[0].GetName(), "retryAt", delay.until)
	}
	return false
}

func (a *Archiver) deliver(ctx context.Context, e entry) error {
	var secret corev1.Secret
	if err := a.Cluster.Get(ctx, client.ObjectKey{Namespace: a.Namespace, Name: e.GetName()}, &secret); apierrors.IsNotFound(err) {
		a.backlog.remove(e.GetName(), e.GetResourceVersion())
		return nil
	} else if err != nil {
		return err
	}
	err := a.Store.Deliver(ctx, &secret)
	if errors.Is(err, archive.ErrInvalid) {
		a.Log.Error(err, "Dropping an entry of the archive's outbox")
		return a.drop(ctx, e)
	} else if err != nil {
		return err
	}
	return a.delete(ctx, e)
}

func (a *Archiver) keepBudget(ctx context.Context) error {
	victims := overBudget(a.backlog.oldestFirst(), a.BudgetBytes)
	if len(victims) == 0 {
		return nil
	}
	a.Log.Error(nil, "The archive's outbox is over its budget, so the namespaces with most in it lose plans, and then records",
		"dropping", len(victims), "first", victims[0].about, "budgetBytes", a.BudgetBytes)
	outbox := &archive.Outbox{Client: a.Cluster, Namespace: a.Namespace}
	for _, e := range victims {
		// A full etcd or quota refuses the mark, and then the room matters most.
		if err := outbox.MarkLost(ctx, e); err != nil {
			a.Log.Error(err, "Cannot mark an entry of the archive's outbox as lost", "entry", e.GetName())
		}
		if err := a.drop(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// collect deletes the entries that no archive will take, and returns when the next one is due.
func (a *Archiver) collect(ctx context.Context) (next time.Time) {
	for _, e := range a.backlog.oldestFirst() {
		if due := e.GetCreationTimestamp().Add(a.Grace); due.After(time.Now()) {
			return due
		}
		if err := a.drop(ctx, e); err != nil {
			a.Log.Error(err, "Cannot delete what is left in the archive's outbox")
			return time.Now().Add(maxDelay)
		}
	}
	return time.Time{}
}

func (a *Archiver) drop(ctx context.Context, e entry) error {
	err := a.delete(ctx, e)
	if err == nil {
		a.backlog.countDropped(e.part())
	}
	return err
}

func (a *Archiver) delete(ctx context.Context, e entry) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: e.GetName()}}
	if err := a.Cluster.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	a.backlog.remove(e.GetName(), e.GetResourceVersion()) // The informer may tell too late for the next batch.
	return nil
}
