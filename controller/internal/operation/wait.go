package operation

import (
	"fmt"
	"strings"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
)

// describeWait says what an operation that has not ended is doing or waiting for. first is the operation whose turn it is.
func describeWait(s, first standing, o *object.Object, state workflow.State) (reason, message string) {
	r := o.Record
	shown := func(status contract.Status) (string, string) {
		return string(status.Reason), conditions.Describe(status)
	}
	takenUp := s.takenUpBy(r)
	current := takenUp && r.Current != nil && r.Current.StackOperation != ""
	plan := r.OperationPlan()
	unapproved := plan != nil && plan.NeedsApproval && !plan.Approved

	switch {
	case s.asked.UID != first.asked.UID:
		return holdfastv1.OperationQueued, fmt.Sprintf("Waiting for the StackOperation %s to end.", first.asked.Name)
	case o.Unreadable:
		return string(contract.ReasonRecordUnreadable), fmt.Sprintf("The status of %s cannot be read.", o.Ref)
	case o.Spec.PartlyDecoded:
		return string(contract.ReasonSpecInvalid), fmt.Sprintf("Waiting until the spec of %s can be read. %s", o.Ref, o.Spec.Problem.Message)
	case state.Outage != nil:
		return shown(*workflow.Unavailable(state.Outage))
	case state.Trouble != nil:
		return shown(*state.Trouble)
	case current && r.AttemptInFlight() && r.Status.Phase == contract.PhaseRunning:
		if r.Current.Operation == contract.PlanOperation {
			return holdfastv1.OperationPlanning, conditions.Describe(r.Status)
		}
		return holdfastv1.OperationRunning, conditions.Describe(r.Status)
	case o.Spec.Policy.Suspend:
		return string(contract.ReasonSuspended), fmt.Sprintf("%s is suspended. The operation goes first when spec.suspend is cleared.", o.Ref)
	case takenUp && !current && unapproved && (o.Deleting() || r.Status.Reason == contract.ReasonAwaitingApproval):
		return holdfastv1.OperationAwaitingApproval, fmt.Sprintf(
			"The plan %s waits for approval: %s. `holdfast plan -n %s %s` shows it, and `holdfast approve` approves it.",
			plan.ID, plan.Changes, o.Ref.Namespace, strings.ToLower(o.Ref.Kind)+"/"+o.Ref.Name)
	case !current && r.Current != nil && (r.AttemptInFlight() || r.RunUnderWay()):
		return holdfastv1.OperationWaitingForRun, fmt.Sprintf("Waiting for the %s %s to end.", r.Current.Operation, r.Current.Name)
	case takenUp && r.Status.Phase != contract.PhaseRunning && r.Status.Phase != contract.PhaseReady && r.Status.Reason != "":
		return shown(r.Status)
	}
	return holdfastv1.OperationPending, fmt.Sprintf("Waiting for the workflow of %s to take it up.", o.Ref)
}
