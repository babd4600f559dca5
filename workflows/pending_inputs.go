package workflows

import (
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// applyPendingInputs brings the record in line with the desired state and with people's requests, before a decision.
func (l *lifecycle) applyPendingInputs(now time.Time) {
	l.signalled = false
	if stored := l.Desired.Record; l.Record.UID == "" || stored.Sequence > l.Record.Sequence {
		l.loadRecord(stored, now)
		if stored.Sequence > 0 {
			l.resumeChecks(now)
		}
	}
	l.Desired.Record = contract.Record{}

	// The same snapshots contain the same files, whatever else has changed, so no new fetch is needed.
	f, c := l.Record.Fetched, l.Desired.Change
	if f != nil && f.Change != c && f.Change.Inputs == c.Inputs && f.Change.Source == c.Source {
		fetched := *f
		fetched.Change = c
		l.Record.Fetched = &fetched
	}
	l.detectRestore()
	l.applyPolicy()
	l.applyPromotion(now)
	l.applyOperations(now)
	l.applyRequests(now)
	l.applyApprovals(now)
}

// loadRecord replaces the record with the copy from the object's status, and ends any attempt that the copy has in flight.
func (l *lifecycle) loadRecord(stored contract.Record, now time.Time) {
	stored.Format = contract.RecordFormat // A new format alone is not worth a write.
	l.Record, l.Stored, l.PromotionToken = stored, l.Desired.Stored, stored.PromotionToken
	l.reporter.published, l.reporter.waiting = stored, nil
	l.Record.UID = l.Desired.Object.UID

	if l.RestoredAfterFinalize {
		l.undoDeletion()
	}
	ended := l.Ended
	l.Ended, l.RestoredAfterFinalize = nil, false
	switch current := stored.Current; {
	case current == nil || current.Outcome != "":
	case ended == nil || ended.Run != current.Name:
		l.recordEffectOnState(contract.Result{}, current.Operation, now)
		l.doubtOperation()
		l.endAttempt(contract.Interrupted)
	default:
		result := ended.Result
		if result.Outcome != contract.Succeeded && l.takeCancel() {
			result.Outcome = contract.Cancelled
		}
		l.concludeAttempt(result, l.Desired.Requests, now)
	}
}

// applyPolicy drops the results of checks and the plan where the spec no longer asks for them. For a plan that stays, it
// works out again whether approval is needed.
func (m *memory) applyPolicy() {
	policy := m.Desired.Policy
	if policy.DriftInterval == 0 {
		m.Record.Drift, m.DriftCheckedAt = nil, time.Time{}
	} else if m.DriftCheckedAt.IsZero() && m.Record.Reconciled != nil {
		// Only the first check is timed from a run, or frequent runs would put the checks off for ever.
		m.DriftCheckedAt = m.Record.Reconciled.RanAt
	}
	if h := m.Record.Health; h != nil && h.Checks != policy.Health.Checks {
		m.forgetHealth()
	}
	switch plan := m.Record.Plan; {
	case !m.plansFirst(), plan != nil && m.anyLost(plan.Snapshots()...):
		m.Record.Plan = nil
	case plan != nil:
		m.amendPlan(func(p *contract.PendingPlan) { p.NeedsApproval = m.needsApproval(p.Planned) })
	}
}
