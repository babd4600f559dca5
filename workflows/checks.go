package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/backoff"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// driftPriority puts drift checks and the plans of held changes behind all else on a pool's queue, whose default is 3.
const driftPriority = 5

// resumeChecks makes up the times of the last checks, which a rebuilt workflow does not know. If all counted as due, an
// upgrade or an emptied Temporal would have a whole fleet check at once.
func (m *memory) resumeChecks(now time.Time) {
	policy, uid := m.Desired.Policy, m.Desired.Object.UID
	if reconciled := m.Record.Reconciled; reconciled != nil && policy.DriftInterval > 0 {
		m.DriftCheckedAt = staggered(now, policy.DriftInterval, uid)
		if m.DriftCheckedAt.Before(reconciled.RanAt) {
			m.DriftCheckedAt = reconciled.RanAt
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
	shortest := interval - interval/backoff.JitterFraction
	return now.Add(-backoff.Portion(shortest, seed))
}

// forgetHealth makes the health checks due at once.
func (m *memory) forgetHealth() {
	m.Record.Health = nil
	m.HealthCheckedAt, m.HealthFailures = time.Time{}, 0
}

// forgetChecks drops, after an apply, what the checks found before it.
func (m *memory) forgetChecks() {
	m.forgetHealth()
	if m.correctingDrift() {
		m.Record.Drift = &contract.Drift{}
	}
	m.doubtDrift()
}

// doubtDrift makes a drift check due at once, if the last one found anything.
func (m *memory) doubtDrift() {
	m.DriftInDoubt = m.Record.Drift != nil && (m.Record.Drift.Count > 0 || m.Record.Drift.Error != "")
}

// checkHealth runs a round of health checks.
func (l *lifecycle) checkHealth(ctx workflow.Context, next step) {
	verify := l.Desired.Promotion.Verify
	result, ended := l.check(ctx, next, func(ctx workflow.Context) *dispatch.Pending {
		d := l.Desired
		request := contract.HealthRequest{
			Object: d.Object, Checks: d.Policy.Health.Checks, Outputs: l.Record.Outputs, Inputs: l.Record.Deployed.Change.Inputs,
		}
		return dispatch.Start(ctx, dispatch.HealthTask(d.Policy.Pool, request), &l.WarmWorker)
	})
	if ended {
		l.concludeHealth(result, verify, workflow.Now(ctx))
	}
}

// checkDrift runs a drift check, which counts as a run if it finds something new.
func (l *lifecycle) checkDrift(ctx workflow.Context, next step) {
	deployed := l.Record.Deployed
	run := l.newRun(contract.CheckDrift, deployed.Change.Revision, "checking for drift", workflow.Now(ctx))
	request := contract.RunRequest{
		Object: l.Desired.Object, Operation: run.Operation, RecordAs: run.Name, Cause: run.Cause, KnownDrift: l.Record.Drift,
		Target: deployed.Fetched, StateExpected: deployed.Confirmed, ResourcesExpected: deployed.Populated, Timeout: l.Desired.Policy.RunTimeout,
	}
	result, ended := l.check(ctx, next, func(ctx workflow.Context) *dispatch.Pending {
		drift := dispatch.RunTask(l.Desired.Policy.Pool, request, "Check for drift")
		// The check may wait behind real changes for as long as there are any.
		drift.Options.Priority.PriorityKey, drift.Options.ScheduleToStartTimeout = driftPriority, 0
		return dispatch.Start(ctx, drift, &l.WarmWorker)
	})
	if !ended {
		return
	}
	if request.FoundNews(result) {
		l.recordOtherRun(run.Ended(result, workflow.Now(ctx)))
	}
	l.concludeDrift(result, workflow.Now(ctx))
}

// check runs a drift or health check in the place of the step's wait.
func (l *lifecycle) check(
	ctx workflow.Context, next step, start func(workflow.Context) *dispatch.Pending,
) (result contract.Result, ended bool) {
	result, ended = l.whileWaiting(ctx, next, start)
	if !ended || result.Reason != contract.ReasonWriteRefused {
		return result, ended
	}
	// A refusal says nothing about the stack, so the check stays due.
	now := workflow.Now(ctx)
	l.warn(result.Reason, "A check could not start. %s", result.Message)
	delayed := l.decide(now)
	delayed.until = now.Add(maxRefusedRetry)
	l.wait(ctx, delayed)
	return result, false
}

func (m *memory) concludeDrift(result contract.Result, now time.Time) {
	m.DriftCheckedAt, m.DriftInDoubt = now, false
	found := contract.Drift{Error: result.Message}
	switch {
	case result.Outcome == contract.Succeeded && result.Drift != nil:
		found = *result.Drift
	case result.Reason.AwaitsPod(): // The pod may never come, and then no check would ever finish.
	case result.Outcome != contract.Failed:
		return // The check did not finish, so it says nothing about the stack.
	case result.Reason == contract.ReasonOutOfSync,
		result.Reason == contract.ReasonStateMissing,
		result.Reason == contract.ReasonStateUnreadable:
		// The stack is not as it was deployed, so it is not Ready. A run repairs that, or says why it cannot.
		m.warn(result.Reason, "%s", result.Message)
		m.Record.Reconciled = nil
		if plan := m.Record.Plan; plan != nil && plan.ApprovalCause != "" {
			// Until that run no check can end the correction's wait, so the correction gives way to it.
			m.Record.Plan, m.Record.Drift = nil, &found
		}
		return
	}

	old := m.Record.Drift
	if old != nil && old.Equal(found) {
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

// concludeHealth records a round of health checks. verify is Promotion.Verify as it was when the round began.
func (m *memory) concludeHealth(result contract.Result, verify string, now time.Time) {
	m.HealthCheckedAt, m.HealthCheckedFor = now, verify
	health := contract.Health{Checks: m.Desired.Policy.Health.Checks}
	switch result.Outcome {
	case contract.Succeeded:
		m.HealthFailures, m.Record.Verified = 0, cmp.Or(verify, m.Record.Verified)
	case contract.Failed:
		if !m.unhealthy() {
			m.warn(contract.ReasonUnhealthy, "%s", result.Message)
		}
		m.HealthFailures++
		health.Failure, health.Persistent = result.Message, m.HealthFailures >= stallAfter
	default:
		return // The check did not finish, so it says nothing about the stack.
	}
	m.Record.Health = &health
}
