package workflows

import (
	"fmt"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// withOperation puts the next step of a StackOperation ahead of the object's own step.
func (m *memory) withOperation(own step, now time.Time) step {
	d := m.Desired
	switch {
	case d.Operations.Next == nil, m.isHandOverRecipient():
		return own
	case d.Policy.Suspend:
		return m.operationSuspended(own)
	case m.resolveAsked() && !m.operationIsCurrent(), m.ownRunGoesOn(own, now):
		return own
	}
	if next, ok := m.decideOperation(now); ok {
		return next
	}
	return own
}

// ownRunGoesOn reports whether the step resumes the object's own run after an interruption. That run goes first, as its
// result may be in the ledger, from which any other run would remove it.
func (m *memory) ownRunGoesOn(own step, now time.Time) bool {
	current, s := m.Record.Current, m.setback()
	if current == nil || m.operationIsCurrent() || !current.Change.Equivalent(m.Desired.Change) {
		return false
	}
	resumes := own.action == fetch || own.action == run && own.operation == current.Operation || m.backingOff(now) && !m.fetchFailed()
	if s != nil && s.Reason == contract.ReasonPredecessorRunning {
		return resumes
	}
	recurs := s != nil && s.Outcome == contract.Interrupted && s.Repeats >= stallAfter
	return resumes && current.Outcome == contract.Interrupted && !recurs
}

func (m *memory) operationSuspended(own step) step {
	op := m.Record.Operation
	if op == nil {
		return own
	}
	return waiting(contract.PhaseWaiting, contract.ReasonSuspended,
		fmt.Sprintf("The object is suspended, so the StackOperation %s (%s) waits.", op.Name, op.Summary),
		"That goes first when spec.suspend is cleared.")
}

// withOperationInDeletion is withOperation for an object that is about to be destroyed. An operation that waits for a
// person holds the destroy up only if a resource may be at stake.
func (m *memory) withOperationInDeletion(own step, now time.Time) step {
	if m.resolveAsked() && !m.operationIsCurrent() || m.ownRunGoesOn(own, now) {
		return own
	}
	next, ok := m.decideOperation(now)
	switch {
	case !ok:
		return own
	case next.status.Reason != contract.ReasonAwaitingApproval, m.forgetMayBeAsked():
		return next
	case own.action == wait:
		own.status.Next += " Also: " + next.status.Message
	}
	return own
}

// decideOperation is the next step of the active operation: the first guard that matches wins.
func (m *memory) decideOperation(now time.Time) (next step, ok bool) {
	op := m.Record.Operation
	switch {
	case op == nil:
		// The stack's own run must not slip in between two operations, such as the moves that one commit needs.
		queue := m.Desired.Operations
		return waiting(contract.PhaseRunning, contract.ReasonOperating, "Taking up the next StackOperation.", ""), queue.Next != nil && queue.More
	case op.Setback != nil && now.Before(op.Setback.RetryAt):
		return m.afterOperationSetback(), true
	case op.Doubt != "":
		return m.operationStep(contract.Operate, op.Plan.Reviewed), true
	}
	if prepare, needed := m.prepareSpec(now); needed {
		return prepare, true
	}
	return m.decideOperationRun(now), true
}

// prepareSpec is the step, if any, that must come before the present spec can be used or be ruled out.
func (m *memory) prepareSpec(now time.Time) (next step, needed bool) {
	d := m.Desired
	switch {
	case d.Problem != nil, d.Deletion != nil && !d.Deletion.FromSpec:
		return step{}, false
	case !m.needsFetch():
		_, foreign := m.awaitOwnership(m.Record.Fetched.Identity)
		return step{action: adopt}, d.Deletion == nil && !foreign && m.canAdopt()
	case !m.fetchFailed() || !m.backingOff(now) || m.setback().Outcome == contract.Cancelled:
		return m.fetching(), true
	}
	return m.afterSetback(), m.setback().Outcome != contract.Failed
}

func (m *memory) decideOperationRun(now time.Time) step {
	op := m.Record.Operation
	target, refusal := m.operationTarget()
	if refusal != "" {
		return step{action: refuse, cause: refusal}
	}
	if owned, foreign := m.awaitOwnership(target.Identity); foreign {
		return step{action: refuse, cause: owned.status.Message}
	}
	if !op.Action.StateOnly() {
		if s := m.Record.Setback; s != nil && s.Reason == contract.ReasonInterruptedCreates && m.Desired.Policy.HoldOnInterruptedCreate {
			return step{action: refuse, cause: m.settleFirst()}
		}
		// What is deployed has waited for its prerequisites already.
		if blocked, ok := m.awaitPrerequisites(now); ok && !m.isDeployed(target.Change) {
			blocked.status.Message = fmt.Sprintf("The StackOperation %s would deploy a new change. %s", op.Name, blocked.status.Message)
			return blocked
		}
	}

	switch plan := op.Plan; {
	case plan == nil || !plan.Covers.Equivalent(target.Change):
		return m.operationStep(contract.PlanOperation, target)
	case plan.Approved || !plan.NeedsApproval:
		return m.operationStep(contract.Operate, plan.Reviewed)
	}
	return waiting(contract.PhaseWaiting, contract.ReasonAwaitingApproval,
		m.operationAwaitingMessage(op.Plan.Reviewed.Change.Revision)+approvalCauses(m.operationApprovals(), op.Plan.Planned),
		"Goes on when that id is approved, with `holdfast approve` or the annotation holdfast.dev/approve. "+
			"Deleting the StackOperation withdraws it.")
}

// operationTarget chooses what the active operation runs on: the present spec if that can be used, and else what was
// deployed. If there is neither, it says why.
func (m *memory) operationTarget() (target contract.Fetched, refusal string) {
	r, action, unusable := m.Record, m.Record.Operation.Action, m.specUnusable()
	switch {
	case m.Desired.Promotion.None && !action.StateOnly():
		return target, "It would deploy a change that no rollout has promoted."
	case unusable == "":
		return *r.Fetched, ""
	case action == contract.ActionTargets:
		return target, "An update of some targets needs the present spec. " + unusable
	case m.hasDeployedFiles():
		return r.Deployed.Fetched, ""
	case r.Deployed == nil && r.Fetched != nil && action.StateOnly() && !m.anyLost(r.Fetched.Snapshots()...):
		return *r.Fetched, ""
	}
	return target, "Nothing deployed is on record to use in place of the present spec. " + unusable
}

// specUnusable says why the active operation cannot run on the present spec. It is empty if it can.
func (m *memory) specUnusable() string {
	switch d, r := m.Desired, m.Record; {
	case d.Deletion != nil && !d.Deletion.FromSpec:
		return "The object is being deleted."
	case d.Problem != nil:
		return d.Problem.Message
	case m.needsFetch():
		return m.setback().Message
	case r.Deployed != nil && !r.FetchedDeployedStack():
		return fmt.Sprintf("The spec names the stack %s, but %s was deployed.", r.Fetched.Identity, r.Deployed.Identity)
	}
	return m.Record.Operation.SpecFailure
}

func (m *memory) hasDeployedFiles() bool {
	deployed := m.Record.Deployed
	return deployed != nil && deployed.Change.Inputs != "" && !deployed.Unclaimed && !m.anyLost(deployed.Snapshots()...)
}

// isDeployed reports whether the change is the one that was last applied, with success or not.
func (m *memory) isDeployed(change contract.Change) bool {
	deployed := m.Record.Deployed
	return m.Record.UpToDate(change) || deployed != nil && deployed.Attempted && deployed.Change.Equivalent(change)
}

func (m *memory) settleFirst() string {
	object := m.Desired.Object
	return fmt.Sprintf("The stack has interrupted creates, which it might make a second time. `holdfast resolve -n %s %s/%s` settles them.",
		object.Namespace, strings.ToLower(object.Kind), object.Name)
}

// operationStep is an attempt at planning the active operation, or at carrying it out.
func (m *memory) operationStep(operation contract.Operation, target contract.Fetched) step {
	op := m.Record.Operation
	reason, doing := contract.ReasonOperating, "Carrying out"
	if operation == contract.PlanOperation {
		reason, doing = contract.ReasonPlanning, "Planning"
	}
	message := fmt.Sprintf("%s the StackOperation %s%s: %s.", doing, op.Name, atRevision(target.Change.Revision), op.Summary)
	return step{
		action: run, operation: operation, target: target, cause: fmt.Sprintf("the StackOperation %s asks to %s", op.Name, op.Summary),
		status: contract.Status{Phase: contract.PhaseRunning, Reason: reason, Message: message},
	}
}

// afterOperationSetback is the wait for the active operation's next attempt.
func (m *memory) afterOperationSetback() step {
	op := m.Record.Operation
	s := op.Setback
	message := fmt.Sprintf("The StackOperation %s waits. %s", op.Name, s.Message)
	blocked := waiting(contract.PhaseWaiting, s.Reason, message, m.nextAfter(s))
	blocked.status.Detail, blocked.until = s.Detail, s.RetryAt
	return blocked
}

func (m *memory) operationAwaitingMessage(revision string) string {
	op := m.Record.Operation
	return fmt.Sprintf("The StackOperation %s is to %s. %s", op.Name, op.Summary, awaitingMessage(*op.Plan, revision))
}

// operationApprovals lists the extraApprovals that concern the active operation. An import puts in doubt only what a
// program would replace or delete, and not what a person names.
func (m *memory) operationApprovals() []extraApproval {
	if m.Record.Operation.Action == contract.ActionTargets {
		return m.extraApprovals()
	}
	return m.stateApprovals()
}

// operationNeedsApproval reports whether a plan of the active operation has to wait for a person. It goes by the action
// as well as the counts, so that no edit of the state passes as an empty plan.
func (m *memory) operationNeedsApproval(plan contract.Planned) bool {
	changes := plan.Changes
	switch m.Record.Operation.Action {
	case contract.ActionForget:
		changes.Forget++
	case contract.ActionImport, contract.ActionMove, contract.ActionRefresh:
		changes.Other++
	case contract.ActionReplace, contract.ActionTargets:
	}
	return plan.ApprovalCause != "" || strictest(m.Desired.Policy.Approval, m.operationApprovals()).RequiredFor(changes)
}
