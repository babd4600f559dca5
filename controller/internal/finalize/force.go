package finalize

import (
	"context"

	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
)

const forcedMessage = "It was finalized by the force-finalize annotation."

// FinalizeIfForced acts on the force-finalize annotation without the workflow, so that it works while Temporal is down.
// A value that was set before the deletion is noted in the status, so that it never acts.
func (h *Handler) FinalizeIfForced(ctx context.Context, o *object.Object) (finalized bool, err error) {
	if o.ForceFinalized() {
		return true, object.IgnoreGone(h.Objects.WithLive(ctx, o.Ref, func(live *object.Object) error {
			return h.finalize(ctx, live, live.Record, h.forcedOrphan(ctx, live))
		}))
	}

	value := o.Annotation(holdfastv1.ForceFinalizeAnnotation)
	if value == o.Status().IgnoredForceFinalize {
		return false, nil
	}
	if err := h.Status.WriteIgnoredForceFinalize(ctx, o, value); err != nil || value == "" {
		return false, err
	}
	h.Events.Emit(o, events.Warning(contract.ReasonRequestIgnored,
		"Ignored force-finalize: it was set before the object was deleted. Give it a new value once the deletion has begun."))
	return false, nil
}

// forcedOrphan describes what the object leaves if it goes now. It returns nil if that is nothing to record.
func (h *Handler) forcedOrphan(ctx context.Context, o *object.Object) *contract.Orphan {
	switch {
	case !o.RecordUnreadable:
		return o.Record.Orphan(o.Spec.Policy, h.snapshotsLost(ctx, o), contract.ReasonForceFinalized, forcedMessage)
	case !o.Spec.Policy.DestroyOnDelete:
		return nil
	}
	return &contract.Orphan{
		Reason: contract.ReasonForceFinalized, Deployment: ptr.Deref(o.Record.Deployed, contract.Deployment{}),
		Message: forcedMessage +
			" Its status could not be read, so this record cannot destroy the stack. Create the object again to take the stack over.",
	}
}

// snapshotsLost reports whether the deployed snapshots are known to be gone. A failure to read them must not delay the
// finalizing.
func (h *Handler) snapshotsLost(ctx context.Context, o *object.Object) bool {
	if o.Record.Deployed == nil {
		return false
	}
	lost, _ := h.Retention.CannotDestroy(ctx, *o.Record.Deployed)
	return lost
}
