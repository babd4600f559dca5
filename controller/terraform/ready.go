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
		a.showSettled(status, generation)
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

// showSettled says how a pass with nothing left to do has ended. Where nothing may be
// applied, that is not Ready if there are changes.
func (a adapter) showSettled(status contract.Status, generation int64) {
	own := &a.object.Status
	plan := ptr.Deref(meta.FindStatusCondition(own.Conditions, planCondition), metav1.Condition{})
	drift := meta.FindStatusCondition(own.Conditions, holdfastv1.DriftedCondition)
	correction := own.Plan != nil && own.Plan.IsDriftDetectionPlan

	ready, reason, message := metav1.ConditionTrue, appliedSucceed, "Applied successfully"
	switch changes := plan.Status == metav1.ConditionTrue; {
	case a.mode() == tofuopts.DriftOnly && changes:
		ready, reason, message = metav1.ConditionFalse, string(contract.ReasonDrifted), plan.Message+" Nothing is applied under approvePlan: disable"
	case a.mode() == tofuopts.PlanOnly && changes:
		ready, reason, message = metav1.ConditionUnknown, conditions.TerraformPlannedWithChanges, plan.Message+" Nothing is applied under planOnly"
	case drift != nil && drift.Status == metav1.ConditionUnknown:
		ready, reason, message = metav1.ConditionFalse, conditions.TerraformReason(contract.ReasonDriftUnknown, ""), strings.TrimSuffix(drift.Message, ".")
	case a.mode() == tofuopts.DriftOnly,
		drift != nil && drift.Status == metav1.ConditionFalse && !correction && (own.LastPlanAt == nil || own.LastPlanAt.Before(&drift.LastTransitionTime)):
		reason, message = "NoDrift", "No drift"
	case !changes:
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

func eventReasons(event contract.Event) []string {
	reason := conditions.TerraformReason(event.Reason, event.Detail)
	switch {
	case event.Reason == contract.ReasonRunSucceeded && event.Operation == contract.Destroy:
		return nil // The next event says so.
	case event.Reason == contract.ReasonDestroyed:
		reason = "TerraformDestroySucceed"
	case event.Reason == contract.ReasonRunSucceeded && event.Operation == contract.Apply:
		reason = appliedSucceed
	case event.Reason == contract.ReasonRunSucceeded, event.Reason == contract.ReasonAwaitingApproval && !event.Warning:
		reason = "TerraformPlanSucceed"
	case event.Operation == contract.Destroy && event.Detail == tofuopts.ApplyFailed:
		reason = "TFExecDestroyFailed"
	}
	if event.Warning && (event.Detail != "" || event.Operation != "") {
		return []string{reason, "ReconciliationFailed"}
	}
	return []string{reason}
}
