package workflows

import (
	"fmt"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/backoff"
)

// concludeOperationAttempt ends an attempt of the active operation, once its effect on the state is on record.
func (m *memory) concludeOperationAttempt(result contract.Result, now time.Time) {
	op, planning := m.Record.Operation, m.Record.Current.Operation == contract.PlanOperation
	switch {
	case result.Outcome == contract.Interrupted, result.Outcome == contract.Blocked:
		m.concludeOperationSetback(result, now)
	case planning && result.Outcome == contract.Succeeded:
		m.concludeOperationPlan(result, now)
	case planning && result.Outcome == contract.Failed && m.canPlanDeployedInstead(result):
		m.endRun(result, now)
		failure := contract.Clip(result.Message, contract.MaxRunMessage)
		m.amendOperation(func(o *contract.ActiveOperation) { o.SpecFailure, o.Setback = failure, nil })
		m.warn(result.Reason, "The StackOperation %s goes on with what was deployed, as the present spec cannot be planned. %s", op.Name, failure)
	case planning && result.Outcome == contract.Failed && op.SpecFailure != "":
		result.Message = fmt.Sprintf("With the present spec: %s With what was deployed: %s", op.SpecFailure, result.Message)
		m.endOperation(result, now)
	default:
		m.endOperation(result, now)
	}
}

// canPlanDeployedInstead reports whether a plan may have failed because of a change that has yet to be deployed, and that
// the operation can do without.
func (m *memory) canPlanDeployedInstead(failure contract.Result) bool {
	op := m.Record.Operation
	return failure.Reason != contract.ReasonOperationRefused && op.Action != contract.ActionTargets && op.SpecFailure == "" &&
		m.hasDeployedFiles() && !m.Record.Deployed.Change.Equivalent(op.Target.Change)
}

func (m *memory) concludeOperationPlan(result contract.Result, now time.Time) {
	op := *m.Record.Operation
	plan := m.newPlan(*result.Planned, op.Target)
	plan.NeedsApproval = m.operationNeedsApproval(plan.Planned)
	isNew := follow(&plan, op.Plan, op.Setback, result.Message)
	plan.StateBackup = result.Planned.StateBackup
	op.Plan, op.Setback = &plan, nil
	m.Record.Operation = &op
	m.endRun(result, now)
	m.markStored(plan.Snapshots()...)
	if isNew && plan.NeedsApproval {
		m.inform(contract.ReasonAwaitingApproval, "%s", m.operationAwaitingMessage(""))
	}
}

// concludeOperationSetback decides whether an attempt that was interrupted or blocked is followed by another.
func (m *memory) concludeOperationSetback(result contract.Result, now time.Time) {
	m.recordOperationSetback(result, now)
	op, carryingOut := m.Record.Operation, m.Record.Current.Operation == contract.Operate
	fail := func(reason contract.Reason, message string) {
		result.Outcome, result.Reason, result.Message = contract.Failed, reason, message
		m.endOperation(result, now)
	}
	switch {
	case result.Reason == contract.ReasonInterruptedCreates:
		fail(contract.ReasonOperationRefused, m.settleFirst())
	case result.Outcome == contract.Interrupted && op.Setback.Repeats >= stallAfterInterruptions:
		fail(contract.ReasonInterrupted, fmt.Sprintf("It was interrupted %d times in a row. %s", op.Setback.Repeats, result.Message))
	case result.Outcome == contract.Interrupted && carryingOut && result.ReachedResources && !op.Action.StateOnly():
		fail(contract.ReasonInterrupted, result.Message)
	case !needsNewPlan(result.Reason) || !carryingOut:
		m.endAttempt(result.Outcome)
	case op.Doubt != "" || !result.ReachedNoResource:
		fail(result.Reason, result.Message)
	case !op.Plan.Approved && op.Replans+1 >= stallAfter:
		fail(result.Reason, fmt.Sprintf("Its plan has changed %d times in a row. %s", stallAfter, result.Message))
	default:
		replans := op.Replans + 1
		if op.Plan.Approved {
			replans = 0
		}
		result.Outcome = contract.Failed
		m.endRun(result, now)
		m.amendOperation(func(o *contract.ActiveOperation) { o.Plan, o.Run, o.Replans = nil, "", replans })
	}
}

// recordOperationSetback records when to try again, and whether the attempt may have done some of the work.
func (m *memory) recordOperationSetback(result contract.Result, now time.Time) {
	op, operation := *m.Record.Operation, m.Record.Current.Operation
	s := contract.Setback{
		Operation: operation, At: now, Repeats: 1,
		Outcome: result.Outcome, Reason: result.Reason, Detail: result.Detail, Message: result.Message, Locks: result.Locks,
	}
	if last := op.Setback; last == nil || last.Reason != s.Reason {
		m.emit(eventOf(result, operation, result.Outcome == contract.Blocked))
	} else {
		s.Repeats = last.Repeats + 1
	}
	s.RetryAt = now.Add(backoff.Delay(firstResume, maxLockRecheck, s.Repeats, fmt.Sprint(op.UID, m.Record.Sequence)))
	op.Setback = &s

	// These come from an engine, which RunRequest.NotAfter lets start only if the earlier attempt reached no resource.
	engineRan := result.Reason == contract.ReasonLocked || result.Reason == contract.ReasonInterruptedCreates || needsNewPlan(result.Reason)
	if engineRan && !op.Action.StateOnly() {
		op.Doubt = ""
	}
	m.Record.Operation = &op
	if result.Outcome == contract.Interrupted && !result.ReachedNoResource {
		m.doubtOperation()
	}
}

// doubtOperation records that the attempt in flight was lost, if it was carrying out an operation.
func (m *memory) doubtOperation() {
	if current := m.Record.Current; current.Operation == contract.Operate {
		m.amendOperation(func(o *contract.ActiveOperation) { o.Doubt = current.Ticket })
	}
}
