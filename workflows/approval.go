package workflows

import (
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// maxOfferedID is more than any id, and bounds what a refusal repeats.
const maxOfferedID = 128

// throughApproval is the way to an apply where plans are looked at first.
func (m *memory) throughApproval(now time.Time, cause string) step {
	plan := m.currentPlan()
	switch {
	case plan == nil && m.needsLeftResources():
		return step{action: readLeft, status: m.busy(contract.ReasonReadingState, "Reading the state of "+m.Record.Deployed.Identity.String()+", to see whether it has moved.")}
	case plan == nil:
		return m.attempt(contract.Plan, *m.Record.Fetched, cause)
	case plan.Approved:
		return m.attempt(contract.Apply, plan.Reviewed, plan.ID+" is approved")
	case !plan.NeedsApproval:
		return m.attempt(contract.Apply, plan.Reviewed, cause)
	}

	message := fmt.Sprintf("The plan %s%s waits for approval: %s.", plan.ID, atRevision(plan.Reviewed.Change.Revision), plan.Changes)
	for _, c := range m.cautions() {
		if c.approval.RequiredFor(plan.Changes) {
			message += " " + c.why
		}
	}
	held := waiting(contract.PhaseWaiting, contract.ReasonAwaitingApproval, message,
		"Applies when that id is approved, with `holdfast approve` or the annotation holdfast.dev/approve.")
	if plan.Refresh && m.upToDate() {
		// Someone may put the drift right by hand meanwhile.
		held = withCheck(held, checkDrift, m.driftDue(), now)
	}
	return held
}

// caution is a cause, beside the spec, for which plans wait.
type caution struct {
	approval contract.Approval
	why      string
}

func (m *memory) cautions() []caution {
	var restore, move, engine, imported caution
	restore.approval, restore.why = m.restoreApproval()
	move.approval, move.why = m.moveApproval()
	if engine.why = m.Record.ApprovalCause; engine.why != "" {
		engine.approval = contract.ApproveCreating
	}
	if m.Record.Imported {
		imported = caution{contract.ApproveDestructive, "A resource was just imported. If that is what the plan replaces, its id may be another resource's."}
	}
	return []caution{restore, move, engine, imported}
}

// strictness orders the approvals. Each holds all that those before it do.
var strictness = []contract.Approval{"", contract.ApproveNone, contract.ApproveDestructive, contract.ApproveCreating, contract.ApproveAll}

// approval says which plans wait for a person: the strictest of what the spec and the cautions ask for.
func (m *memory) approval() contract.Approval {
	strictest := slices.Index(strictness, m.Desired.Policy.Approval)
	for _, c := range m.cautions() {
		strictest = max(strictest, slices.Index(strictness, c.approval))
	}
	return strictness[strictest]
}

// currentPlan returns the plan, if it is that of what is wanted now.
func (m *memory) currentPlan() *contract.PendingPlan {
	plan := m.Record.Plan
	if plan == nil || m.Desired.Problem != nil || !plan.Covers.Equivalent(m.Desired.Change) || plan.Refresh != m.correcting() {
		return nil
	}
	return plan
}

func (m *memory) amendPlan(change func(*contract.PendingPlan)) {
	plan := *m.Record.Plan
	change(&plan)
	m.Record.Plan = &plan
}

// concludePlan takes in a new plan. One with the id of the last keeps that one's
// approval, and its files: those are what was reviewed.
func (m *memory) concludePlan(planned contract.Planned, moved bool) {
	fetched, old := *m.Record.Fetched, m.Record.Plan
	plan := contract.PendingPlan{
		Planned: planned, Reviewed: fetched, Covers: fetched.Change, ApprovalCount: m.Record.Approvals,
		Refresh: m.correcting(), Moved: moved,
	}
	m.Record.Plan = new(plan) // Which plans wait depends on whether this one shows a move.
	plan.NeedsApproval = m.approval().RequiredFor(planned.Changes)
	if planned.Source != "" {
		plan.Reviewed.Change.Source = planned.Source
	}

	switch {
	case old == nil || old.ID != plan.ID:
		if plan.NeedsApproval {
			m.note(contract.ReasonAwaitingApproval, "The plan %s waits for approval: %s.", plan.ID, plan.Changes)
		}
	case plan.NeedsApproval && old.Reviewed.Change.Content != fetched.Change.Content:
		// The newer inputs are used all the same, as they may hold rotated credentials.
		plan.Planned, plan.Approved, plan.Reviewed = old.Planned, old.Approved, old.Reviewed
		plan.Reviewed.Change.Inputs, plan.Reviewed.Change.Request = fetched.Change.Inputs, fetched.Change.Request
	default:
		plan.Approved = old.Approved
	}

	m.Record.Plan, m.Record.Current = &plan, nil
	m.found(plan.Snapshots()...)
	if s := m.Record.Setback; s != nil && (s.Operation == contract.Plan || s.Reason == contract.ReasonNeedsApproval) {
		m.Record.Setback = nil
	}
}

// heedApproval judges an offered id. While a plan is on its way the offer is kept,
// since the commit that brought the approval has to be planned first.
func (m *memory) heedApproval() {
	plan := m.currentPlan()
	settled := m.Record.Reconciled
	planning := m.approval() != "" && !m.Desired.Policy.Preview && m.Desired.Deletion == nil &&
		(settled == nil || !settled.Change.Equivalent(m.Desired.Change) || m.correcting())
	if plan == nil && planning {
		return
	}

	// An id in the object that was refused is not spent: it holds when its plan comes back.
	heed := func(id string, handled *string) {
		if isNew(id, *handled) || plan != nil && id == plan.ID {
			*handled = id
			m.judge(id)
		}
	}
	heed(m.Desired.Requests.Approve, &m.Record.Handled.Approve)
	heed(m.Desired.Requests.ApproveInSpec, &m.Record.Handled.ApproveInSpec)
	if offered := m.ApprovedPlanID; offered != "" {
		m.ApprovedPlanID = ""
		m.judge(offered)
	}
}

func (m *memory) judge(id string) {
	switch plan := m.currentPlan(); {
	case plan == nil || !plan.NeedsApproval:
		m.refuseApproval(id, "no plan is waiting for one")
	case id != plan.ID:
		m.refuseApproval(id, "the plan that waits is "+plan.ID+", and only its whole id approves it")
	case !plan.Approved:
		m.amendPlan(func(p *contract.PendingPlan) { p.Approved = true })
		m.note(contract.ReasonApproved, "The plan %s is approved.", id)
	}
}

func (m *memory) refuseApproval(id, why string) {
	m.LastIgnored = fmt.Sprintf("the approval of %q: %s", id, why)
	m.warn(contract.ReasonApprovalRefused, "Refused %s.", m.LastIgnored)
}

// spendApproval notes that the plan's apply begins, after which no new plan has its id.
func (m *memory) spendApproval() {
	if plan := m.Record.Plan; plan != nil && plan.Approved && !plan.Begun {
		m.Record.Approvals++
		m.amendPlan(func(p *contract.PendingPlan) { p.Begun = true })
	}
}
