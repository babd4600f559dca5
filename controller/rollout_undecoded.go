package controller

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
)

// undecodedRun says what keeps a run from being read whole. Its status counts, as that holds the frozen strategy.
func undecodedRun(run *holdfastv1.StackRollout) string {
	return cmp.Or(run.Undecoded.Spec, run.Undecoded.Status)
}

// showUndecoded names the fault in the conditions. It patches, as an update would store the status without the value.
func (r *rollouts) showUndecoded(ctx context.Context, name contract.ObjectRef, run *holdfastv1.StackRollout) error {
	r.told.Store(name, nil) // Once the run is mended, its workflow must look again.
	before := run.DeepCopy()
	rollout.ShowConditions(run, &contract.Status{Reason: contract.ReasonSpecInvalid, Message: undecodedRun(run), Next: "Goes on once that is fixed."})
	if equality.Semantic.DeepEqual(before.Status, run.Status) {
		return nil
	}
	if err := r.c.cluster.Status().Patch(ctx, run, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); !apierrors.IsConflict(err) {
		return client.IgnoreNotFound(err)
	}
	return nil // The newer version has an event of its own.
}
