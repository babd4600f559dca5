package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// An edit that names another stack may follow a move of the state, or begin afresh, or be a slip. So the new stack is
// planned first, and the plan's survey says whether its state has the resources that the deployed one had.

// leftReading tells of the last read of a state that is being left.
type leftReading struct {
	// For is the stack that the spec then named.
	For contract.Identity `json:"for"`
	// Missing says that the state was no longer there.
	Missing bool `json:"missing,omitempty"`
}

// leaving reports whether the spec names another stack than one that the object has, or may have, deployed to.
func (m *memory) leaving() bool {
	deployed := m.Record.Deployed
	return deployed != nil && deployed.MayHaveState() && !deployed.Unclaimed && m.Record.Fetched != nil && !m.Record.FetchedDeployedStack()
}

// moveApproval says which plans have to wait because the object is leaving its stack, and why.
// Naming another stack or workspace in one backend is how manifests ask for a fresh start.
func (m *memory) moveApproval() (needed contract.Approval, why string) {
	if !m.leaving() {
		return "", ""
	}
	old, wanted, plan := m.Record.Deployed.Identity, m.Record.Fetched.Identity, m.Record.Plan
	sameBackend := !old.Resolved() || old.Backend == wanted.Backend && (old.Project == wanted.Project || !m.Desired.Policy.ProjectIsBackend)
	switch {
	case sameBackend, m.knowsManaged() && !m.Record.Deployed.Populated:
		return contract.ApproveNone, ""
	case plan != nil && plan.Moved:
		// Another environment's state can have resources of the same names.
		return contract.ApproveDestructive, fmt.Sprintf("Its state seems to have moved from %s to %s.", old, wanted)
	}
	return contract.ApproveCreating, fmt.Sprintf("It had deployed the stack %s, and the state of %s lacks resources of that one. "+
		"If that is a slip, put the backend back. If the state is to move, copy it and ask for a run. Approve only to start afresh.", old, wanted)
}

// needsLeftResources reports whether the state that is being left has to be read, as what is on record of it is missing or out of date.
func (m *memory) needsLeftResources() bool {
	r := m.Record
	return m.leaving() && m.Left.For != r.Fetched.Identity && r.Deployed.Change.Inputs != "" && !m.knowsManaged()
}

// knowsManaged reports whether the record's Managed is what the state holds now.
func (m *memory) knowsManaged() bool {
	return m.Record.Managed != "" && !m.Record.ManagedStale && !m.lost(m.Record.Managed)
}

// leftManaged names what the wanted stack's state must hold to count as moved. What is out of date will do only if that state is gone.
func (m *memory) leftManaged() string {
	if m.leaving() && (m.knowsManaged() || m.Left.Missing && !m.lost(m.Record.Managed)) {
		return m.Record.Managed
	}
	return ""
}

// readLeft reads the deployed state once. It may be out of reach, as after a move, and then the plan is compared with what is on record.
func (l *lifecycle) readLeft(ctx workflow.Context, next step) {
	l.show(ctx, next)
	readCtx, drop := workflow.WithCancel(ctx)
	defer drop()
	asked, deployed := l.Desired, l.Record.Deployed
	request := contract.RunRequest{
		Object: asked.Object, Operation: contract.ReadState, Target: deployed.Fetched, StateExpected: deployed.Confirmed, Timeout: contract.ReadTimeout,
	}
	pending := dispatch(readCtx, runTask(asked.Policy.Pool, request, "Read the state that is being left"), &l.Warm)
	for !pending.ended {
		l.rest(ctx, time.Time{}, "", func() bool { return pending.ended || l.news })
		if l.news = false; l.Desired.Gone || l.Desired.Generation != asked.Generation || l.Desired.Change != asked.Change {
			return
		}
		if l.takeCancel() {
			l.concludeFetch(asked.Change, contract.Result{Outcome: contract.Cancelled}, workflow.Now(ctx))
			return
		}
	}
	if result := pending.result; result.Outcome == contract.Succeeded && result.State != nil && result.State.Managed != "" {
		l.noteManaged(*result.State)
	}
	l.Left = leftReading{For: l.Record.Fetched.Identity, Missing: pending.result.Reason == contract.ReasonStateMissing}
}

// showsMove reports whether a plan has found the deployed resources in the wanted stack's state. Where nothing
// is on record of them and their state is gone, a state that has all that the program asks for is taken to be theirs.
func (m *memory) showsMove(plan contract.Result) bool {
	if !m.leaving() || plan.State == nil {
		return false
	}
	unknown := m.Record.Managed == "" && m.Left == leftReading{For: m.Record.Fetched.Identity, Missing: true}
	return plan.State.Moved || unknown && plan.State.Populated && !contract.ApproveCreating.RequiredFor(plan.Planned.Changes)
}

// leave returns the deployed stack as an orphan, unless its state has moved to the wanted one.
func (m *memory) leave(wanted contract.Identity) *contract.Orphan {
	old, r := *m.Record.Deployed, &m.Record
	if m.Left = (leftReading{}); r.Plan != nil && r.Plan.Moved && r.Plan.Reviewed.Identity == wanted {
		return nil
	}
	left := &contract.Orphan{
		Reason: contract.ReasonIdentityChanged, Message: fmt.Sprintf("An edit moved it to the stack %s.", wanted), Deployment: old, Interrupted: r.Interrupted,
	}
	r.Interrupted, r.Outputs, r.Reconciled, r.Drift, r.Inventory, r.Managed = nil, "", nil, nil, "", ""
	r.ApplyInterrupted, r.StateUnread, r.ManagedStale = false, false, false
	return left
}
