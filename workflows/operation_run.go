package workflows

import (
	"holdfast.dev/holdfast/internal/contract"
)

// startOperationRun records that the current run, whose attempt is about to begin, is the active operation's.
func (m *memory) startOperationRun(next step) {
	current, op := *m.Record.Current, *m.Record.Operation
	current.StackOperation, op.Target = op.Name, next.target
	m.Record.Current, m.Record.Operation = &current, &op
	if next.operation != contract.Operate {
		op.Run = ""
		return
	}
	plan := *op.Plan
	current.PlanID, current.Approver = plan.ID, plan.Approver
	op.Run, op.Plan = current.Name, &plan
	if plan.Approved && !plan.Begun {
		plan.Begun = true
		m.Record.Approvals++
	}
	m.Record.Plan = nil // The stack's own plan was made from the state as it is now.
	if op.Action.StateOnly() {
		return
	}

	deployed := m.Record.Deployed
	current.Fallback = &contract.Fallback{Deployed: deployed}
	// An empty plan needs no approval, so it must not choose the files with which the stack is destroyed.
	if !m.hasDeployedFiles() || !deployed.Change.Equivalent(next.target.Change) && plan.Changes != (contract.Counts{}) {
		m.recordDeployment(next.target, true)
	} else {
		attempted := *deployed
		attempted.Attempted = true
		m.Record.Deployed = &attempted
	}
	// A part of another change is about to be deployed, after which neither change is wholly there.
	if !m.Record.UpToDate(next.target.Change) {
		m.Record.Reconciled = nil
	}
}

// describeOperation adds the active operation to the request for an attempt at planning it or at carrying it out.
func (m *memory) describeOperation(request *contract.RunRequest) {
	op := m.Record.Operation
	request.StackOperation, request.ApprovalCount = m.Desired.Operations.Next, m.Record.Approvals
	request.ApplyInterrupted = m.Record.ApplyInterrupted && !op.Action.StateOnly()
	request.ExpectedManaged = m.expectedManaged(*request)
	// Credentials that lead to another account would find nothing there, and a refresh would then empty the state.
	if op.Action == contract.ActionRefresh && m.renewalUnverified() {
		request.CurrentInputs = m.Desired.Deletion.DeployedInputs
	}

	switch plan := op.Plan; {
	case request.Operation == contract.Operate:
		request.Reviewed, request.ApprovalCount, request.Approved = plan.Planned, plan.ApprovalCount, plan.Approved
		if !op.Action.StateOnly() {
			request.NotAfter = op.Doubt
		}
	case plan != nil && plan.NeedsApproval && !plan.Begun:
		request.Reviewed = plan.Planned
	}
}
