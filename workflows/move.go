package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// An edit that names another stack may follow a move of the state, or ask for a fresh start, or be a mistake. So the
// new stack is planned first, and the plan's StateSummary says whether the new state has the resources that the old one
// had.

// accountSettings is what may have changed when an object is led to another account.
const accountSettings = "the organization, the account or the token"

// oldStateRead is the result of the last read of the old stack's state.
type oldStateRead struct {
	// For is the stack that the spec then named.
	For contract.Identity `json:"for"`
	// Missing says that the state was no longer there.
	Missing bool `json:"missing,omitempty"`
}

// changingIdentity reports whether the spec names another stack than the one that the object has, or may have, deployed to.
func (m *memory) changingIdentity() bool {
	deployed := m.Record.Deployed
	mayHaveDeployed := deployed != nil && deployed.MayHaveState() && !deployed.Unclaimed
	return mayHaveDeployed && m.Record.Fetched != nil && !m.Record.FetchedDeployedStack()
}

// hasNoStack reports whether the object has not deployed, and has taken over no state that is known to exist.
func (m *memory) hasNoStack() bool {
	deployed := m.Record.Deployed
	return deployed == nil || !deployed.Confirmed && !deployed.Identity.Resolved()
}

// leavingFoundResources reports whether an object that has not deployed has seen resources in its stack, and is now led to
// another account.
func (m *memory) leavingFoundResources() bool {
	r := m.Record
	return m.hasNoStack() && r.Fetched != nil && r.ResourcesFoundIn.InOtherAccount(r.Fetched.Identity)
}

// moveApproval says which plans need approval because the identity is changing, and why. Naming another stack or
// workspace in the same backend and account is how manifests ask for a fresh start, so that needs none.
func (m *memory) moveApproval() (needed contract.Approval, why string) {
	if m.leavingFoundResources() {
		return contract.ApproveCreating, fmt.Sprintf(
			"It had found resources in the stack %s, and now names %s. If that is a slip, put %s back.",
			m.Record.ResourcesFoundIn, m.Record.Fetched.Identity, accountSettings)
	}
	if !m.changingIdentity() {
		return "", ""
	}
	old, wanted, plan := m.Record.Deployed.Identity, m.Record.Fetched.Identity, m.Record.Plan
	from, to := old.Normalized(), wanted.Normalized()
	sameBackend := !old.Resolved() || from.Backend == to.Backend && (from.Project == to.Project || !m.Desired.Policy.ProjectIsBackend)
	changed := "the backend"
	if sameBackend && old.InOtherAccount(wanted) {
		sameBackend, changed = false, accountSettings
	}
	switch {
	case sameBackend, m.knowsManaged() && !m.Record.Deployed.Populated:
		return contract.ApproveNone, ""
	case plan != nil && plan.Moved:
		// Another environment's state can have resources of the same names.
		return contract.ApproveDestructive, fmt.Sprintf("Its state seems to have moved from %s to %s.", old, wanted)
	}
	return contract.ApproveCreating, fmt.Sprintf("It had deployed the stack %s, and the state of %s lacks resources of that one. "+
		"If that is a slip, put %s back. If the state is to move, copy it and ask for a run. Approve only to start afresh.", old, wanted, changed)
}

// needsOldStateRead reports whether the old stack's state has to be read, because Record.Managed is missing or out of date.
func (m *memory) needsOldStateRead() bool {
	r := m.Record
	return m.changingIdentity() && m.OldState.For != r.Fetched.Identity && r.Deployed.Change.Inputs != "" && !m.knowsManaged()
}

// oldManaged names the snapshot of the resources that the wanted stack's state must have to count as moved. A snapshot
// that is out of date will do only if the old state is gone.
func (m *memory) oldManaged() string {
	if m.changingIdentity() && (m.knowsManaged() || m.OldState.Missing && !m.anyLost(m.Record.Managed)) {
		return m.Record.Managed
	}
	return ""
}

// readOfDeployed asks for a read of the deployed stack's state, which needs no ticket.
func (m *memory) readOfDeployed() contract.RunRequest {
	deployed := m.Record.Deployed
	return contract.RunRequest{
		Object: m.Desired.Object, Operation: contract.ReadState, Target: deployed.Fetched,
		StateExpected: deployed.Confirmed, Timeout: contract.ReadTimeout,
	}
}

// readOldState reads the deployed stack's state, with no retry. That state may be out of reach, as after a move, and then
// the plan is compared with what is on record.
func (l *lifecycle) readOldState(ctx workflow.Context, next step) {
	l.publishStep(ctx, next)
	readCtx, drop := workflow.WithCancel(ctx)
	defer drop()
	asked := l.Desired
	task := dispatch.RunTask(asked.Policy.Pool, l.readOfDeployed(), "Read the state that is being left")
	pending := dispatch.Start(readCtx, task, &l.WarmWorker)
	for !pending.Ended {
		l.awaitTask(ctx, pending, next)
		l.signalled = false
		if l.Desired.Gone || l.Desired.Generation != asked.Generation || l.Desired.Change != asked.Change {
			return
		}
		if l.takeCancel() {
			l.concludeFetch(asked.Change, contract.Result{Outcome: contract.Cancelled}, workflow.Now(ctx))
			return
		}
	}
	if result := pending.Result; result.Outcome == contract.Succeeded && result.State != nil && result.State.Managed != "" {
		l.recordManaged(*result.State)
	}
	l.OldState = oldStateRead{For: l.Record.Fetched.Identity, Missing: pending.Result.Reason == contract.ReasonStateMissing}
}

// showsMove reports whether a plan has found the deployed resources in the wanted stack's state. If those resources are
// not on record and the old state is gone, a state that has all that the program asks for counts as moved.
func (m *memory) showsMove(plan contract.Result) bool {
	if !m.changingIdentity() || plan.State == nil {
		return false
	}
	unknown := m.Record.Managed == "" && m.OldState == oldStateRead{For: m.Record.Fetched.Identity, Missing: true}
	return plan.State.Moved || unknown && plan.State.Populated && !contract.ApproveCreating.RequiredFor(plan.Planned.Changes)
}

// abandonDeployed forgets what the record knows of the deployed stack, and returns that stack as an orphan. If the
// state has moved to the wanted stack, it keeps the record and returns nil.
func (m *memory) abandonDeployed(wanted contract.Identity) *contract.Orphan {
	old, r := *m.Record.Deployed, &m.Record
	m.OldState = oldStateRead{}
	if r.Plan != nil && r.Plan.Moved && r.Plan.Reviewed.Identity == wanted {
		return nil
	}
	left := &contract.Orphan{
		Reason: contract.ReasonIdentityChanged, Message: fmt.Sprintf("An edit moved it to the stack %s.", wanted),
		Deployment: old, Interrupted: r.Interrupted,
	}
	r.Interrupted, r.Reconciled, r.Drift = nil, nil, nil
	r.Outputs, r.Inventory, r.Managed = "", "", ""
	r.ApplyInterrupted, r.StateUnread, r.ManagedStale = false, false, false
	return left
}
