// Package queries answers StackQuery objects, from the archive and from snapshots.
//
// A query's namespace decides what it may see, and the kind in which an answer is stored decides who may read it. Nothing
// that a query or its status says is trusted beyond that.
package queries

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
)

const (
	// lifetime is how long a query lasts, from when the controller first sees it.
	lifetime = time.Minute
	// inheritedLifetime is that of a query which an earlier controller answered. It is short, as that answer's size is in
	// no budget.
	inheritedLifetime = 10 * time.Second
)

// Reconciler starts the work on each query, and deletes the query when its time is up. It never waits for the archive,
// and sets no finalizer. Its calls must not overlap.
type Reconciler struct {
	kube.Clients
	Answerer *Answerer
	Now      func() time.Time
	Log      logr.Logger

	budget budget
	known  map[types.NamespacedName]known
}

// known is a query that the reconciler has seen.
type known struct {
	uid     types.UID
	expires time.Time
	// end stops the work on the query, and removes its answer.
	end context.CancelFunc
}

// Setup adds the reconciler to a manager.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).For(&holdfastv1.StackQuery{}).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	query := &holdfastv1.StackQuery{}
	err := r.Cache.Get(ctx, request.NamespacedName, query)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if k, ok := r.known[request.NamespacedName]; ok && (k.uid != query.UID || query.DeletionTimestamp != nil) {
		k.end()
		delete(r.known, request.NamespacedName)
	}
	switch {
	case apierrors.IsNotFound(err):
		return reconcile.Result{}, nil
	case query.DeletionTimestamp != nil:
		return reconcile.Result{}, r.withdraw(ctx, query)
	}

	if left := r.begin(ctx, query).expires.Sub(r.Now()); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(r.Cluster.Delete(ctx, query, client.Preconditions{UID: &query.UID}))
}

// begin starts the work on a query, unless that has been done.
func (r *Reconciler) begin(ctx context.Context, query *holdfastv1.StackQuery) known {
	key := client.ObjectKeyFromObject(query)
	if k, ok := r.known[key]; ok {
		return k
	}
	k := known{uid: query.UID, expires: r.Now().Add(inheritedLifetime), end: func() {}}
	if query.Status.Result == "" {
		ctx, k.end = context.WithCancel(context.WithoutCancel(ctx))
		k.expires = r.Now().Add(lifetime)
		go r.serve(ctx, query.DeepCopy(), r.budget.ask(query.Namespace))
	}
	if r.known == nil {
		r.known = map[types.NamespacedName]known{}
	}
	r.known[key] = k
	return k
}

// serve answers a query when the budget allows, and holds the answer's share of that until ctx ends.
func (r *Reconciler) serve(ctx context.Context, query *holdfastv1.StackQuery, share *share) {
	defer share.release()
	select {
	case <-ctx.Done():
		return
	case <-share.granted:
	}
	stored, size := r.store(ctx, query, r.Answerer.answer(ctx, query))
	share.settle(size)
	<-ctx.Done()
	r.remove(ctx, stored)
}
