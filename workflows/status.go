package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// maxBlockers bounds the blockers in a status. The rest come into view as the first ones go.
const maxBlockers = 50

// publishStep records the step in the record, and has the record reported if anything in it is new.
func (l *lifecycle) publishStep(ctx workflow.Context, next step) {
	status := next.status
	if p := l.Desired.Problem; p != nil && status.Reason == p.Reason && status.Message != l.Record.Status.Message {
		l.warn(p.Reason, "%s", status.Message)
	}
	if status.Reason == contract.ReasonPrerequisite && l.Record.Status.Reason != status.Reason {
		l.inform(status.Reason, "%s", status.Message)
	}
	l.recordStep(next, workflow.Now(ctx))
	l.updateVisibility(ctx)
	unsent := slices.ContainsFunc(l.Events, func(e contract.Event) bool { return e.Sequence == 0 })
	if unsent || !l.reporter.has(l.Record) {
		l.publish()
	}
}

// recordStep sets all that the record says about a step: the status for people, and the readiness for code. Both then
// describe the newest desired state.
func (m *memory) recordStep(next step, now time.Time) {
	m.Record.Generation = m.Desired.Generation
	m.Record.PromotionToken = m.PromotionToken
	if m.Desired.Problem == nil {
		m.Record.Request = m.Desired.Change.Request
	}
	m.setStatus(next.status, now)
	m.setReadiness(next)
}

// setStatus sets what people read, and decides nothing. A wait keeps its start for as long as it keeps its reason.
func (m *memory) setStatus(status contract.Status, now time.Time) {
	status.Message = contract.Clip(status.Message, contract.MaxMessage)
	status.Blockers = status.Blockers[:min(len(status.Blockers), maxBlockers)]
	status.Since = now
	if old := m.Record.Status; old.Phase == status.Phase && old.Reason == status.Reason {
		status.Since = old.Since
	}
	m.Record.Status = status
}

// setReadiness sets what dependents and rollouts go by.
func (m *memory) setReadiness(next step) {
	m.Record.Readiness = next.readiness
	// A write that the cluster refuses says nothing about the change, and so must not fail a rollout.
	if next.status.Phase == contract.PhaseStalled && next.status.Reason != contract.ReasonWriteRefused {
		m.Record.Readiness = contract.Stuck
	}
	if !m.Record.IsIdle() {
		return
	}
	m.Record.LastHealthyPromotion = m.Record.PromotionToken
	if policy := m.Desired.Policy; next.needsNoRun && m.verifying() && (policy.Health.Checks == "" || policy.Preview) {
		m.Record.Verified = m.Desired.Promotion.Verify // There are no checks to pass.
	}
}

func atRevision(revision string) string {
	if revision == "" {
		return ""
	}
	return " at revision " + revision
}
