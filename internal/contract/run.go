package contract

import (
	"cmp"
	"time"
)

// Outcome is how an attempt ended.
type Outcome string

// The outcomes. Only Failed counts as a failure.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Cancelled was stopped by a person.
	Cancelled Outcome = "cancelled"
	// Interrupted was stopped, or lost, for no fault of the stack's.
	Interrupted Outcome = "interrupted"
	// Blocked found something in its way and changed nothing.
	Blocked Outcome = "blocked"
)

// Run is one operation on one change. It takes several attempts if it is
// interrupted or has to wait for a lock.
type Run struct {
	Name       string           `json:"name"`
	Operation  Operation        `json:"operation"`
	Revision   string           `json:"revision,omitempty"`
	Generation int64            `json:"generation,omitempty"`
	Request    ReconcileRequest `json:"request,omitzero"`
	StartedAt  time.Time        `json:"startedAt,omitzero"`
	// Cause says why the run takes place.
	Cause string `json:"cause,omitempty"`
	// StackOperation is the name of the StackOperation that the run plans or carries out.
	StackOperation string `json:"stackOperation,omitempty"`
	// PlanID is that of the plan which the run made or carries out. Approver is set if a person approved that plan.
	PlanID   string   `json:"planID,omitempty"`
	Approver Approver `json:"approver,omitzero"`
	// Change is set while the run is current.
	Change Change `json:"change,omitzero"`
	// Ticket is the fencing token of the attempt in flight. Release 0.1.0 did not store it.
	Ticket string `json:"ticket,omitempty"`
	// Fallback is set while an attempt at an apply is in flight, unless that attempt moved the object to another stack.
	Fallback *Fallback `json:"fallback,omitempty"`

	EndedAt time.Time `json:"endedAt,omitzero"`
	// Outcome is that of the last attempt, and empty while one is in flight.
	Outcome Outcome `json:"outcome,omitempty"`
	// Reason is why a run did not succeed.
	Reason Reason `json:"reason,omitempty"`
	// LostAttempts counts the attempts whose workers were lost, and so may have recorded nothing.
	LostAttempts int `json:"lostAttempts,omitempty"`
	// Verb is the engine's own word for what ran.
	Verb      string        `json:"verb,omitempty"`
	Message   string        `json:"message,omitempty"`
	Permalink string        `json:"permalink,omitempty"`
	QueueWait time.Duration `json:"queueWait,omitempty"`
	// Site is that of the last attempt, and is set when the run has ended.
	Site Site `json:"site,omitzero"`
}

// MaxRunMessage keeps the record small. The setback has the whole message of the last attempt.
const MaxRunMessage = 1024

// Ended is the run as it stands after its last result.
func (r Run) Ended(result Result, now time.Time) Run {
	r.Change, r.Ticket, r.Fallback = Change{}, "", nil
	r.EndedAt, r.Outcome, r.Site = now, result.Outcome, result.Site
	r.Verb, r.Permalink, r.QueueWait = result.Verb, result.Permalink, result.QueueWait
	r.Reason, r.Message = result.Reason, Clip(result.Message, MaxRunMessage)
	if result.Planned != nil {
		r.PlanID = cmp.Or(r.PlanID, result.Planned.ID)
	}
	switch {
	case result.Outcome != Succeeded:
	case result.Drift != nil:
		r.Reason, r.Message = "", Clip(result.Drift.String(), MaxRunMessage)
	case result.Planned != nil && !r.Operation.InHistory():
		r.Reason, r.Message = "", result.Planned.Changes.String()
	default:
		r.Reason, r.Message = "", result.Changes.String()
	}
	return r
}

// LeftUnfinished is the run as it stands once its object has gone.
func (r Run) LeftUnfinished(site Site, now time.Time) Run {
	return r.Ended(Result{Outcome: Cancelled, Message: "Its object was finalized before the run had ended.", Site: site}, now)
}

// Fallback is what a record goes back to if the attempt in flight ends without reaching a resource. It is taken anew
// for each attempt, so it never undoes an earlier attempt that may have reached one.
type Fallback struct {
	// Deployed is nil if nothing was deployed before the attempt.
	Deployed *Deployment `json:"deployed,omitempty"`
}

// Setback is an attempt that did not succeed, and what follows from it.
type Setback struct {
	Change Change `json:"change,omitzero"`
	// Operation is empty if it was the fetch that failed.
	Operation Operation `json:"operation,omitempty"`
	Outcome   Outcome   `json:"outcome"`
	Reason    Reason    `json:"reason"`
	Message   string    `json:"message,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	// LastFailure is the message of an earlier attempt that failed, if this one ended in some other way.
	LastFailure string `json:"lastFailure,omitempty"`
	// Locks identifies what blocked the attempt, for an unlock to override.
	Locks []string `json:"locks,omitempty"`

	// Failures counts the failures in a row of equivalent changes.
	Failures int `json:"failures,omitempty"`
	// Repeats counts the attempts in a row with this outcome.
	Repeats int       `json:"repeats,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// RetryAt is zero if only a person or a new change ends the wait.
	RetryAt time.Time `json:"retryAt,omitzero"`
}
