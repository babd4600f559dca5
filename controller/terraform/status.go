package terraform

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

// The conditions of tofu-controller's steps.
const (
	planCondition   = "Plan"
	applyCondition  = "Apply"
	outputCondition = "Output"
	healthCondition = "HealthCheck"
	lockCondition   = "StateLocked"
)

func (a adapter) set(name string, status metav1.ConditionStatus, reason, message string, generation int64) {
	meta.SetStatusCondition(a.Conditions(), metav1.Condition{
		Type: name, Status: status, Reason: reason, Message: message, ObservedGeneration: generation,
	})
}

func (a adapter) ShowRecord(record contract.Record) {
	status := &a.object.Status
	status.LastHandledReconcileAt = record.Request.Flux
	status.ReconciliationFailures = 0
	if record.Setback != nil {
		status.ReconciliationFailures = int64(record.Setback.Failures)
	}
	switch {
	case record.Current != nil && record.Current.StackOperation == "":
		status.LastAttemptedRevision = record.Current.Revision
	case record.Fetched != nil:
		status.LastAttemptedRevision = record.Fetched.Change.Revision
	}
	if record.Reconciled != nil {
		status.LastSuccessfulReconcileAt = kind.Time(record.Reconciled.RanAt)
	}
	drift := meta.FindStatusCondition(status.Conditions, holdfastv1.DriftedCondition)
	if drift != nil && drift.Status == metav1.ConditionTrue {
		status.LastDriftDetectedAt = new(drift.LastTransitionTime)
	}

	status.CLI = record.Tool
	a.showPlans(record)
	a.showApply(record)
	a.showChecks(record)
	a.showLock(record)
}

// showPlans adds to status.plan, in which the controller has described the plan that there is to read.
func (a adapter) showPlans(record contract.Record) {
	status := &a.object.Status
	plan := ptr.Deref(status.Plan, holdfastv1.Plan{})
	if applied := record.Applied; applied != nil {
		plan.LastApplied = applied.ID
		status.LastAppliedRevision = applied.Revision
		if applied.Refresh {
			status.LastAppliedByDriftDetectionAt = kind.Time(applied.At)
		}
	}

	if last := record.LastPlan; last != nil {
		status.LastPlannedRevision, status.LastPlannedGeneration, status.LastPlanAt = last.Revision, last.Generation, kind.Time(last.At)
		plan.IsDestroyPlan = a.object.Spec.Destroy
		plan.IsDriftDetectionPlan = last.Refresh
		if last.Changes == (contract.Counts{}) {
			a.set(planCondition, metav1.ConditionFalse, plannedNoChanges, "The plan has no changes.", last.Generation)
		} else {
			message := fmt.Sprintf("Plan generated: %s.", last.Changes)
			a.set(planCondition, metav1.ConditionTrue, conditions.TerraformPlannedWithChanges, message, last.Generation)
			if a.mode() == tofuopts.PlanOnly && plan.Preview {
				plan.Pending = plan.ID
			}
		}
	}
	if s := record.Setback; s != nil && s.Detail == tofuopts.WebhookFailed {
		a.set(planCondition, metav1.ConditionFalse, s.Detail, s.Message, record.Generation)
	}
	status.Plan = &plan
	if plan == (holdfastv1.Plan{}) {
		status.Plan = nil
	}
}

func (a adapter) showApply(record contract.Record) {
	switch current, setback := record.Current, record.Setback; {
	case record.AttemptInFlight() && (current.Operation == contract.Apply || current.Operation == contract.Destroy):
		a.set(applyCondition, metav1.ConditionUnknown, conditions.Progressing, "Applying.", record.Generation)
	case setback != nil && setback.Detail == tofuopts.ApplyFailed:
		a.set(applyCondition, metav1.ConditionFalse, "TerraformAppliedFail", setback.Message, record.Generation)
	case record.Applied != nil || record.Destroyed:
		a.set(applyCondition, metav1.ConditionTrue, appliedSucceed, "Applied successfully.", record.Generation)
	default:
		meta.RemoveStatusCondition(a.Conditions(), applyCondition)
	}
}

func (a adapter) showChecks(record contract.Record) {
	switch status := a.object.Status; {
	case len(status.AvailableOutputs) == 0:
		meta.RemoveStatusCondition(a.Conditions(), outputCondition)
	case status.OutputsSecret != "":
		message := "The outputs are in the Secret " + status.OutputsSecret + "."
		a.set(outputCondition, metav1.ConditionTrue, conditions.TerraformOutputsWritten, message, record.Generation)
	default:
		a.set(outputCondition, metav1.ConditionTrue, "TerraformOutputsAvailable", "status.availableOutputs names the outputs.", record.Generation)
	}

	switch health := record.Health; {
	case health == nil:
		meta.RemoveStatusCondition(a.Conditions(), healthCondition)
	case health.Failure != "":
		a.set(healthCondition, metav1.ConditionFalse, conditions.TerraformHealthChecksFailed, health.Failure, record.Generation)
	default:
		a.set(healthCondition, metav1.ConditionTrue, "HealthChecksSucceed", "All health checks pass.", record.Generation)
	}
}

func (a adapter) showLock(record contract.Record) {
	var pending string
	meta.RemoveStatusCondition(a.Conditions(), lockCondition)
	if s := record.Hindrance(); s != nil && s.Reason == contract.ReasonLocked {
		pending = strings.Join(s.Locks, ",")
		meta.SetStatusCondition(a.Conditions(), metav1.Condition{
			Type: lockCondition, Status: metav1.ConditionTrue, Reason: conditions.TerraformLockHeld, Message: s.Message,
			ObservedGeneration: record.Generation, LastTransitionTime: ptr.Deref(kind.Time(record.Status.Since), metav1.Time{}),
		})
	}
	if lock := &a.object.Status.Lock; lock.Pending != pending {
		lock.LastApplied = cmp.Or(lock.Pending, lock.LastApplied)
		lock.Pending = pending
	}
}

func (a adapter) ShowOutputs(outputs snapshot.Outputs) {
	a.object.Status.AvailableOutputs = slices.Sorted(maps.Keys(outputs))
}

func (a adapter) ShowInventory(inventory snapshot.Inventory) {
	var entries []terraformv1.InventoryEntry
	for _, resource := range inventory {
		entries = append(entries, terraformv1.InventoryEntry(resource))
	}
	a.object.Status.Inventory = nil
	if entries != nil {
		a.object.Status.Inventory = &terraformv1.Inventory{Entries: entries}
	}
}
