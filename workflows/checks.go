package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// driftPriority puts drift checks behind all else on a pool's queue, whose default is 3.
const driftPriority = 5

// watchOver is what there is to do for a stack that needs no run.
func (m *memory) watchOver(now time.Time) step {
	next := m.verdict()
	next.needsNoRun, next.until = true, m.resyncAt()
	if m.Desired.Policy.Preview {
		return next
	}
	return withCheck(withCheck(next, checkDrift, m.driftDue(), now), checkHealth, m.healthDue(), now)
}

// verdict is Ready, unless the stack's health or its outputs stand in the way.
func (m *memory) verdict() step {
	d, health := m.Desired, m.Record.Health
	revision := atRevision(m.Record.Reconciled.Change.Revision)
	switch {
	case d.Policy.Preview:
		return resting(contract.PhaseReady, contract.ReasonUpToDate, "The preview succeeded"+revision+".", "")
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
		return m.held()
	}
	return resting(contract.PhaseReady, contract.ReasonUpToDate, "The stack is up to date"+revision+".", "")
}

// withCheck turns a step into a check that is due, or ends its wait when one will be.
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

// correcting reports whether there is drift to repair.
func (m *memory) correcting() bool {
	return m.Desired.Policy.CorrectDrift && !m.Desired.Policy.Preview && m.Record.Drift != nil && m.Record.Drift.Count > 0
}

// longAgo stands for a check that is due at once, as the zero time stands for never.
var longAgo = time.Unix(1, 0)

func (m *memory) driftDue() time.Time {
	interval, last := m.Desired.Policy.DriftInterval, m.DriftCheckedAt
	switch {
	case interval == 0:
		return time.Time{}
	case m.DriftInDoubt:
		return longAgo
	case last.IsZero():
		last = m.Record.Reconciled.RanAt
	}
	return last.Add(jitter(interval, fmt.Sprint(m.Desired.Object.UID, last.UnixNano())))
}

func (m *memory) healthDue() time.Time {
	policy, last := m.Desired.Policy.Health, m.HealthCheckedAt
	seed := fmt.Sprint(m.Desired.Object.UID, last.UnixNano())
	switch {
	case policy.Checks == "":
		return time.Time{}
	case last.IsZero():
		return longAgo
	case m.Record.Health == nil:
		return last.Add(firstResume) // The last try was interrupted.
	case m.unhealthy():
		return last.Add(backoff(firstRetry, policy.Interval, m.HealthFailures, seed))
	}
	return last.Add(jitter(policy.Interval, seed))
}

// resumeChecks stands in for the times of the last checks, which a rebuilt workflow does not know.
// Were all taken to be due, an upgrade or an emptied Temporal would have a whole fleet check at once.
func (m *memory) resumeChecks(now time.Time) {
	policy, uid := m.Desired.Policy, m.Desired.Object.UID
	if settled := m.Record.Reconciled; settled != nil && policy.DriftInterval > 0 {
		if m.DriftCheckedAt = staggered(now, policy.DriftInterval, uid); m.DriftCheckedAt.Before(settled.RanAt) {
			m.DriftCheckedAt = settled.RanAt
		}
	}
	switch health := m.Record.Health; {
	case health == nil:
	case health.Persistent:
		m.HealthFailures = stallAfter
	case health.Failure == "" && policy.Health.Interval > 0:
		m.HealthCheckedAt = staggered(now, policy.Health.Interval, uid)
	}
}

// staggered is a past time from which the next check falls due within the interval, at a point that the seed picks.
func staggered(now time.Time, interval time.Duration, seed string) time.Time {
	shortest := interval - interval/jitterFraction
	return now.Add(-portion(shortest, seed))
}

// forgetChecks outdates, after an apply, what the checks found before it.
func (m *memory) forgetChecks() {
	m.Record.Health, m.HealthCheckedAt, m.HealthFailures = nil, time.Time{}, 0
	if m.correcting() {
		m.Record.Drift = &contract.Drift{}
	}
	m.DriftInDoubt = m.Record.Drift != nil && (m.Record.Drift.Count > 0 || m.Record.Drift.Error != "")
}

// check runs a drift or health check. It changes nothing, so it is dropped as soon
// as there is something better to do.
func (l *lifecycle) check(ctx workflow.Context, next step) {
	l.showStep(ctx, next)
	checkCtx, drop := workflow.WithCancel(ctx)
	defer drop()
	pending, asked := l.startCheck(checkCtx, next.action), l.Desired

	for !pending.ended {
		l.rest(ctx, time.Time{}, "", func() bool { return pending.ended || l.news })
		if l.Desired.Gone {
			return
		}
		l.takeStock(workflow.Now(ctx))
		instead := l.decide(workflow.Now(ctx))
		if instead.action != checkDrift && instead.action != checkHealth || l.Desired.Policy != asked.Policy {
			return
		}
		l.showStep(ctx, instead)
	}

	switch result, now := pending.result, workflow.Now(ctx); {
	case result.Reason == contract.ReasonWriteRefused:
		// It says nothing of the stack, so the check stays due.
		l.warn(result.Reason, "A check could not start. %s", result.Message)
		pause := l.decide(now)
		pause.until = now.Add(maxRefusedRetry)
		l.wait(ctx, pause)
	case next.action == checkDrift:
		l.concludeDrift(result, now)
	default:
		l.concludeHealth(result, now)
	}
}

func (m *memory) startCheck(ctx workflow.Context, check action) *dispatched {
	d, deployed := m.Desired, m.Record.Deployed
	if check == checkHealth {
		request := contract.HealthRequest{Object: d.Object, Checks: d.Policy.Health.Checks, Outputs: m.Record.Outputs, Inputs: deployed.Change.Inputs}
		return dispatch(ctx, healthTask(d.Policy.Pool, request), &m.Warm)
	}
	request := contract.RunRequest{
		Object: d.Object, Operation: contract.CheckDrift, Cause: "checking for drift",
		Target: deployed.Fetched, StateExpected: deployed.Confirmed, ResourcesExpected: deployed.Populated, Timeout: d.Policy.RunTimeout,
	}
	drift := runTask(d.Policy.Pool, request, "Check for drift")
	// It may wait behind real changes for as long as there are any.
	drift.options.Priority.PriorityKey, drift.options.ScheduleToStartTimeout = driftPriority, 0
	return dispatch(ctx, drift, &m.Warm)
}

func (m *memory) concludeDrift(result contract.Result, now time.Time) {
	m.DriftCheckedAt, m.DriftInDoubt = now, false
	found := contract.Drift{Error: result.Message}
	switch {
	case result.Outcome == contract.Succeeded && result.Drift != nil:
		found = *result.Drift
	case result.Outcome != contract.Failed:
		return // It says nothing of the stack.
	case result.Reason == contract.ReasonOutOfSync, result.Reason == contract.ReasonStateMissing, result.Reason == contract.ReasonStateUnreadable:
		// It is not what was deployed, so it is not Ready. A run repairs that, or says why it cannot.
		m.warn(result.Reason, "%s", result.Message)
		m.Record.Reconciled = nil
		return
	}

	old := m.Record.Drift
	if old != nil && old.Count == found.Count && old.Error == found.Error && slices.Equal(old.Resources, found.Resources) {
		return
	}
	m.Record.Drift = &found
	if plan := m.Record.Plan; plan != nil && plan.Refresh {
		m.Record.Plan = nil
	}
	if found.Error != "" {
		m.warn(contract.ReasonDriftUnknown, "%s", found.Error)
	} else if found.Count > 0 {
		m.warn(contract.ReasonDrifted, "%s", found)
	}
}

func (m *memory) concludeHealth(result contract.Result, now time.Time) {
	m.HealthCheckedAt = now
	health := contract.Health{Checks: m.Desired.Policy.Health.Checks}
	switch result.Outcome {
	case contract.Succeeded:
		m.HealthFailures = 0
	case contract.Failed:
		if !m.unhealthy() {
			m.warn(contract.ReasonUnhealthy, "%s", result.Message)
		}
		m.HealthFailures++
		health.Failure, health.Persistent = result.Message, m.HealthFailures >= stallAfter
	default:
		return // It says nothing of the stack.
	}
	m.Record.Health = &health
}
