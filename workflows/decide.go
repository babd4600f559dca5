package workflows

import (
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// decide says what to do next. It changes nothing.
func (m *memory) decide(now time.Time) step {
	accountDue := m.accountDue()
	if !accountDue.IsZero() && !now.Before(accountDue) {
		return step{action: findAccount}
	}
	if m.Desired.Deletion != nil {
		return m.decideDeletion(now)
	}
	next := m.withOperation(m.decideChange(now), now)
	if !m.Desired.Policy.Suspend && (next.action == wait || next.action == checkDrift) {
		next = withCheck(withCheck(next, planHeld, m.heldPlanDue(), now), digestHeld, m.digestDue(), now)
	}
	if next.action == wait {
		next = withCheck(next, findAccount, accountDue, now)
	}
	return next
}

// decideChange is the next step for the desired change: the first guard that matches wins.
func (m *memory) decideChange(now time.Time) step {
	d, r := m.Desired, m.Record

	switch {
	case m.isHandOverRecipient():
		return step{action: adopt}
	case d.Policy.Suspend:
		return m.suspended()
	case m.resolveAsked() && d.Problem == nil && m.needsFetch() && !m.fetchFailed():
		return m.fetching() // The spec may have been corrected so that the import can work.
	case m.resolveAsked():
		return m.resolving()
	case d.Problem != nil:
		return m.stalled()
	case m.backingOff(now):
		return m.afterSetback()
	case m.needsFetch():
		return m.fetching()
	}

	if blocked, ok := m.awaitOwnership(r.Fetched.Identity); ok && !d.Policy.Preview {
		return blocked
	}
	if m.canAdopt() {
		return step{action: adopt}
	}
	cause := m.causeToRun(now)
	if cause == "" {
		return m.decideChecks(now)
	}

	// A run is needed. The guards from here on are the reasons for which it has to wait.
	if d.Promotion.None {
		return m.heldForRollout()
	}
	if blocked, ok := m.awaitPrerequisites(now); ok {
		return blocked
	}
	if d.Policy.Preview {
		return m.attemptStep(contract.Preview, *r.Fetched, cause)
	}
	if m.approval() != "" {
		return m.decideWithPlan(now, cause)
	}
	return m.attemptStep(contract.Apply, *r.Fetched, cause)
}

// stalled is the wait for a problem with the inputs. A Secret that is missing may
// be one that a prerequisite is about to write, which is no cause for alarm.
func (m *memory) stalled() step {
	problem := m.Desired.Problem
	if blocked, ok := m.awaitPrerequisites(time.Time{}); ok && problem.Absent {
		blocked.status.Message += " Also: " + problem.Message
		return blocked
	}
	if p := m.Desired.Promotion; p.None && p.Held != "" { // The rollout reads the outputs once their stack has run.
		held := m.heldForRollout()
		held.status.Message += " Also: " + problem.Message
		return held
	}
	return stalledBy(problem)
}

// suspended leaves a healthy stack Ready for as long as it is up to date.
func (m *memory) suspended() step {
	const next = "Goes on when spec.suspend is cleared."
	if m.Desired.Problem != nil || !m.Record.UpToDate(m.Desired.Change) {
		return waiting(contract.PhaseWaiting, contract.ReasonSuspended, "The object is suspended, so its changes wait.", next)
	}
	switch ready := m.readyStep(); ready.status.Reason {
	case contract.ReasonUpToDate:
		return idle(contract.PhaseReady, contract.ReasonSuspended, "The stack is up to date, and suspended.", next)
	case contract.ReasonCheckingHealth, contract.ReasonUnhealthy:
		return waiting(contract.PhaseWaiting, contract.ReasonSuspended, "The object is suspended, and has yet to pass its health checks.", next)
	default:
		return ready
	}
}

// fetching is the step that fetches. It leaves the status alone where the fetch may well end in no run, so that Ready
// does not flicker.
func (m *memory) fetching() step {
	d := m.Desired
	if d.Deletion == nil && m.setback() == nil && m.mayNeedNoRun() {
		return step{action: fetch}
	}
	return step{action: fetch, status: m.fetchingStatus()}
}

func (m *memory) fetchingStatus() contract.Status {
	return m.busyStatus(contract.ReasonFetching, "Fetching the source"+atRevision(m.Desired.Change.Revision)+".")
}

func (m *memory) fetchFailed() bool {
	s := m.setback()
	return s != nil && s.Operation == ""
}

// resolving is the step that settles interrupted creates. It uses the present spec if that names the deployed stack,
// and else the deployed change. Nothing may be deployed yet: a first apply can be held by creates that it found in the
// state.
func (m *memory) resolving() step {
	target, deployed := m.Record.Fetched, m.Record.Deployed
	present := m.Desired.Deletion == nil && !m.needsFetch()
	if deployed != nil && (!m.Record.FetchedDeployedStack() || !present && !m.anyLost(deployed.Snapshots()...)) {
		target = &deployed.Fetched
	}
	return m.attemptStep(contract.Resolve, *target, "asked to settle interrupted creates")
}
