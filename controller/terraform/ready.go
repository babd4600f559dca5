package terraform

import (
	"cmp"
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
)

// The reasons of tofu-controller that are used more than once.
const (
	progressing        = "Progressing"
	plannedWithChanges = "TerraformPlannedWithChanges"
	plannedNoChanges   = "TerraformPlannedNoChanges"
	appliedSucceed     = "TerraformAppliedSucceed"
	outputsWritten     = "TerraformOutputsWritten"
	healthChecksFailed = "HealthChecksFailed"
	lockHeld           = "LockHeld"
	noDrift            = "NoDrift"
)

var reasons = map[contract.Reason]string{
	contract.ReasonSourceUnavailable: "ArtifactFailed",
	contract.ReasonPrerequisite:      "DependencyNotReady",
	contract.ReasonPrerequisiteCycle: "DependencyNotReady",
	contract.ReasonDependents:        "DeletionBlockedByDependantsReason",
	contract.ReasonLocked:            lockHeld,
	contract.ReasonUnhealthy:         healthChecksFailed,
	contract.ReasonOutputsNotWritten: "OutputsWritingFailed",
	contract.ReasonOutputsWritten:    outputsWritten,
	contract.ReasonDriftUnknown:      "DriftDetectionFailed",
	contract.ReasonAwaitingApproval:  plannedWithChanges,
}

// word is tofu-controller's reason for a cause, wherever it had one.
func word(reason contract.Reason, detail string) string {
	return cmp.Or(detail, reasons[reason], string(reason))
}

func (a adapter) ShowStatus(status contract.Status, generation int64) {
	a.object.Status.ObservedGeneration = generation
	words := conditions.Reasons{Ready: word(status.Reason, status.Detail), Detail: string(status.Reason)}
	switch {
	case status.Phase == contract.PhaseReady:
		a.showSettled(status, generation)
		return
	case status.Phase == contract.PhaseRunning:
		words = conditions.Reasons{Ready: progressing, Detail: progressing, Undecided: true}
	case status.Phase == contract.PhaseStalled && status.Reason != contract.ReasonRetryLimit:
		words.Detail = words.Ready
	case status.Reason == contract.ReasonAwaitingApproval && a.object.Status.Plan != nil:
		words.Undecided = true
		status.Message = fmt.Sprintf("Plan generated: set approvePlan: %q to approve it. %s", a.object.Status.Plan.Pending, status.Message)
	}
	conditions.Set(a.Conditions(), status, generation, words)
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
		ready, reason, message = metav1.ConditionUnknown, plannedWithChanges, plan.Message+" Nothing is applied under planOnly"
	case drift != nil && drift.Status == metav1.ConditionUnknown:
		ready, reason, message = metav1.ConditionFalse, reasons[contract.ReasonDriftUnknown], strings.TrimSuffix(drift.Message, ".")
	case a.mode() == tofuopts.DriftOnly,
		drift != nil && drift.Status == metav1.ConditionFalse && !correction && (own.LastPlanAt == nil || own.LastPlanAt.Before(&drift.LastTransitionTime)):
		reason, message = noDrift, "No drift"
	case !changes:
		reason, message = plannedNoChanges, "The plan has no changes"
	case own.OutputsSecret != "":
		reason, message = outputsWritten, "Applied, and the outputs are written"
	}
	if status.Reason == contract.ReasonSuspended {
		message = "Suspended. " + message
	}

	meta.RemoveStatusCondition(&own.Conditions, fluxmeta.ReconcilingCondition)
	meta.RemoveStatusCondition(&own.Conditions, fluxmeta.StalledCondition)
	a.set(fluxmeta.ReadyCondition, ready, reason, message+": "+own.LastAttemptedRevision, generation)
}

func eventReasons(event contract.Event) []string {
	reason := word(event.Reason, event.Detail)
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
