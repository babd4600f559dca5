package operation

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// write stores an operation's standing. The annotation comes first, so that whoever sees the status can rely on both.
func (r *Reconciler) write(ctx context.Context, s standing, l line) error {
	if err := r.Queue.annotate(ctx, s); err != nil || s.resource.Ended() {
		return err
	}
	before, status := s.resource.DeepCopy(), &s.resource.Status
	condition := metav1.Condition{Type: holdfastv1.SucceededCondition, Status: metav1.ConditionUnknown, ObservedGeneration: before.Generation}
	status.StackUID = s.stackUID
	if s.end != nil {
		condition.Status, condition.Reason, condition.Message = s.end.status(), s.end.reason, strings.TrimSpace(s.end.Message)
		if s.end.PlanRun != "" || s.end.Run != "" {
			showReport(status, s.end.OperationReport)
		}
	} else {
		condition.Reason, condition.Message = describeWait(s, l.open()[0], l.object, r.Workflow(l.object.Ref))
		if s.takenUpBy(l.object.Record) {
			showReport(status, l.object.Record.Operation.Report())
		}
	}
	condition.Message = contract.Clip(condition.Message, contract.MaxMessage)
	// A new reason is a new wait, so the condition is removed to restart its transition time.
	last := before.Succeeded() // The CRD's default has no generation.
	isNews := last == nil || last.Reason != condition.Reason || last.ObservedGeneration != condition.ObservedGeneration
	if isNews {
		meta.RemoveStatusCondition(&status.Conditions, condition.Type)
	}
	meta.SetStatusCondition(&status.Conditions, condition)
	if equality.Semantic.DeepEqual(before.Status, *status) {
		return nil
	}
	if err := r.Queue.Cluster.Status().Update(ctx, s.resource); err != nil {
		return fmt.Errorf("writing the status of the StackOperation %s: %w", s.asked.Name, err)
	}
	if isNews && condition.Reason != holdfastv1.OperationPending {
		r.Events.EmitForOperation(s.resource, contract.Event{
			Warning: condition.Status == metav1.ConditionFalse, Reason: contract.Reason(condition.Reason), Message: condition.Message,
		})
	}
	return nil
}

func showReport(status *holdfastv1.StackOperationStatus, report contract.OperationReport) {
	status.PlanID, status.PlanRun, status.Run, status.StateBackup = report.PlanID, report.PlanRun, report.Run, report.StateBackup
}
