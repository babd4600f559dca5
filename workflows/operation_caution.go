package workflows

import (
	"cmp"
	"fmt"

	"holdfast.dev/holdfast/internal/contract"
)

// An edit of the state is often there to keep the next run from doing harm, and nobody may be watching when it ends. This
// file has what the stack's own runs, and its destroy, then wait for.

// recordCautions records which of the stack's own plans need approval, now that the active operation ends.
func (m *memory) recordCautions(outcome contract.Outcome, mayHaveActed bool) {
	r, op, succeeded := &m.Record, m.Record.Operation, outcome == contract.Succeeded
	subject := fmt.Sprintf("The StackOperation %s (%s)", op.Name, op.Summary)
	switch {
	case outcome == contract.Cancelled && mayHaveActed && !op.Action.StateOnly():
		// A replacement that was stopped halfway leaves the old resource for the next run to delete.
		r.Cautions.Destroying = subject + " was cancelled, and the plan may destroy what that spared."
	case !succeeded && (op.Action == contract.ActionMove || op.Action == contract.ActionForget):
		r.Cautions.Destroying = subject + " did not succeed, so the plan may destroy what that was to keep."
	case succeeded && op.Action == contract.ActionMove:
		// No engine asks the program for the new address. A move that did not succeed is the better hint, so it stays.
		r.Cautions.Destroying = cmp.Or(r.Cautions.Destroying, subject+" may have left a resource at an address that the program lacks.")
	case !succeeded && op.Action == contract.ActionImport:
		r.Cautions.Creating = subject + " did not succeed, so the plan may create what exists already."
	case succeeded && op.Action == contract.ActionForget && r.UpToDate(m.Desired.Change):
		// On a stack that is failing, a new resource in place of the forgotten one is often the very cure.
		r.Cautions.Creating = subject + " has left resources in the cloud, which the plan may create a second time."
	case succeeded && op.Action == contract.ActionImport && r.ApprovalCause != "":
		r.ApprovalCause = "Its state had lost resources, and some have been imported since. Any others may still exist."
	}
}

// cautionApprovals lists the extraApprovals for the record's cautions.
func (m *memory) cautionApprovals() (extras []extraApproval) {
	if why := m.Record.Cautions.Destroying; why != "" {
		extras = append(extras, extraApproval{contract.ApproveDestructive, why})
	}
	if why := m.Record.Cautions.Creating; why != "" {
		extras = append(extras, extraApproval{contract.ApproveCreating, why})
	}
	return extras
}

// forgetMayBeAsked reports whether the active operation, or one behind it, may be meant to save a resource from the destroy.
func (m *memory) forgetMayBeAsked() bool {
	return m.Record.Operation.Action == contract.ActionForget || m.Desired.Operations.More
}

// holdDestroy keeps the destroy from following the active operation, which has failed, until a person asks for a retry.
func (m *memory) holdDestroy() {
	op := m.Record.Operation
	m.Record.DestroyHold = &contract.DestroyHold{
		Message: fmt.Sprintf("The StackOperation %s (%s) did not succeed, so the destroy may take what was to be kept.", op.Name, op.Summary),
		Request: m.Desired.Change.Request,
	}
}

// reviewDestroyHold ends the hold once a run is requested, or a restore takes the deletion back.
func (m *memory) reviewDestroyHold() {
	if hold := m.Record.DestroyHold; hold != nil && (m.Desired.Deletion == nil || hold.Request != m.Desired.Change.Request) {
		m.Record.DestroyHold = nil
	}
}

func destroyHeldBy(hold contract.DestroyHold) step {
	return waiting(contract.PhaseStalled, contract.ReasonOperationFailed, hold.Message,
		"Destroys after `holdfast retry`. Before that, another StackOperation can forget what is to be kept.")
}
