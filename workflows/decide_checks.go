package workflows

import (
	"fmt"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/backoff"
)

// decideChecks is the next step of a stack that needs no run: a check that is due, or the wait for one.
func (m *memory) decideChecks(now time.Time) step {
	next := m.readyStep()
	next.needsNoRun, next.until = true, m.resyncAt()
	if m.Desired.Policy.Preview {
		return next
	}
	return withCheck(withCheck(next, checkDrift, m.driftDue(), now), checkHealth, m.healthDue(), now)
}

// readyStep is the wait of a stack that needs no run. It is Ready, unless the outputs, the health checks or a held change
// stand in the way.
func (m *memory) readyStep() step {
	d, health := m.Desired, m.Record.Health
	revision := atRevision(m.Record.Reconciled.Change.Revision)
	switch {
	case d.Policy.Preview:
		return idle(contract.PhaseReady, contract.ReasonUpToDate, "The preview succeeded"+revision+".", "")
	case d.OutputsSeen != "" && d.OutputsSeen != m.Record.OutputsVersion():
		return waiting(contract.PhaseRunning, contract.ReasonWritingOutputs, "Writing the outputs to their Secret.", "")
	case d.OutputsProblem != nil:
		return stalledBy(d.OutputsProblem)
	case d.Policy.Health.Checks != "" && health == nil:
		return waiting(contract.PhaseRunning, contract.ReasonCheckingHealth, "Running the health checks.", "")
	case m.unhealthy() && health.Persistent:
		return waiting(contract.PhaseStalled, contract.ReasonUnhealthy, health.Failure, "Keeps checking.")
	case m.unhealthy():
		return waiting(contract.PhaseWaiting, contract.ReasonUnhealthy, health.Failure, "Keeps checking.")
	case d.Promotion.Held != "" && !d.Promotion.None:
		return m.heldForRollout()
	}
	return idle(contract.PhaseReady, contract.ReasonUpToDate, "The stack is up to date"+revision+".", "")
}

// withCheck turns a step into the check if that is due, and else makes the step's wait end when the check will be.
func withCheck(next step, check action, due, now time.Time) step {
	switch {
	case due.IsZero():
	case !now.Before(due):
		next.action = check
	case next.until.IsZero() || due.Before(next.until):
		next.until = due
	}
	return next
}

func (m *memory) unhealthy() bool { return m.Record.Health != nil && m.Record.Health.Failure != "" }

// correctingDrift reports whether there is drift to repair.
func (m *memory) correctingDrift() bool {
	return m.Desired.Policy.CorrectDrift && !m.Desired.Policy.Preview && m.Record.Drift != nil && m.Record.Drift.Count > 0
}

// longAgo stands for a check that is due at once, as the zero time stands for never.
var longAgo = time.Unix(1, 0)

func (m *memory) driftDue() time.Time {
	interval, last := m.Desired.Policy.DriftInterval, m.DriftCheckedAt
	switch {
	case interval == 0:
		return time.Time{}
	case m.DriftInDoubt, last.IsZero() && m.Record.Reconciled == nil:
		return longAgo
	case last.IsZero():
		last = m.Record.Reconciled.RanAt
	}
	return last.Add(backoff.Jitter(interval, fmt.Sprint(m.Desired.Object.UID, last.UnixNano())))
}

func (m *memory) healthDue() time.Time {
	policy, last := m.Desired.Policy.Health, m.HealthCheckedAt
	seed := fmt.Sprint(m.Desired.Object.UID, last.UnixNano())
	switch {
	case policy.Checks == "":
		return time.Time{}
	case last.IsZero(), m.verifying() && m.HealthCheckedFor != m.Desired.Promotion.Verify:
		return longAgo
	case m.Record.Health == nil, m.verifying() && !m.unhealthy():
		return last.Add(firstResume) // The last try was interrupted.
	case m.unhealthy():
		return last.Add(backoff.Delay(firstRetry, policy.Interval, m.HealthFailures, seed))
	}
	return last.Add(backoff.Jitter(policy.Interval, seed))
}
