// Package finalize ends a deletion by removing the object's finalizer: when the workflow asks for that, or a person
// forces it.
package finalize

import (
	"context"
	"time"

	"github.com/go-logr/logr"

	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/gc"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/controller/internal/ownership"
	"holdfast.dev/holdfast/controller/internal/report"
	"holdfast.dev/holdfast/controller/internal/retention"
	"holdfast.dev/holdfast/controller/internal/statesecret"
	"holdfast.dev/holdfast/controller/internal/status"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

// Handler finalizes objects.
type Handler struct {
	Reports   *report.Handler
	Objects   *object.Store
	Status    *status.Writer
	Ledgers   *ledger.Store
	Ownership *ownership.Registry
	Orphans   *orphan.Writer
	States    *statesecret.Keeper
	Retention *retention.Checker
	Collector *gc.Collector
	Events    events.Emitter
	Log       logr.Logger
}

// Finalize is the activity by which a workflow lets its deleted object go.
func (h *Handler) Finalize(ctx context.Context, request contract.FinalizeRequest) (contract.Reply, error) {
	record := request.Record
	return h.Reports.Guard(ctx, request.Report, func(o *object.Object) (contract.Reply, error) {
		if confirmed, err := h.Reports.Confirm(o, record.Generation, request.Desired, true); !confirmed {
			return contract.Reply{}, err
		}
		if record.Destroyed && record.Leftovers == "" {
			if err := h.Ownership.ForgetDestroyed(ctx, record.Identity()); err != nil {
				return contract.Reply{}, err
			}
		}
		if err := h.finalize(ctx, o, record, request.Orphan); err != nil {
			return contract.Reply{}, err
		}
		// The object is going, so its last events are emitted without a write of its status.
		h.Reports.EmitEvents(o, o.Record, request.Report)
		return contract.Reply{Granted: true}, nil
	})
}

// finalize is safe to stop after any write: first nothing more can run, then what is left is on record, and only then
// does the object go.
func (h *Handler) finalize(ctx context.Context, o *object.Object, record contract.Record, left *contract.Orphan) error {
	if err := h.Ledgers.Close(ctx, o.Ref, left != nil && !left.NoDestroy); err != nil {
		return err
	}
	left, err := h.orUnsavedState(ctx, o, record, left)
	if err != nil {
		return err
	}
	if err := h.Orphans.Reclaim(ctx, o); err != nil {
		return err
	}
	if left != nil {
		if err := h.Ownership.Abandon(ctx, o, *left); err != nil {
			return err
		}
	}
	if leavesResources(o, record) {
		if err := h.Ownership.NoteLeft(ctx, o, record.Identity(), !o.Spec.Policy.DestroyOnDelete); err != nil {
			return err
		}
	}
	for _, identity := range o.Identities() {
		if err := h.States.Unprotect(ctx, o.Ref, identity); err != nil {
			return err
		}
	}
	if err := h.recordUnfinishedRun(ctx, o, record); err != nil {
		return err
	}
	if err := object.IgnoreGone(h.Objects.RemoveFinalizer(ctx, o)); err != nil {
		return err
	}
	h.Log.Info("Finalized", "object", o.Ref.String(), "orphaned", left != nil)
	h.Collector.CollectFinalized(ctx, o.Ref)
	return nil
}

// recordUnfinishedRun records the current run, if there is one, as no workflow will report its end.
func (h *Handler) recordUnfinishedRun(ctx context.Context, o *object.Object, record contract.Record) error {
	if record.Current == nil || record.Current.Operation == contract.ReadState {
		return nil
	}
	return h.Reports.Recorder.Record(ctx, o.Ref, record.Current.LeftUnfinished(record.Site, time.Now()))
}

// leavesResources reports whether the stack's state may still contain resources once the object has gone.
func leavesResources(o *object.Object, record contract.Record) bool {
	deployed := record.Deployed != nil && record.Deployed.MayHaveState()
	emptied := record.Destroyed && record.Leftovers == ""
	return deployed && !emptied || record.FoundResources() && !o.Spec.Policy.Preview
}

// orUnsavedState returns left, unless that would not keep a state which the object's backend never took. It then
// returns an orphan that does.
func (h *Handler) orUnsavedState(
	ctx context.Context, o *object.Object, record contract.Record, left *contract.Orphan,
) (*contract.Orphan, error) {
	if left != nil && !left.NoDestroy || record.Deployed == nil {
		return left, nil
	}
	if unsaved, err := h.States.HasUnsaved(ctx, o.Ref, record.Identity()); err != nil || !unsaved {
		return left, err
	}
	return &contract.Orphan{
		Reason: contract.ReasonStateUnsaved,
		Message: "Its backend did not take the state of its last apply. " +
			"The next object of its namespace on that stack saves it, and `holdfast orphans state` prints it.",
		Deployment: record.Deployed.WithoutSnapshots(), Interrupted: record.Interrupted,
		NoDestroy: true, InFlight: left != nil && left.InFlight,
	}, nil
}
