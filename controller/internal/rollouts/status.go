package rollouts

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
)

// StatusWriter is the one place that writes a StackRollout's status.
type StatusWriter struct {
	Cluster client.Client
	Events  events.Emitter
}

// undecoded says what keeps a rollout from being read whole. The status counts too, as it has the rollout's copy of its
// strategy.
func undecoded(sr *holdfastv1.StackRollout) string {
	return cmp.Or(sr.Undecoded.Spec, sr.Undecoded.Status)
}

// withLive calls act with the rollout as the cluster has it now, and again after a conflict. If act changes the status,
// that is written, and act's events are emitted. It returns object.ErrGone for a rollout that cannot be acted on.
func (w *StatusWriter) withLive(
	ctx context.Context, ref contract.ObjectRef, act func(*holdfastv1.StackRollout) ([]contract.Event, error),
) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		sr := &holdfastv1.StackRollout{}
		if err := w.Cluster.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, sr); err != nil {
			return err
		}
		if sr.DeletionTimestamp != nil || ref.UID != "" && ref.UID != string(sr.UID) || undecoded(sr) != "" {
			return object.ErrGone
		}
		before := sr.Status.DeepCopy()
		happened, err := act(sr)
		rollout.ShowConditions(sr, nil)
		if err != nil || equality.Semantic.DeepEqual(before, &sr.Status) {
			return err
		}
		if err := w.Cluster.Status().Update(ctx, sr); err != nil {
			return err
		}
		for _, e := range happened {
			w.Events.EmitForRollout(sr, e)
		}
		return nil
	})
}

// show sets the conditions. trouble, if set, is why the workflow is not making progress.
func (w *StatusWriter) show(ctx context.Context, sr *holdfastv1.StackRollout, trouble *contract.Status) error {
	before := sr.Status.DeepCopy()
	rollout.ShowConditions(sr, trouble)
	if equality.Semantic.DeepEqual(before, &sr.Status) {
		return nil
	}
	err := w.Cluster.Status().Update(ctx, sr)
	if refused := refusal.Of(err); refused != nil {
		w.Events.EmitForRollout(sr, events.Warning(refused.Reason, "%s", refused.Message))
	}
	return ignoreChanged(err)
}

// showUndecoded names the fault in the conditions. It patches, as an update would store the status without the value
// that was not decoded.
func (w *StatusWriter) showUndecoded(ctx context.Context, sr *holdfastv1.StackRollout) error {
	before := sr.DeepCopy()
	rollout.ShowConditions(sr, &contract.Status{
		Reason: contract.ReasonSpecInvalid, Message: undecoded(sr), Next: "Goes on once that is fixed.",
	})
	if equality.Semantic.DeepEqual(before.Status, sr.Status) {
		return nil
	}
	return ignoreChanged(w.Cluster.Status().Patch(ctx, sr, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

// ignoreChanged drops the error of a write to a rollout that has since changed or gone. That change causes a reconcile
// of its own.
func ignoreChanged(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
