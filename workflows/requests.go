package workflows

import (
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// applyRequests acts on what people have asked for while no engine is running.
func (m *memory) applyRequests(now time.Time) {
	if m.takeCancel() {
		switch {
		case m.Record.Current != nil:
			m.concludeAttempt(contract.Result{Outcome: contract.Cancelled, ReachedNoResource: true}, m.Desired.Requests, now)
		case m.Record.Operation != nil:
			m.cancelOperation(now)
		default:
			m.ignore("cancel", "no run is in flight")
		}
	}

	if m.RetryAsked {
		held := m.Record.DestroyHold != nil
		m.RetryAsked, m.Record.DestroyHold = false, nil
		switch {
		case m.Record.Hindrance() != nil:
			m.endWait(now)
		case held:
		case m.unhealthy():
			m.HealthCheckedAt = time.Time{}
		default:
			m.ignore("retry", "nothing has failed; change a reconcile annotation to force a run")
		}
	}

	if isNew(m.Desired.Requests.Unlock, m.Record.Handled.Unlock, m.HandledInBackup.Unlock) {
		m.Record.Handled.Unlock = m.Desired.Requests.Unlock
		m.applyUnlock(now)
	}
	// The field acts once, as an annotation does, since a backend may give a later lock the same id.
	if id := m.Desired.Requests.UnlockInSpec; id != m.Record.Handled.UnlockInSpec {
		m.Record.Handled.UnlockInSpec = id
		if s := m.Record.Hindrance(); s != nil && id != m.HandledInBackup.UnlockInSpec && slices.Equal(s.Locks, []string{id}) {
			m.LocksToBreak = s.Locks
		}
	}

	hasStack := m.Record.Deployed != nil || m.Record.Fetched != nil
	canResolve := len(m.Desired.Requests.Resolutions) > 0 && len(m.Record.Interrupted) > 0 && hasStack
	if m.resolveAsked() && !canResolve {
		m.Record.Handled.Resolve = m.Desired.Requests.Resolve
		m.ignore("resolve", "it names no interrupted create; `holdfast resolve` writes a valid request")
	}
}

// applyUnlock overrides only the locks that the request names: the holder of a lock that was taken since may be alive.
func (m *memory) applyUnlock(now time.Time) {
	unnamed := func(lock string) bool { return !slices.Contains(m.Desired.Requests.Locks, lock) }
	switch s := m.Record.Hindrance(); {
	case s == nil || len(s.Locks) == 0:
		m.ignore("unlock", "the stack is not waiting for a lock")
	case slices.ContainsFunc(s.Locks, unnamed):
		m.ignore("unlock", "the stack is now waiting for another lock")
	default:
		m.LocksToBreak = s.Locks
		m.warn(contract.ReasonUnlocked, "Overriding on request: %s", s.Message)
		m.endWait(now)
	}
}

// endWait ends the wait after the setback that is the record's Hindrance.
func (m *memory) endWait(now time.Time) {
	op := m.Record.Operation
	if op == nil || op.Setback == nil {
		m.retryAt(now)
		return
	}
	s := *op.Setback
	s.RetryAt = now
	m.amendOperation(func(o *contract.ActiveOperation) { o.Setback = &s })
}

func (m *memory) resolveAsked() bool {
	return isNew(m.Desired.Requests.Resolve, m.Record.Handled.Resolve, m.HandledInBackup.Resolve)
}

// isNew reports whether an annotation's value has yet to act.
func isNew(value string, handled ...string) bool {
	return value != "" && !slices.Contains(handled, value)
}

// takeCancel reports, once, that a cancel has come by signal or annotation. Like the signal, the annotation takes back
// a retry that came before it.
func (m *memory) takeCancel() bool {
	asked := m.CancelAsked
	m.CancelAsked = false
	if isNew(m.Desired.Requests.Cancel, m.Record.Handled.Cancel, m.HandledInBackup.Cancel) {
		m.Record.Handled.Cancel = m.Desired.Requests.Cancel
		m.RetryAsked = false
		asked = true
	}
	return asked
}

// forced reports whether force-finalize came after the deletion began. The signal can arrive before the desired state
// that tells of the deletion, whose time is known only to the second.
func (m *memory) forced() bool {
	d := m.Desired.Deletion
	return d != nil && (m.Forced || m.ForcedEarlyAt.After(d.Since.Add(time.Second)))
}
