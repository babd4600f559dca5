package report

import (
	"context"
	"errors"

	"go.temporal.io/sdk/activity"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/internal/contract"
)

// Guard answers a request that carries a record. The status is changed only by compare and swap, as either Temporal or
// the cluster may have been restored from a backup. So act is called, with the live object, only if the status has the
// version of the record that the workflow expects, or has this very record from an earlier attempt of the activity.
func (h *Handler) Guard(
	ctx context.Context, report contract.Report, act func(*object.Object) (contract.Reply, error),
) (contract.Reply, error) {
	// The runs have taken place, whatever becomes of the record.
	if err := h.Recorder.Record(ctx, report.Object, report.EndedRuns...); err != nil {
		return contract.Reply{}, err
	}
	var reply contract.Reply
	err := h.Objects.WithLive(ctx, report.Object, func(o *object.Object) (err error) {
		reply = contract.Reply{Stored: report.After}
		switch {
		case o.Unreadable:
			return errUnreadable
		case o.Stored == report.After || o.HasRecord(report.Record):
			reply, err = act(o)
			reply.Stored = o.Stored
		case statusIsAhead(o, report.After):
			if activity.IsActivity(ctx) {
				h.resync(o.Ref, activity.GetInfo(ctx).WorkflowExecution.RunID)
			}
			return ErrBehind
		default: // The status has gone back to an older record. The workflow gets that, and merges it with its own.
			if err = h.abandonStackOfBackup(ctx, o, report.Record); err == nil {
				reply = contract.Reply{Stored: o.Stored, Older: &o.Record, StateWentBack: h.States.MayHaveGoneBack(ctx, o.Ref, report.Record)}
				h.resync(o.Ref, "")
			}
		}
		if refused := refusal.InActivity(ctx, err); refused != nil {
			reply = contract.Reply{Stored: reply.Stored, Refusal: refused}
			err = nil
		}
		return err
	})
	if errors.Is(err, object.ErrGone) {
		return contract.Reply{Gone: true}, nil
	}
	return reply, err
}

// statusIsAhead reports whether the status has a record of this very object that is newer than the workflow expects.
func statusIsAhead(o *object.Object, expected contract.RecordVersion) bool {
	return o.Stored.UID == o.Ref.UID && (expected.UID != o.Ref.UID || o.Stored.Sequence > expected.Sequence)
}

// Confirm reports whether the live object asks for what the workflow decided on. desired is the digest of the desired
// state that the workflow went by. If the object asks for something else, the workflow is sent that.
func (h *Handler) Confirm(o *object.Object, generation int64, desired string, deleting bool) (bool, error) {
	if o.Generation() == generation && o.Deleting() == deleting {
		switch h.Observed.Of(o.Ref).Digest {
		case desired:
			return true, nil
		case "":
			return false, ErrUnobserved
		}
	}
	h.resync(o.Ref, "")
	return false, nil
}

// resync has the object's workflow sent its desired state again, or replaced if staleRunID names its execution.
func (h *Handler) resync(ref contract.ObjectRef, staleRunID string) {
	h.Workflows.Resync(ref, staleRunID)
	h.Queue.Add(ref.WithoutUID())
}

// abandonStackOfBackup is for a status that comes from a backup late, when its object has already deployed another stack.
// The workflow's record will replace that status, so the stack that the backup names needs an orphan record.
func (h *Handler) abandonStackOfBackup(ctx context.Context, o *object.Object, own contract.Record) error {
	backup := o.Record.Deployed
	if backup == nil || !backup.Unclaimed || own.Deployed == nil || !own.Deployed.Confirmed || backup.Identity.CouldBe(own.Deployed.Identity) {
		return nil
	}
	return h.Ownership.Abandon(ctx, o, contract.Orphan{
		Reason: contract.ReasonIdentityChanged, Message: "Its object was restored from a backup, and names another stack.",
		Deployment: *backup, Interrupted: o.Record.Interrupted,
	})
}
