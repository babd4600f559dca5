package status

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
)

// This file sets the conditions that all kinds have beside Ready, Reconciling and Stalled, which each kind sets in its
// own words.

// setSharedConditions sets the conditions that follow from a restore, a drift check and the health checks.
func setSharedConditions(all *[]metav1.Condition, record contract.Record) {
	set := func(name string, value metav1.ConditionStatus, reason contract.Reason, message string) {
		meta.SetStatusCondition(all, metav1.Condition{
			Type: name, Status: value, Reason: string(reason), Message: message, ObservedGeneration: record.Generation,
		})
	}
	if record.StateIsBehind() {
		set(holdfastv1.StateBehindCondition, metav1.ConditionTrue, contract.ReasonRestored,
			"The state was restored from an older copy, and lacks what was created after that. A plan that creates something waits for approval.")
	} else {
		meta.RemoveStatusCondition(all, holdfastv1.StateBehindCondition)
	}
	switch drift := record.Drift; {
	case drift == nil:
		meta.RemoveStatusCondition(all, holdfastv1.DriftedCondition)
	case drift.Error != "":
		set(holdfastv1.DriftedCondition, metav1.ConditionUnknown, contract.ReasonDriftUnknown, drift.Error)
	case drift.Count > 0:
		set(holdfastv1.DriftedCondition, metav1.ConditionTrue, contract.ReasonDrifted, strings.TrimSpace(drift.String()+" "+drift.Unchecked))
	case drift.Unchecked != "":
		set(holdfastv1.DriftedCondition, metav1.ConditionFalse, "NoDrift", "What could be read matches the state. "+drift.Unchecked)
	default:
		set(holdfastv1.DriftedCondition, metav1.ConditionFalse, "NoDrift", "The cloud matches the state.")
	}
	switch health := record.Health; {
	case health == nil:
		meta.RemoveStatusCondition(all, holdfastv1.HealthyCondition)
	case health.Failure != "":
		set(holdfastv1.HealthyCondition, metav1.ConditionFalse, contract.ReasonUnhealthy, health.Failure)
	default:
		set(holdfastv1.HealthyCondition, metav1.ConditionTrue, "HealthChecksPassed", "All health checks pass.")
	}
}

// setRetention sets DestroyNeedsSource, which says beforehand what a destroy would lack. If that cannot be
// told just now, the condition stays as it is, because no write of a status should wait for it.
func (w *Writer) setRetention(ctx context.Context, o *object.Object, record contract.Record) {
	toDestroy := record.Deployed
	if !o.Spec.Policy.DestroyOnDelete || record.Destroyed {
		toDestroy = nil
	}
	shortfall, err := w.Retention.Shortfall(ctx, o.Ref, toDestroy)
	switch {
	case err != nil:
		w.Log.Error(err, "Cannot tell how much of the source is retained", "object", o.Ref.String())
	case shortfall == nil:
		meta.RemoveStatusCondition(o.Adapter.Conditions(), holdfastv1.DestroyNeedsSourceCondition)
	default:
		remedy := fmt.Sprintf("To retain it all, %s.", shortfall.Remedy)
		if o.Deleting() {
			remedy = fmt.Sprintf("To destroy with the source's present revision instead, name that in the annotation %s.",
				holdfastv1.DestroyRevisionAnnotation)
		}
		meta.SetStatusCondition(o.Adapter.Conditions(), metav1.Condition{
			Type: holdfastv1.DestroyNeedsSourceCondition, Status: metav1.ConditionTrue, Reason: shortfall.Reason,
			Message: shortfall.Describe(record.Deployed.Change.Revision) + " " + remedy,
		})
	}
}
