package operation

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/queue"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
)

// conflictRetry is the time for the cache to catch up with a write that it missed.
const conflictRetry = 100 * time.Millisecond

// Reconciler writes the annotation and the status of all the operations that name one object. Its requests name objects
// without their UIDs.
type Reconciler struct {
	Queue    *Queue
	Workflow func(contract.ObjectRef) workflow.State
	Events   events.Emitter

	work queue.Objects
}

// Setup adds the reconciler to the manager. Trouble with one workflow needs no watch of its own, as it is also written to the
// status of an object that has an operation to do.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	b := builder.TypedControllerManagedBy[contract.ObjectRef](mgr).Named("stackoperation").
		WithOptions(ctrlcontroller.TypedOptions[contract.ObjectRef]{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[contract.ObjectRef](50*time.Millisecond, 10*time.Second),
		}).
		WatchesRawSource(r.work.Source()).
		Watches(&holdfastv1.StackOperation{}, handler.TypedEnqueueRequestsFromMapFunc(
			func(_ context.Context, changed client.Object) []contract.ObjectRef {
				return []contract.ObjectRef{StackOf(changed)}
			}))
	for _, k := range r.Queue.Objects.Kinds() {
		b.Watches(k.New(), handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []contract.ObjectRef {
			name := contract.ObjectRef{Kind: k.Name, Namespace: changed.GetNamespace(), Name: changed.GetName()}
			resources, err := r.Queue.list(ctx, name)
			if err == nil && !slices.ContainsFunc(resources, func(o holdfastv1.StackOperation) bool { return !o.Ended() }) {
				return nil
			}
			return []contract.ObjectRef{name}
		}))
	}
	return b.Complete(r)
}

// AvailabilityChanged has the open operations reconciled when Temporal goes down or comes back. Their objects may not
// change then, as a failed call has already put the outage into their status.
func (r *Reconciler) AvailabilityChanged(ctx context.Context, _ bool) {
	var all holdfastv1.StackOperationList
	_ = r.Queue.Cache.List(ctx, &all) // A cache fails only before it has started, and then everything is reconciled.
	for _, o := range all.Items {
		if !o.Ended() {
			r.work.Add(StackOf(&o))
		}
	}
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Reconciler) Reconcile(ctx context.Context, name contract.ObjectRef) (result reconcile.Result, _ error) {
	resources, listErr := r.Queue.list(ctx, name)
	cached, getErr := r.Queue.get(ctx, r.Queue.Cache, name)
	if err := errors.Join(listErr, getErr); err != nil {
		return result, err
	}
	l, err := r.Queue.lineUp(ctx, name, resources, cached)
	if err != nil {
		return result, err
	}
	var errs []error
	for _, s := range l.operations {
		if err := r.write(ctx, s, l); apierrors.IsConflict(err) {
			result.RequeueAfter = conflictRetry
		} else {
			errs = append(errs, client.IgnoreNotFound(err))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}
