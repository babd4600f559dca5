package workflows

import (
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// maxEvents bounds the events held while the controller is away.
const maxEvents = 32

// memory is all that a lifecycle knows, and the input of its next run.
//
// What Record points to is replaced and never changed in place, so that a plain
// copy of it can be sent, compared or gone back to.
type memory struct {
	Desired contract.Desired `json:"desired"`
	Record  contract.Record  `json:"record,omitzero"`
	// Successor is a newer object of the same name.
	Successor *contract.Desired `json:"successor,omitempty"`

	// Events have not been acknowledged by the controller.
	Events []contract.Event `json:"events,omitempty"`
	// Stored is the version of the record that the status was last known to have.
	Stored contract.RecordVersion `json:"stored,omitzero"`
	// Seen is what the memo of that name holds.
	Seen contract.IdleState `json:"seen,omitzero"`
	// Spent holds the requests that had acted when a backup was made, which has since been restored.
	Spent contract.Requests `json:"spent,omitzero"`
	// Reported says that the controller had the record when the last run ended.
	Reported bool `json:"reported,omitempty"`
	// Listed is the phase and reason that the search attributes hold.
	Listed string `json:"listed,omitempty"`

	contract.PendingInputs
	// ForcedEarlyAt is when force-finalize was signalled with no deletion known.
	ForcedEarlyAt time.Time `json:"forcedEarlyAt,omitzero"`
	// Override lists the locks that the next attempt may break.
	Override []string `json:"override,omitempty"`
	// LastIgnored describes the last signal or request that had no effect.
	LastIgnored string `json:"lastIgnored,omitempty"`

	// Warm is not in the record, as a move to another worker is worth no write.
	Warm affinity `json:"warm,omitzero"`
	// Refetch says that a failure has put what was fetched in doubt.
	Refetch bool        `json:"refetch,omitempty"`
	Left    leftReading `json:"left,omitzero"`
	// Surveyed says that a deleted object has had its one try at reading its state.
	Surveyed bool `json:"surveyed,omitempty"`
	// NeededSince is when the wait for prerequisites began.
	NeededSince time.Time `json:"neededSince,omitzero"`
	// Asked holds the runs already requested of stale prerequisites.
	Asked []contract.RunAgain `json:"asked,omitempty"`

	// These are not in the record, so that a check which finds nothing new writes nothing.
	DriftCheckedAt time.Time `json:"driftCheckedAt,omitzero"`
	// DriftInDoubt says that an apply may have repaired the drift on record.
	DriftInDoubt    bool      `json:"driftInDoubt,omitempty"`
	HealthCheckedAt time.Time `json:"healthCheckedAt,omitzero"`
	HealthFailures  int       `json:"healthFailures,omitempty"`
}

// takeStock brings the record up to date with what has arrived, before a decision.
func (l *lifecycle) takeStock(now time.Time) {
	l.news = false
	if stored := l.Desired.Record; l.Record.UID == "" || stored.Sequence > l.Record.Sequence {
		if l.recall(stored, now); stored.Sequence > 0 {
			l.resumeChecks(now)
		}
	}
	l.Desired.Record = contract.Record{}

	// The same snapshots hold the same files, whatever else has changed.
	if f, c := l.Record.Fetched, l.Desired.Change; f != nil && f.Change != c && f.Change.Inputs == c.Inputs && f.Change.Source == c.Source {
		fetched := *f
		fetched.Change = c
		l.Record.Fetched = &fetched
	}
	l.heedRestore()
	l.heedPolicy()
	l.heedRequests(now)
	l.heedApproval()
}

// recall takes up the record from the object's status, and the end of any attempt that it has in flight.
func (l *lifecycle) recall(stored contract.Record, now time.Time) {
	stored.Format = contract.RecordFormat // A new format alone is not worth a write.
	l.Record, l.Stored, l.reporter.published, l.reporter.waiting = stored, l.Desired.Stored, stored, nil
	l.Record.UID = l.Desired.Object.UID

	if l.RestoredAfterFinalize {
		l.revive()
	}
	ended := l.Ended
	l.Ended, l.RestoredAfterFinalize = nil, false
	switch current := stored.Current; {
	case current == nil || current.Outcome != "":
	case ended == nil || ended.Run != current.Name:
		l.noteState(contract.Result{}, current.Operation, now)
		l.pause(contract.Interrupted)
	default:
		result := ended.Result
		if result.Outcome != contract.Succeeded && l.takeCancel() {
			result.Outcome = contract.Cancelled
		}
		l.concludeRun(result, l.Desired.Requests, now)
	}
}

// heedPolicy drops what the spec no longer asks for.
func (m *memory) heedPolicy() {
	policy := m.Desired.Policy
	if policy.DriftInterval == 0 {
		m.Record.Drift, m.DriftCheckedAt = nil, time.Time{}
	} else if m.DriftCheckedAt.IsZero() && m.Record.Reconciled != nil {
		// Only the first check is counted from a run, or frequent runs would put it off for ever.
		m.DriftCheckedAt = m.Record.Reconciled.RanAt
	}
	if h := m.Record.Health; h != nil && h.Checks != policy.Health.Checks {
		m.Record.Health, m.HealthCheckedAt, m.HealthFailures = nil, time.Time{}, 0
	}
	switch plan := m.Record.Plan; {
	case m.approval() == "" || policy.Preview || m.Desired.Deletion != nil, plan != nil && m.lost(plan.Snapshots()...):
		m.Record.Plan = nil
	case plan != nil:
		m.amendPlan(func(p *contract.PendingPlan) { p.NeedsApproval = m.approval().RequiredFor(p.Changes) })
	}
}

// heedRequests acts on what people have asked for while no engine is running.
func (m *memory) heedRequests(now time.Time) {
	if m.takeCancel() {
		if m.Record.Current != nil {
			m.concludeRun(contract.Result{Outcome: contract.Cancelled, ReachedNoResource: true}, m.Desired.Requests, now)
		} else {
			m.ignore("cancel", "no run is in flight")
		}
	}

	if m.RetryAsked {
		m.RetryAsked = false
		switch {
		case m.Record.Setback != nil:
			m.retryAt(now)
		case m.unhealthy():
			m.HealthCheckedAt = time.Time{}
		default:
			m.ignore("retry", "nothing has failed; change a reconcile annotation to force a run")
		}
	}

	if isNew(m.Desired.Requests.Unlock, m.Record.Handled.Unlock, m.Spent.Unlock) {
		m.Record.Handled.Unlock = m.Desired.Requests.Unlock
		m.heedUnlock(now)
	}

	if m.resolveAsked() && (len(m.Desired.Requests.Resolutions) == 0 || len(m.Record.Interrupted) == 0 || m.Record.Deployed == nil && m.Record.Fetched == nil) {
		m.Record.Handled.Resolve = m.Desired.Requests.Resolve
		m.ignore("resolve", "it names no interrupted create; `holdfast resolve` writes a valid request")
	}
}

// heedUnlock overrides only the locks that the request names: one that has been taken since may be alive.
func (m *memory) heedUnlock(now time.Time) {
	unnamed := func(lock string) bool { return !slices.Contains(m.Desired.Requests.Locks, lock) }
	switch s := m.Record.Setback; {
	case s == nil || len(s.Locks) == 0:
		m.ignore("unlock", "the stack is not waiting for a lock")
	case slices.ContainsFunc(s.Locks, unnamed):
		m.ignore("unlock", "the stack is now waiting for another lock")
	default:
		m.Override = s.Locks
		m.warn(contract.ReasonUnlocked, "Overriding on request: %s", s.Message)
		m.retryAt(now)
	}
}

func (m *memory) resolveAsked() bool {
	return isNew(m.Desired.Requests.Resolve, m.Record.Handled.Resolve, m.Spent.Resolve)
}

// isNew reports whether an annotation's value has yet to act.
func isNew(value string, handled ...string) bool {
	return value != "" && !slices.Contains(handled, value)
}

// takeCancel reports, once, that a cancel has come by signal or annotation. Like
// the signal, the annotation takes back a retry that came before it.
func (m *memory) takeCancel() bool {
	asked := m.CancelAsked
	m.CancelAsked = false
	if isNew(m.Desired.Requests.Cancel, m.Record.Handled.Cancel, m.Spent.Cancel) {
		m.Record.Handled.Cancel, m.RetryAsked, asked = m.Desired.Requests.Cancel, false, true
	}
	return asked
}

// retryAt ends the wait after a setback.
func (m *memory) retryAt(now time.Time) {
	s := *m.Record.Setback
	if s.RetryAt = now; m.exhausted(&s) {
		s.Failures = 0
	}
	m.Record.Setback = &s
}

// forced reports whether force-finalize came after the deletion began. The signal
// can overtake the news of the deletion, whose time is known only to the second.
func (m *memory) forced() bool {
	d := m.Desired.Deletion
	return d != nil && (m.Forced || m.ForcedEarlyAt.After(d.Since.Add(time.Second)))
}

// prerequisites lists the objects that the desired state depends on.
func (m *memory) prerequisites() []contract.ObjectRef {
	var refs []contract.ObjectRef
	for _, p := range m.Desired.Prerequisites {
		refs = append(refs, p.Object)
	}
	return refs
}

func (m *memory) ignore(request, why string) {
	m.LastIgnored = request + ": " + why
	m.warn(contract.ReasonRequestIgnored, "Ignored %s.", m.LastIgnored)
}

func (m *memory) note(reason contract.Reason, format string, args ...any) {
	m.emit(contract.Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (m *memory) warn(reason contract.Reason, format string, args ...any) {
	m.emit(contract.Event{Warning: true, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (m *memory) emit(events ...contract.Event) {
	all := slices.Concat(m.Events, events)
	for i := range all {
		all[i].Message = contract.Clip(all[i].Message, contract.MaxMessage)
	}
	m.Events = all[max(0, len(all)-maxEvents):]
}
