package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
)

// conflictRetry is the time for the cache to catch up with a write that it missed.
const conflictRetry = 100 * time.Millisecond

// Reconcile tells an object's workflow what the object looks like now.
func (c *controller) Reconcile(ctx context.Context, ref contract.ObjectRef) (reconcile.Result, error) {
	again, err := c.reconcile(ctx, ref)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	} else if refusal := c.persistentRefusal(ref, err); refusal != nil {
		c.showRefusal(ctx, ref, refusal)
		c.link.checkSoon(ref)
		return reconcile.Result{RequeueAfter: busyCheck}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

func (c *controller) reconcile(ctx context.Context, ref contract.ObjectRef) (again time.Duration, err error) {
	s, err := c.read(ctx, c.cache, ref)
	if errors.Is(err, errGone) {
		return c.forget(ctx, ref), nil
	} else if err != nil {
		return 0, err
	}
	c.noteRestore(s)
	if err := c.patchFinalizers(ctx, s, s.takeOver); err != nil {
		return 0, err
	}
	if released, err := c.heedForceFinalize(ctx, s); err != nil || released {
		return 0, err
	}
	if s.unreadable {
		return 0, c.overlay(ctx, s, &contract.Status{
			Phase: contract.PhaseStalled, Reason: contract.ReasonRecordUnreadable,
			Message: "status.lifecycle is damaged, or was written by a later release of Holdfast.",
			Next:    "Goes on under that release. If it was changed by hand, remove it, and the object's workflow writes it again.",
		})
	}

	desired, err := c.observe(ctx, s)
	if err != nil {
		c.sightings.forget(ref)
	}
	if errors.Is(err, source.ErrPending) {
		return 0, c.showPending(ctx, s) // The poller calls back.
	} else if err != nil {
		return 0, err
	}

	c.sightings.note(desired)
	delivery := c.link.deliver(ctx, desired)
	// No event tells of the end of a refusal, or of the wait for a rename.
	problem := cmp.Or(desired.Problem, desired.OutputsProblem)
	refused := problem != nil && problem.Refused
	if refused || slices.ContainsFunc(desired.Peers, func(p contract.Peer) bool { return p.Claim == contract.ClaimUnknown }) {
		delivery.again = min(delivery.again, busyCheck)
	}
	if delivery.sent {
		c.warnOfIgnoredFields(s)
		c.queue.addMatching(ctx, prerequisiteKey(s.ref))
	}
	if err = c.showDelivery(ctx, s, desired, delivery); err == nil && !refused {
		c.refusedSince.Delete(ref)
	}
	return delivery.again, err
}

// forget drops all that is held for an object that has gone, and tells its workflow.
func (c *controller) forget(ctx context.Context, ref contract.ObjectRef) (again time.Duration) {
	c.sources.Poller.Forget(subscriber(ref))
	c.metrics.forget(ref)
	c.sightings.forget(ref)
	c.unreported.Delete(ref)
	c.bornNew.Delete(ref)
	c.refusedSince.Delete(ref)
	// A reconcile that overlapped the release may have stored inputs after those were collected.
	if sent, _ := c.link.state(ref); sent.object.UID != "" {
		c.collectReleased(ctx, sent.object)
	}
	if !c.link.farewell(ctx, ref) {
		return busyCheck
	}
	return 0
}

// patchFinalizers adds or removes ours, touching nothing else of the object.
func (c *controller) patchFinalizers(ctx context.Context, s *subject, change func(client.Object, string) bool) error {
	before := s.object.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the type of its original.
	if !change(s.object, s.kind.Finalizer) {
		return nil
	}
	if err := c.cluster.Patch(ctx, s.object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("changing the finalizers of %s: %w", s.ref, err)
	}
	return nil
}

func (c *controller) warnOfIgnoredFields(s *subject) {
	if s.deleting() || s.record.Sequence > 0 && s.record.Generation == s.object.GetGeneration() {
		return
	}
	for _, message := range s.spec.Ignored {
		c.events.emit(s, contract.Event{Warning: true, Reason: contract.ReasonFieldIgnored, Message: message})
	}
}

// showPending explains the wait for a first lookup, unless the status already
// describes this generation, as after a restart.
func (c *controller) showPending(ctx context.Context, s *subject) error {
	if s.record.Generation == s.object.GetGeneration() || s.record.Current != nil {
		return nil
	}
	return c.overlay(ctx, s, &contract.Status{Phase: contract.PhaseRunning, Reason: contract.ReasonResolvingSource, Message: "Looking up the source's revision."})
}

// showDelivery says why the workflow is not getting on, which it cannot say itself.
// An object with nothing to do is as healthy as ever, and is left alone.
func (c *controller) showDelivery(ctx context.Context, s *subject, desired contract.Desired, d delivery) error {
	if d.reported {
		c.unreported.Delete(named(s.ref))
	}
	switch _, unreported := c.unreported.Load(named(s.ref)); {
	case unreported: // The status shows that, and the record in it is out of date.
	case d.trouble != nil && !settled(s.record, desired):
		return c.overlay(ctx, s, d.trouble)
	case d.checked:
		return c.overlay(ctx, s, nil)
	}
	return nil
}

// settled reports whether the record shows nothing left to do about the desired state.
func settled(r contract.Record, d contract.Desired) bool {
	return r.IsIdle() && r.Generation == d.Generation && d.Problem == nil && r.Reconciled.Change.Equivalent(d.Change)
}

// takeOver adds our finalizer, and drops those by which the replaced operator ordered deletions.
func (s *subject) takeOver(object client.Object, finalizer string) (changed bool) {
	for _, name := range slices.Clone(object.GetFinalizers()) {
		if prefix := s.kind.ObsoleteFinalizers; prefix != "" && strings.HasPrefix(name, prefix) {
			changed = controllerutil.RemoveFinalizer(object, name) || changed
		}
	}
	return controllerutil.AddFinalizer(object, finalizer) || changed
}
