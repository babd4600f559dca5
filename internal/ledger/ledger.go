// Package ledger keeps, for each object, who may start an engine and who has.
//
// Temporal cannot tell a dead worker from a silent one, and drops a result that it could not receive. A ledger makes up
// for both. It is one Secret, changed only by compare and swap, which admits one attempt at a time, says which locks in a
// backend are Holdfast's own, and remembers results.
package ledger

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/internal/stored"
)

// maxEnded is how many ended attempts a ledger remembers.
const maxEnded = 16

var (
	// ErrClosed says that the object has been finalized, so nothing may run for it.
	ErrClosed = errors.New("the object has been finalized")
	// ErrSuperseded says that an attempt's ticket is no longer good.
	ErrSuperseded = errors.New("a later attempt has been granted")
)

// Ledger is one object's ledger, as it is stored.
type Ledger struct {
	Format int `json:"format"`
	// Ticket is the only ticket with which an attempt may start.
	Ticket string `json:"ticket,omitempty"`
	Closed bool   `json:"closed,omitempty"`
	// ClosedAt is when the object was finalized, and Orphaned says that it left an orphan record which can destroy the stack.
	ClosedAt time.Time `json:"closedAt,omitzero"`
	Orphaned bool      `json:"orphaned,omitempty"`
	// Earlier names the other objects whose ledgers the ticket's attempt must inherit from.
	Earlier []contract.ObjectRef `json:"earlier,omitempty"`
	// Attempts ends with the latest attempt. Before that are the earlier attempts that may have left a lock.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Journals lists, for each stack, the creates that its state may lack.
	Journals map[string][]contract.JournalEntry `json:"journals,omitempty"`
	// Reached is the key of the stack on which a first apply was seen to reach a resource, in case its result is lost.
	Reached string `json:"reached,omitempty"`
	// StateCopy, if set, names the Secret that the ticket's attempt takes as its state.
	StateCopy string `json:"stateCopy,omitempty"`
}

// Attempt is one start of a runner.
type Attempt struct {
	Ticket    string    `json:"ticket"`
	Run       string    `json:"run"`
	Place     Place     `json:"holder"`
	StartedAt time.Time `json:"startedAt"`
	// Stack is the key of the identity that the attempt ran on.
	Stack string `json:"stack,omitempty"`
	// Account is that identity's, which its key leaves out.
	Account string `json:"account,omitempty"`
	// EnginePIDs are the processes that may have taken a lock in the backend.
	EnginePIDs []int `json:"enginePIDs,omitempty"`
	// PodMissedAt is when the holder's pod was first found to be gone.
	PodMissedAt time.Time `json:"podMissedAt,omitzero"`
	// EndedAt is set once the attempt has provably ended.
	EndedAt time.Time `json:"endedAt,omitzero"`
	// Result is set if the attempt recorded its own end, or was found to have run out of memory.
	Result *contract.Result `json:"result,omitempty"`
	// ReachedNoResource says that the attempt ended in good order, having reached no resource.
	ReachedNoResource bool `json:"untouched,omitempty"`
	// Orderly says that the engine ended by itself, and left no lock.
	Orderly bool `json:"orderly,omitempty"`
	// Populated says that the attempt found a resource in the state afterwards.
	Populated bool `json:"populated,omitempty"`
}

// UnmarshalJSON drops the end of the log, which release 0.1.0 stored in a result. It is as strict as stored.Decode.
func (a *Attempt) UnmarshalJSON(text []byte) error {
	type fields Attempt
	var read struct {
		fields
		Result *struct {
			contract.Result
			Log   []string `json:"log"`
			Lines int      `json:"lines"`
		} `json:"result"`
	}
	err := stored.Decode(text, &read)
	if *a = Attempt(read.fields); read.Result != nil {
		a.Result = &read.Result.Result
	}
	return err
}

// MayHaveEmptied reports whether the attempt may have removed the state's last resource unnoticed. It has not if it reached
// no resource, left a resource in the state, or succeeded, in which case its result says what the state contains.
func (a Attempt) MayHaveEmptied() bool { return !a.ReachedNoResource && !a.Populated && !a.Orderly }

// EndedRun reports whether the attempt has a result that is also its run's, so that the run needs no further attempt.
func (a Attempt) EndedRun() bool {
	return a.Result != nil && (a.Result.Outcome == contract.Succeeded || a.Result.Outcome == contract.Failed)
}

// Place says where an attempt runs.
type Place struct {
	Node      string `json:"node,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
	PodUID    string `json:"podUID,omitempty"`
	Container string `json:"container,omitempty"`
	Host      string `json:"host"`
	// PIDSpace tells whether two holders see the same processes.
	PIDSpace string     `json:"pidSpace,omitempty"`
	Runner   process.ID `json:"runner"`
	// GraceSeconds is the pod's termination grace period, for which its processes may outlive a forced deletion.
	GraceSeconds int64 `json:"graceSeconds,omitempty"`
}

func (h Place) String() string {
	if h.Pod != "" {
		return fmt.Sprintf("pod %s/%s on node %s", h.Namespace, h.Pod, h.Node)
	}
	return fmt.Sprintf("process %d on %s", h.Runner.PID, h.Host)
}

// Attempt returns the attempt that started with the ticket, or nil.
func (l *Ledger) Attempt(ticket string) *Attempt {
	i := slices.IndexFunc(l.Attempts, func(a Attempt) bool { return a.Ticket == ticket })
	if i < 0 {
		return nil
	}
	return &l.Attempts[i]
}

// LastState returns what the last attempt on the stack found in its state. known is false while an attempt may still be
// running, or if an attempt may have reached a resource and did not read the state afterwards. The summary is nil if no
// attempt has read or changed the state.
func (l *Ledger) LastState(stack contract.Identity) (summary *contract.StateSummary, known bool) {
	for _, attempt := range slices.Backward(l.Attempts) {
		switch r := attempt.Result; {
		case attempt.Stack != stack.Key():
		case r != nil && r.State != nil:
			return r.State, true
		case !attempt.ReachedNoResource && !attempt.Orderly:
			return nil, false
		}
	}
	return nil, true
}

// Prune keeps only what identifies the locks of the attempts, which must all have ended. If there are too many attempts,
// those least likely to have left a lock go first, so that hours of retries against a backend that is away do not crowd
// out a crash.
func (l *Ledger) Prune() {
	l.Attempts = slices.DeleteFunc(l.Attempts, func(a Attempt) bool { return len(a.EnginePIDs) == 0 })
	for len(l.Attempts) > maxEnded {
		i := slices.IndexFunc(l.Attempts, func(a Attempt) bool { return a.ReachedNoResource && a.Orderly })
		if i < 0 {
			i = max(0, slices.IndexFunc(l.Attempts, func(a Attempt) bool { return a.ReachedNoResource }))
		}
		l.Attempts = slices.Delete(l.Attempts, i, i+1)
	}
	for i := range l.Attempts {
		l.Attempts[i].Result = nil
	}
}

// ForgetLocks drops the earlier attempts on the last attempt's stack. Call it when the last attempt has locked and
// unlocked the stack, which shows that no earlier attempt has left a lock there.
func (l *Ledger) ForgetLocks() {
	last := l.Attempts[len(l.Attempts)-1]
	last.EnginePIDs = nil
	l.Attempts = append(slices.DeleteFunc(l.Attempts, func(a Attempt) bool { return a.Stack == last.Stack }), last)
}

// resultOf returns the result of the run's attempt in flight, or that of an earlier attempt which ended the run.
func (l *Ledger) resultOf(run contract.Run) *contract.Result {
	if len(l.Attempts) == 0 {
		return nil
	}
	last := l.Attempts[len(l.Attempts)-1]
	if last.Run == run.Name && (last.Ticket == run.Ticket || last.EndedRun()) {
		return last.Result
	}
	return nil
}

func (l *Ledger) close() {
	l.Ticket = ""
	l.Closed = true
	if l.ClosedAt.IsZero() {
		l.ClosedAt = time.Now()
	}
}
