package workflows

import (
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// A StackOperation is planned, approved and carried out as the stack's own change is, but keeps its plan and its setback
// in Record.Operation, so that neither is mistaken for the stack's. This file takes one up and ends it. The steps between
// are in decide_operation.go, operation_run.go and operation_conclude.go.

const (
	// maxEndedOperations is how many operations the record keeps from acting again, after their objects are deleted.
	maxEndedOperations = 32
	// maxOperationReports is how many of those keep their message, until the controller has copied it.
	maxOperationReports = 3
	maxOperationMessage = 4096
	maxOperationSummary = 200
)

// applyOperations brings the active operation in line with the controller's queue.
func (m *memory) applyOperations(now time.Time) {
	m.reviewDestroyHold()
	queue := m.Desired.Operations
	for _, key := range queue.Barred {
		m.rememberOperation(contract.EndedOperation{OperationKey: key})
	}
	if m.Record.Operation != nil {
		m.reviewOperation(now)
	}
	if next := queue.Next; m.Record.Operation == nil && next != nil && m.Record.EndOf(next.Key()) == nil {
		m.Record.Operation = &contract.ActiveOperation{
			OperationKey: next.Key(), UID: next.UID, Action: next.Action, Since: now, Summary: contract.Clip(next.String(), maxOperationSummary),
		}
	}
	if m.Record.Operation == nil {
		return
	}
	if refusal := m.operationRefusal(now); refusal != "" {
		m.refuseOperation(refusal, now)
	}
}

// reviewOperation withdraws the active operation if it is no longer asked for, and else keeps its plan true.
func (m *memory) reviewOperation(now time.Time) {
	op, next := *m.Record.Operation, m.Desired.Operations.Next
	switch {
	case m.Record.EndOf(op.OperationKey) != nil, op.Doubt == "" && !m.operationAsked():
		// It has done nothing, so it is not remembered, and may be created again.
		if m.operationIsCurrent() {
			m.giveUpRun(contract.Cancelled, "Its StackOperation was deleted.", now)
		}
		m.Record.Operation = nil
	case next == nil || next.Key() != op.OperationKey:
		m.refuseOperation("Its StackOperation was deleted.", now)
	case op.Plan == nil:
	case !m.anyLost(op.Plan.Snapshots()...):
		m.amendOperationPlan(func(p *contract.PendingPlan) { p.NeedsApproval = m.operationNeedsApproval(p.Planned) })
		m.amendOperation(func(o *contract.ActiveOperation) { o.UID = next.UID })
	case op.Doubt != "":
		m.refuseOperation("Its plan is lost.", now)
	default:
		m.amendOperation(func(o *contract.ActiveOperation) { o.Plan, o.Run = nil, "" })
	}
}

// operationAsked reports whether the very StackOperation that is active still exists, and is the one to do.
func (m *memory) operationAsked() bool {
	op, next := m.Record.Operation, m.Desired.Operations.Next
	return op != nil && next != nil && next.UID == op.UID
}

// operationIsCurrent reports whether the current run plans or carries out the active operation.
func (m *memory) operationIsCurrent() bool {
	return m.Record.Current != nil && m.Record.Current.StackOperation != ""
}

// operationRefusal says why the object, as it is now, rules the active operation out. It is empty if it does not.
func (m *memory) operationRefusal(now time.Time) string {
	switch d, op := m.Desired, m.Record.Operation; {
	case op.Doubt != "" && op.Plan.NeedsApproval && !op.Plan.Approved:
		return "Its plan has come to need an approval."
	case d.Policy.Preview:
		return "The object only previews, so nothing may change its stack."
	case d.Deletion == nil:
	case !d.Policy.DestroyOnDelete:
		return "The object is being deleted, and leaves its stack as it is."
	case !op.Action.StateOnly():
		return "The object is being deleted, so only its state can be edited."
	case m.pastDeadline(now):
		return "The object is being deleted, and its finalizeTimeout has passed."
	}
	return ""
}

func (m *memory) pastDeadline(now time.Time) bool {
	d := m.Desired.Deletion
	return d != nil && !d.Deadline.IsZero() && !now.Before(d.Deadline)
}

func (m *memory) amendOperation(change func(*contract.ActiveOperation)) {
	op := *m.Record.Operation
	change(&op)
	m.Record.Operation = &op
}

func (m *memory) amendOperationPlan(change func(*contract.PendingPlan)) {
	plan := *m.Record.Operation.Plan
	change(&plan)
	m.amendOperation(func(o *contract.ActiveOperation) { o.Plan = &plan })
}

// refuseOperation ends the active operation between two attempts.
func (m *memory) refuseOperation(why string, now time.Time) {
	m.endOperation(contract.Result{
		Outcome: contract.Failed, Reason: contract.ReasonOperationRefused, Message: why, ReachedNoResource: true, Site: m.Record.Site,
	}, now)
}

// cancelOperation ends an active operation that has no run.
func (m *memory) cancelOperation(now time.Time) {
	m.endOperation(contract.Result{
		Outcome: contract.Cancelled, Reason: contract.ReasonCancelled, Message: "It was cancelled.", ReachedNoResource: true,
	}, now)
}

// endOperation ends the active operation, and its run if it has one, with a result that has succeeded, failed or been
// cancelled.
func (m *memory) endOperation(result contract.Result, now time.Time) {
	op := *m.Record.Operation
	carryingOut := m.operationIsCurrent() && m.Record.Current.Operation == contract.Operate
	succeeded := result.Outcome == contract.Succeeded
	mayHaveActed := succeeded || op.Doubt != "" || carryingOut && !result.ReachedNoResource
	if op.Doubt != "" && result.Outcome == contract.Failed && result.ReachedNoResource {
		result.Reason, result.Message = contract.ReasonInterrupted, "An attempt was interrupted. Then: "+result.Message
	}
	if !succeeded && mayHaveActed {
		result.Message = contract.Clip(result.Message, maxOperationMessage/2) + " " + unfinishedWork(op.Action)
	}
	report := op.Report()
	if m.operationIsCurrent() {
		if op.Plan == nil {
			report.PlanRun = m.Record.Current.Name // Its log says why there is no plan.
		}
		m.endRun(result, now)
	}
	if mayHaveActed {
		m.recordOperationEffect(result, now)
	}
	m.recordCautions(result.Outcome, mayHaveActed)
	// After the deadline, no operation that is queued gets its turn.
	forgetFailed := op.Action == contract.ActionForget || m.pastDeadline(now) && m.forgetMayBeAsked()
	if m.Desired.Deletion != nil && result.Outcome == contract.Failed && forgetFailed {
		m.holdDestroy()
	}

	ended := contract.EndedOperation{OperationKey: op.OperationKey, UID: op.UID, Outcome: result.Outcome, OperationReport: report}
	if succeeded {
		ended.Message = "Done" + atRevision(op.Target.Change.Revision) + ": " + result.Changes.String() + "."
		m.inform(contract.ReasonOperationSucceeded, "The StackOperation %s (%s) succeeded: %s.", op.Name, op.Summary, result.Changes)
	} else {
		ended.Reason, ended.Message = result.Reason, contract.Clip(result.Message, maxOperationMessage)
		m.warn(contract.ReasonOperationFailed, "The StackOperation %s (%s) did not succeed. %s", op.Name, op.Summary, result.Message)
	}
	m.Record.Operation = nil
	m.rememberOperation(ended)
}

func unfinishedWork(action contract.Action) string {
	if action.StateOnly() {
		return "The state may have been edited, and the operation is not repeated."
	}
	return "Some or all of it may have been done. It is not repeated, and the stack's own run repairs what is left."
}

// recordOperationEffect records what follows for the stack from an operation that has, or may have, changed something.
func (m *memory) recordOperationEffect(result contract.Result, now time.Time) {
	r, action := &m.Record, m.Record.Operation.Action
	succeeded := result.Outcome == contract.Succeeded
	if succeeded && r.Deployed != nil && (result.Outputs != "" || !action.StateOnly()) {
		m.recordOutputs(result)
	}
	if !action.StateOnly() {
		m.forgetHealth()
		if !succeeded {
			r.Reconciled = nil
		}
	}
	if action == contract.ActionImport {
		r.Imported, r.LastCreation = true, now // A state that goes back to before an import loses a resource too.
	}
	m.doubtDrift()
	// The operation may have been the cure. A run that a person has cancelled stays so.
	if r.Setback != nil && r.Setback.Outcome != contract.Cancelled {
		m.retryAt(now)
	}
}

// rememberOperation keeps an operation from acting again.
func (m *memory) rememberOperation(ended contract.EndedOperation) {
	if m.Record.EndOf(ended.OperationKey) != nil {
		return
	}
	all := slices.Concat([]contract.EndedOperation{ended}, m.Record.EndedOperations)
	reports := 0
	for i, e := range all {
		if e.Message == "" {
			continue
		}
		if reports++; reports > maxOperationReports {
			all[i].OperationReport = contract.OperationReport{Run: e.Run}
		}
	}
	m.Record.EndedOperations = all[:min(len(all), maxEndedOperations)]
}
