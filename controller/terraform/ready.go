package terraform

import (
	"fmt"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/kinds"
)

// The reasons of tofu-controller that are used more than once, beside those in package conditions.
const (
	plannedNoChanges = "TerraformPlannedNoChanges"
	appliedSucceed   = "TerraformAppliedSucceed"
)

func (a adapter) ShowStatus(status contract.Status, generation int64) {
	a.object.Status.ObservedGeneration = generation
	if status.Phase == contract.PhaseReady {
		a.showIdle(status, generation)
		return
	}
	reasons := kinds.Terraform.Reasons(status)
	awaitsApproval := status.Phase == contract.PhaseWaiting && status.Reason == contract.ReasonAwaitingApproval
	if plan := a.object.Status.Plan; awaitsApproval && plan != nil {
		reasons.Undecided = true
		status.Message = fmt.Sprintf("Plan generated: set approvePlan: %q to approve it. %s", plan.Pending, status.Message)
	}
	conditions.Set(a.Conditions(), status, generation, reasons)
}

// showIdle sets the conditions of an object with nothing left to do, from how its last plan or drift check ended.
// In a mode that applies nothing, pending changes keep the object from being Ready.
func (a adapter) showIdle(status contract.Status, generation int64) {
	own := &a.object.Status
	plan := ptr.Deref(meta.FindStatusCondition(own.Conditions, planCondition), metav1.Condition{})
	drift := ptr.Deref(meta.FindStatusCondition(own.Conditions, holdfastv1.DriftedCondition), metav1.Condition{})
	hasChanges := plan.Status == metav1.ConditionTrue
	correctedDrift := own.Plan != nil && own.Plan.IsDriftDetectionPlan
	checkedSincePlan := own.LastPlanAt == nil || own.LastPlanAt.Before(&drift.LastTransitionTime)

	ready, reason, message := metav1.ConditionTrue, appliedSucceed, "Applied successfully"
	switch {
	case a.mode() == tofuopts.DriftOnly && hasChanges:
		ready, reason = metav1.ConditionFalse, string(contract.ReasonDrifted)
		message = plan.Message + " Nothing is applied under approvePlan: disable"
	case a.mode() == tofuopts.PlanOnly && hasChanges:
		ready, reason = metav1.ConditionUnknown, conditions.TerraformPlannedWithChanges
		message = plan.Message + " Nothing is applied under planOnly"
	case drift.Status == metav1.ConditionUnknown:
		ready, reason = metav1.ConditionFalse, conditions.TerraformReason(contract.ReasonDriftUnknown, "")
		message = strings.TrimSuffix(drift.Message, ".")
	case a.mode() == tofuopts.DriftOnly, drift.Status == metav1.ConditionFalse && checkedSincePlan && !correctedDrift:
		reason, message = "NoDrift", "No drift"
	case !hasChanges:
		reason, message = plannedNoChanges, "The plan has no changes"
	case own.OutputsSecret != "":
		reason, message = conditions.TerraformOutputsWritten, "Applied, and the outputs are written"
	}
	if status.Reason == contract.ReasonSuspended {
		message = "Suspended. " + message
	}

	meta.RemoveStatusCondition(&own.Conditions, fluxmeta.ReconcilingCondition)
	meta.RemoveStatusCondition(&own.Conditions, fluxmeta.StalledCondition)
	a.set(fluxmeta.ReadyCondition, ready, reason, message+": "+own.LastAttemptedRevision, generation)
}
