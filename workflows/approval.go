package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// maxPlanID is longer than any plan id. It bounds the text that a refusal repeats.
const maxPlanID = 128

// decideWithPlan is the next step to an apply, for an object that plans first.
func (m *memory) decideWithPlan(now time.Time, cause string) step {
	plan := m.currentPlan()
	switch {
	case plan == nil && m.needsOldStateRead():
		message := "Reading the state of " + m.Record.Deployed.Identity.String() + ", to see whether it has moved."
		return step{action: readOldState, status: m.busyStatus(contract.ReasonReadingState, message)}
	case plan == nil:
		return m.attemptStep(contract.Plan, *m.Record.Fetched, cause)
	case plan.Approved:
		return m.attemptStep(contract.Apply, plan.Reviewed, plan.ID+" is approved")
	case !plan.NeedsApproval:
		return m.attemptStep(contract.Apply, plan.Reviewed, cause)
	}

	message := awaitingMessage(*plan, plan.Reviewed.Change.Revision) + approvalCauses(m.extraApprovals(), plan.Planned)
	next := waiting(contract.PhaseWaiting, contract.ReasonAwaitingApproval, message,
		"Applies when that id is approved, with `holdfast approve` or the annotation holdfast.dev/approve.")
	if plan.Refresh && (m.fetchedNeedsNoRun() || plan.ApprovalCause != "") {
		// Someone may put the drift right by hand meanwhile.
		next = withCheck(next, checkDrift, m.driftDue(), now)
	}
	return next
}

func awaitingMessage(plan contract.PendingPlan, revision string) string {
	message := fmt.Sprintf("The plan %s%s waits for approval: %s.", plan.ID, atRevision(revision), plan.Changes)
	if plan.Warnings > 0 {
		message += fmt.Sprintf(" Warnings and failed checks: %d.", plan.Warnings)
	}
	return strings.TrimSpace(message + " " + plan.Replaces)
}

// extraApproval is a reason, beside the spec, for which plans need approval.
type extraApproval struct {
	approval contract.Approval
	why      string
}

// extraApprovals lists those reasons. One that does not apply has no approval.
func (m *memory) extraApprovals() []extraApproval {
	var imported extraApproval
	if m.Record.Imported {
		const why = "A resource was just imported. If that is what the plan replaces, its id may be another resource's."
		imported = extraApproval{contract.ApproveDestructive, why}
	}
	return slices.Concat(m.stateApprovals(), m.cautionApprovals(), []extraApproval{imported})
}

// stateApprovals lists the extraApprovals that put the state as a whole in doubt.
func (m *memory) stateApprovals() []extraApproval {
	var restore, move, engine extraApproval
	restore.approval, restore.why = m.restoreApproval()
	move.approval, move.why = m.moveApproval()
	if m.Record.ApprovalCause != "" {
		engine = extraApproval{contract.ApproveCreating, m.Record.ApprovalCause}
	}
	return []extraApproval{restore, move, engine}
}

// approvalCauses says why a plan needs approval, beside the spec. It is empty, or begins with a space.
func approvalCauses(extras []extraApproval, plan contract.Planned) (causes string) {
	for _, c := range extras {
		if c.approval.RequiredFor(plan.Changes) {
			causes += " " + c.why
		}
	}
	if plan.ApprovalCause != "" {
		causes += " " + plan.ApprovalCause
	}
	return causes
}

// strictness orders the approval settings. Each needs approval for all the plans that the settings before it do.
var strictness = []contract.Approval{"", contract.ApproveNone, contract.ApproveDestructive, contract.ApproveCreating, contract.ApproveAll}

func strictest(approval contract.Approval, extras []extraApproval) contract.Approval {
	rank := slices.Index(strictness, approval)
	for _, c := range extras {
		rank = max(rank, slices.Index(strictness, c.approval))
	}
	return strictness[rank]
}

// approval says which plans need approval: the strictest of what the spec and the extraApprovals ask for.
func (m *memory) approval() contract.Approval {
	approval := strictest(m.Desired.Policy.Approval, m.extraApprovals())
	if approval == "" && m.Desired.Policy.PlanCorrections && m.correctingDrift() {
		return contract.ApproveNone
	}
	return approval
}

// needsApproval reports whether a plan has to wait for a person.
func (m *memory) needsApproval(plan contract.Planned) bool {
	return plan.ApprovalCause != "" || m.approval().RequiredFor(plan.Changes)
}

// plansFirst reports whether the next apply needs a plan before it.
func (m *memory) plansFirst() bool {
	return m.approval() != "" && !m.Desired.Policy.Preview && m.Desired.Deletion == nil
}

// currentPlan returns the pending plan, if it is for what is wanted now.
func (m *memory) currentPlan() *contract.PendingPlan {
	plan := m.Record.Plan
	if plan == nil || m.Desired.Problem != nil || !plan.Covers.Equivalent(m.Desired.Change) || plan.Refresh != m.correctingDrift() {
		return nil
	}
	return plan
}

func (m *memory) amendPlan(change func(*contract.PendingPlan)) {
	plan := *m.Record.Plan
	change(&plan)
	m.Record.Plan = &plan
}

// newPlan is the plan that the current run has made of the target.
func (m *memory) newPlan(planned contract.Planned, target contract.Fetched) contract.PendingPlan {
	plan := contract.PendingPlan{
		Planned: planned, Reviewed: target, Covers: target.Change, ApprovalCount: m.Record.Approvals, Run: m.Record.Current.Name,
	}
	if planned.Source != "" {
		plan.Reviewed.Change.Source = planned.Source
	}
	return plan
}

// follow relates a plan to the one before it, if any, and reports whether it has a new id. A plan with the same id keeps
// the old plan's approval, and its files, since those are what was reviewed. Its warnings are the new ones. last is the
// setback before the plan, and differences the message of the plan's result.
func follow(plan, old *contract.PendingPlan, last *contract.Setback, differences string) (isNew bool) {
	switch made := *plan; {
	case old == nil || old.ID != plan.ID:
		if old != nil && differences != "" {
			plan.Replaces = contract.Clip(fmt.Sprintf("It replaces %s: %s", old.ID, differences), contract.MaxRunMessage)
		} else if last != nil && last.Reason == contract.ReasonPlanChanged {
			plan.Replaces = contract.Clip(last.Message, contract.MaxRunMessage)
		}
		return true
	case plan.NeedsApproval && old.Reviewed.Change.Content != made.Covers.Content:
		// The newer inputs are used all the same, as they may contain rotated credentials.
		plan.Planned, plan.Reviewed = old.Planned, old.Reviewed
		plan.Document, plan.Warnings = made.Document, made.Warnings
		plan.Reviewed.Change.Inputs, plan.Reviewed.Change.Request = made.Covers.Inputs, made.Covers.Request
	case plan.NeedsApproval && old.Saved != "":
		plan.Saved = old.Saved
	}
	plan.Approved, plan.Approver, plan.Replaces = old.Approved, old.Approver, old.Replaces
	return false
}

// concludePlan records a new plan of the object's own.
func (m *memory) concludePlan(result contract.Result, now time.Time) {
	plan, old := m.newPlan(*result.Planned, *m.Record.Fetched), m.Record.Plan
	plan.Refresh, plan.Moved = m.correctingDrift(), m.showsMove(result)
	m.Record.Plan = new(plan) // Which plans wait depends on whether this one shows a move.
	plan.NeedsApproval = m.needsApproval(plan.Planned)
	if follow(&plan, old, m.setback(), result.Message) && plan.NeedsApproval {
		m.inform(contract.ReasonAwaitingApproval, "%s", awaitingMessage(plan, ""))
	}

	m.Record.Plan = &plan
	m.endRun(result, now)
	m.markStored(plan.Snapshots()...)
	if s := m.Record.Setback; s != nil && (s.Operation == contract.Plan || s.Reason == contract.ReasonNeedsApproval) {
		m.Record.Setback = nil
	}
}

// applyApprovals checks the plan ids that people have approved. While a plan is on its way the ids are kept for later,
// since the commit that brought an approval has to be planned first.
func (m *memory) applyApprovals(now time.Time) {
	planning := m.plansFirst() && (!m.Record.UpToDate(m.Desired.Change) || m.correctingDrift())
	onItsWay := m.Record.OperationPlan() == nil && (m.Record.Operation != nil || planning && m.currentPlan() == nil)
	known := func(id string) bool { return hasID(m.currentPlan(), id) || hasID(m.Record.OperationPlan(), id) }

	// An id in the object that was once refused is not used up: it counts if its plan comes back.
	apply := func(id string, handled *string, by contract.Approver) {
		if known(id) || !onItsWay && isNew(id, *handled) {
			*handled = id
			m.approve(id, by, now)
		}
	}
	apply(m.Desired.Requests.Approve, &m.Record.Handled.Approve, m.Desired.Requests.Approver)
	apply(m.Desired.Requests.ApproveInSpec, &m.Record.Handled.ApproveInSpec, m.Desired.Requests.ApproverInSpec)
	if id := m.ApprovedPlanID; known(id) || !onItsWay && id != "" {
		m.ApprovedPlanID = ""
		m.approve(id, contract.Approver{Route: contract.BySignal}, now)
	}
}

func hasID(plan *contract.PendingPlan, id string) bool { return plan != nil && plan.ID == id }

// approve approves the object's own plan or its operation's, whichever has that id, and else warns.
func (m *memory) approve(id string, by contract.Approver, now time.Time) {
	plan, amend := m.currentPlan(), m.amendPlan
	if ofOperation := m.Record.OperationPlan(); ofOperation != nil && !hasID(plan, id) {
		plan, amend = ofOperation, m.amendOperationPlan
	}
	switch {
	case plan == nil || !plan.NeedsApproval:
		m.refuseApproval(id, "no plan is waiting for one")
	case id != plan.ID:
		m.refuseApproval(id, "the plan that waits is "+plan.ID+", and only its whole id approves it")
	case !plan.Approved:
		by.At = now
		amend(func(p *contract.PendingPlan) { p.Approved, p.Approver = true, by })
		m.inform(contract.ReasonApproved, "The plan %s is approved by %s.", id, by)
	}
}

func (m *memory) refuseApproval(id, why string) {
	m.LastIgnored = fmt.Sprintf("the approval of %q: %s", id, why)
	m.warn(contract.ReasonApprovalRefused, "Refused %s.", m.LastIgnored)
}

// spendApproval records that an approved plan's apply begins. The count of approvals goes into plan ids, so no later
// plan has this id.
func (m *memory) spendApproval() {
	if plan := m.Record.Plan; plan != nil && plan.Approved && !plan.Begun {
		m.Record.Approvals++
		m.amendPlan(func(p *contract.PendingPlan) { p.Begun = true })
	}
}
