// Package lifecycle is the reconciler of Stacks, Terraforms and every other kind that has a lifecycle. It observes an
// object's desired state and delivers that to the object's StackLifecycle workflow, which decides what the stack does
// next.
package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/finalize"
	"holdfast.dev/holdfast/controller/internal/gc"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/observe"
	"holdfast.dev/holdfast/controller/internal/queue"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/controller/internal/status"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
)

// conflictRetry is the time for the cache to catch up with a write that it missed.
const conflictRetry = 100 * time.Millisecond

// Reconciler reconciles objects of all served kinds. Its requests name objects without their UIDs.
type Reconciler struct {
	Objects   *object.Store
	Observer  *observe.Observer
	Observed  *observe.Latest
	Workflows *workflow.Client
	Status    *status.Writer
	Finalizer *finalize.Handler
	Collector *gc.Collector
	Refusals  *refusal.Tracker
	Queue     *queue.Objects
	Events    events.Emitter
	// OnGone drop what other packages remember of an object that is gone.
	OnGone []func(contract.ObjectRef)

	restores restoreDetector
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Reconciler) Reconcile(ctx context.Context, name contract.ObjectRef) (reconcile.Result, error) {
	again, err := r.reconcile(ctx, name)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	}
	if refused := r.Refusals.Lasting(name, err); refused != nil {
		r.Status.ShowRefusal(ctx, name, refused)
		r.Workflows.CheckSoon(name)
		return reconcile.Result{RequeueAfter: workflow.BusyCheckInterval}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, name contract.ObjectRef) (again time.Duration, err error) {
	o, err := r.Objects.Cached(ctx, name)
	if errors.Is(err, object.ErrGone) {
		return r.forget(ctx, name), nil
	} else if err != nil {
		return 0, err
	}
	r.restores.mark(o)
	if err := r.Objects.AddFinalizer(ctx, o); err != nil {
		return 0, err
	}
	if finalized, err := r.Finalizer.FinalizeIfForced(ctx, o); err != nil || finalized {
		return 0, err
	}
	if o.Unreadable {
		return 0, r.Status.Show(ctx, o, &contract.Status{
			Phase: contract.PhaseStalled, Reason: contract.ReasonRecordUnreadable,
			Message: "status.lifecycle is damaged, or was written by a later release of Holdfast.",
			Next:    "Goes on under that release. If it was changed by hand, remove it, and the object's workflow writes it again.",
		})
	}

	desired, err := r.Observer.Observe(ctx, o)
	if err != nil {
		r.Observed.Forget(name)
		if errors.Is(err, source.ErrPending) {
			return 0, r.showPending(ctx, o) // The git poller has the object reconciled when it has the answer.
		}
		return 0, err
	}
	r.Observed.Set(desired)
	return r.deliver(ctx, o, desired)
}

func (r *Reconciler) deliver(ctx context.Context, o *object.Object, desired contract.Desired) (again time.Duration, err error) {
	delivery := r.Workflows.Deliver(ctx, desired)
	if delivery.Sent {
		r.warnOfIgnoredFields(o)
		r.Queue.Add(r.Objects.Find(ctx, object.Needing(o.Ref))...)
	}

	// No watch tells of the end of a refusal, or of the end of the wait for a rename, so both are polled for.
	problem := cmp.Or(desired.Problem, desired.OutputsProblem)
	refused := problem != nil && problem.Refused
	awaitsRename := slices.ContainsFunc(desired.Peers, func(p contract.Peer) bool { return p.Claim == contract.ClaimUnknown })
	again = delivery.Again
	if refused || awaitsRename {
		again = min(again, workflow.BusyCheckInterval)
	}

	err = r.showDelivery(ctx, o, desired, delivery)
	if err == nil && !refused {
		r.Refusals.Forget(o.Ref)
	}
	return again, err
}

// forget drops all that is remembered of an object that has gone, and tells its workflow.
func (r *Reconciler) forget(ctx context.Context, name contract.ObjectRef) (again time.Duration) {
	for _, forget := range r.OnGone {
		forget(name)
	}
	r.Observed.Forget(name)
	r.Status.CaughtUp(name)
	r.Refusals.Forget(name)
	r.restores.forget(name)
	// A reconcile that overlapped the finalizing may have stored inputs after the object's snapshots were collected.
	if last := r.Workflows.State(name).Object; last.UID != "" {
		r.Collector.CollectFinalized(ctx, last)
	}
	if !r.Workflows.ObjectGone(ctx, name) {
		return workflow.BusyCheckInterval
	}
	return 0
}

// warnOfIgnoredFields warns only of a generation that the workflow has not reported on, so that a restart repeats no
// warning.
func (r *Reconciler) warnOfIgnoredFields(o *object.Object) {
	if o.Deleting() || o.Record.Sequence > 0 && o.Record.Generation == o.Generation() {
		return
	}
	for _, message := range o.Spec.Ignored {
		r.Events.Emit(o, events.Warning(contract.ReasonFieldIgnored, "%s", message))
	}
}

// showPending explains the wait for the first lookup of a git ref, unless the
// status already describes this generation, as after a restart, or a run.
func (r *Reconciler) showPending(ctx context.Context, o *object.Object) error {
	if o.Record.Generation == o.Generation() || o.Record.Current != nil {
		return nil
	}
	return r.Status.Show(ctx, o, &contract.Status{
		Phase: contract.PhaseRunning, Reason: contract.ReasonResolvingSource, Message: "Looking up the source's revision.",
	})
}

// showDelivery says why the workflow is not making progress, which the workflow cannot say itself.
// An object with nothing to do is as healthy as ever, and is left alone.
func (r *Reconciler) showDelivery(ctx context.Context, o *object.Object, desired contract.Desired, delivery workflow.Delivery) error {
	if delivery.Reported {
		r.Status.CaughtUp(o.Ref)
	}
	switch {
	case r.Status.Behind(o.Ref):
		return nil // The status tells of the refused report, and its record is too old to show.
	case delivery.Trouble != nil && !desired.Met():
		return r.Status.Show(ctx, o, delivery.Trouble)
	case delivery.KeepingUp:
		return r.Status.Show(ctx, o, nil)
	}
	return nil
}
