package logbudget

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/internal/runlog"
)

const (
	// pause gathers changes into one decision, and gives a writer time to delete its own chunks.
	pause = 2 * time.Second
	// retryPause is how long a namespace in which a request has failed is left alone.
	retryPause    = time.Minute
	deletesAtOnce = 8
)

// Informers is the part of the manager's cache that a Keeper uses.
type Informers interface {
	GetInformer(ctx context.Context, object client.Object, options ...cache.InformerGetOption) (cache.Informer, error)
}

// Keeper acts on the decision whenever a chunk comes or an object goes. It does nothing in between.
type Keeper struct {
	store     *runlog.Store
	informers Informers
	kinds     []kind.Kind
	limit     int64

	inventory *inventory
	deleted   *prometheus.CounterVec
	// counted says that the inventory has seen every chunk.
	counted atomic.Bool
}

// New returns a Keeper of the logs of the served kinds, which may take limit bytes in all.
func New(store *runlog.Store, informers Informers, served []kind.Kind, limit int64) *Keeper {
	return &Keeper{store: store, informers: informers, kinds: served, limit: limit, inventory: newInventory(), deleted: newDeletedCounter()}
}

// Start implements manager.Runnable. Logs are not worth stopping the controller for, so it waits for a missing CRD.
func (k *Keeper) Start(ctx context.Context) error {
	for _, served := range k.kinds {
		if !k.follow(ctx, served.New(), handler(k.inventory.addObject, k.inventory.removeObject)) {
			return nil
		}
	}
	removeChunk := func(object metav1.Object) { k.inventory.removeChunk(keyOf(object)) }
	if k.follow(ctx, kube.MetadataOf(holdfastv1.GroupVersion.WithKind("RunLog")), handler(k.inventory.addChunk, removeChunk)) {
		k.counted.Store(true)
		k.keep(ctx)
	}
	return nil
}

// follow returns once the handler has seen all that exists. It reports false if ctx ends first.
func (k *Keeper) follow(ctx context.Context, of client.Object, events toolscache.ResourceEventHandler) bool {
	for reported := false; ; reported = true {
		informer, err := k.informers.GetInformer(ctx, of)
		if err == nil {
			var registered toolscache.ResourceEventHandlerRegistration
			if registered, err = informer.AddEventHandler(events); err == nil {
				return toolscache.WaitForCacheSync(ctx.Done(), registered.HasSynced)
			}
		}
		if !reported && ctx.Err() == nil {
			k.store.Log.Error(err, "Cannot watch runs' logs, so none is deleted; trying again until that works")
		}
		if !sleep(ctx, retryPause) {
			return false
		}
	}
}

func (k *Keeper) keep(ctx context.Context) {
	resting := restingUntil{}
	for {
		now := time.Now()
		d := k.inventory.decide(k.limit, now)
		maps.DeleteFunc(resting, func(_ task, until time.Time) bool { return !now.Before(until) })
		k.delete(ctx, d.deletions, resting)
		k.merge(ctx, d.merges, resting)
		for _, until := range resting {
			d.passed(until, now)
		}

		var due <-chan time.Time
		if !d.next.IsZero() {
			due = time.After(time.Until(d.next))
		}
		select {
		case <-ctx.Done():
		case <-due:
		case <-k.inventory.changed:
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

// task is the deletions or the merges of a namespace. They rest apart, since a quota that refuses a merge needs the
// deletions.
type task struct{ verb, namespace string }

// restingUntil has the tasks that have failed.
type restingUntil map[task]time.Time

func (k *Keeper) rest(ctx context.Context, resting restingUntil, t task, err error) {
	if resting[t].IsZero() && ctx.Err() == nil {
		k.store.Log.Error(err, fmt.Sprintf("Cannot %s the chunks of a run's log", t.verb), "namespace", t.namespace)
	}
	resting[t] = time.Now().Add(retryPause)
}

func (k *Keeper) delete(ctx context.Context, deletions []deletion, resting restingUntil) {
	errs := make([]error, len(deletions))
	var group errgroup.Group
	group.SetLimit(deletesAtOnce)
	for i, d := range deletions {
		if !resting[task{"delete", d.Object.Namespace}].IsZero() {
			continue
		}
		group.Go(func() error {
			if errs[i] = k.store.Delete(ctx, d.Object.Namespace, d.name); errs[i] == nil {
				k.inventory.removeChunk(d.key()) // The informer may lag behind the next decision.
				k.deleted.WithLabelValues(string(d.cause)).Inc()
			}
			return nil
		})
	}
	_ = group.Wait() // One failure must not stop the other namespaces' deletions, so errs has them.
	for i, err := range errs {
		if err != nil {
			k.rest(ctx, resting, task{"delete", deletions[i].Object.Namespace}, err)
		}
	}
}

func (k *Keeper) merge(ctx context.Context, merges [][]*chunk, resting restingUntil) {
	for _, chunks := range merges {
		t := task{"merge", chunks[0].Object.Namespace}
		if !resting[t].IsZero() {
			continue
		}
		names := make([]string, len(chunks))
		for i, c := range chunks {
			names[i] = c.name
		}
		switch err := k.store.Merge(ctx, t.namespace, names); {
		case apierrors.IsNotFound(err): // The inventory is behind.
			resting[t] = time.Now().Add(retryPause)
		case err != nil:
			k.rest(ctx, resting, t, err)
		}
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
