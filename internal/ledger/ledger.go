// Package ledger keeps, for each object, who may start an engine and who has.
//
// Temporal cannot tell a dead worker from a silent one, and drops a result that
// it could not receive. The ledger is one Secret, changed only by compare and
// swap, so it can: it admits one attempt at a time, says which locks are our
// own, and remembers results.
package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/stored"
)

const (
	secretType = "holdfast.dev/ledger"
	dataField  = "ledger.json"
	maxEnded   = 16
	// format must not rise while an attempt is open: an earlier release's worker may be draining, and has yet to write its result.
	format = 1
)

var (
	// ErrClosed says that the object has been finalized, so nothing may run for it.
	ErrClosed = errors.New("the object has been finalized")
	// ErrSuperseded says that an attempt's ticket is no longer good.
	ErrSuperseded = errors.New("a later attempt has been granted")
)

// Ledger is the stored form.
type Ledger struct {
	Format int `json:"format"`
	// Ticket is the one with which an attempt may start.
	Ticket string `json:"ticket,omitempty"`
	Closed bool   `json:"closed,omitempty"`
	// ClosedAt is when its object was released, and Orphaned says that an orphan record which can destroy was written for that.
	ClosedAt time.Time `json:"closedAt,omitzero"`
	Orphaned bool      `json:"orphaned,omitempty"`
	// Earlier names the other objects whose ledgers the ticket's attempt must inherit from.
	Earlier []contract.ObjectRef `json:"earlier,omitempty"`
	// Attempts holds the last attempt, after any earlier ones that may have left a lock.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Journals holds, for each stack, the creates that its state may lack.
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
	Holder    Holder    `json:"holder"`
	StartedAt time.Time `json:"startedAt"`
	// Stack is the key of the identity that it ran on.
	Stack string `json:"stack,omitempty"`
	// EnginePIDs are the processes that may have taken a lock in the backend.
	EnginePIDs []int `json:"enginePIDs,omitempty"`
	// PodMissedAt is when the holder's pod was first found to be gone.
	PodMissedAt time.Time `json:"podMissedAt,omitzero"`
	// EndedAt is set once the attempt has provably ended.
	EndedAt time.Time `json:"endedAt,omitzero"`
	// Result is set if the attempt said so itself.
	Result *contract.Result `json:"result,omitempty"`
	// Untouched says that it ended in good order, having reached no resource.
	Untouched bool `json:"untouched,omitempty"`
	// Orderly says that its engine came to an end of its own accord, and gave any lock back.
	Orderly bool `json:"orderly,omitempty"`
	// Populated says that it found a resource in the state afterwards.
	Populated bool `json:"populated,omitempty"`
}

// MayHaveEmptied is false of an attempt that reached no resource or left one in the state, and of one that succeeded, whose survey is on record.
func (a Attempt) MayHaveEmptied() bool { return !a.Untouched && !a.Populated && !a.Orderly }

// EndedRun reports whether the attempt has a result that is also its run's, so that the run needs no further attempt.
func (a Attempt) EndedRun() bool {
	return a.Result != nil && (a.Result.Outcome == contract.Succeeded || a.Result.Outcome == contract.Failed)
}

// Holder says where an attempt runs.
type Holder struct {
	Node      string `json:"node,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
	PodUID    string `json:"podUID,omitempty"`
	Container string `json:"container,omitempty"`
	Host      string `json:"host"`
	// PIDSpace tells whether two holders see the same processes.
	PIDSpace string     `json:"pidSpace,omitempty"`
	Runner   process.ID `json:"runner"`
}

func (h Holder) String() string {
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

// Survey returns what the last attempt on the stack found in its state. known is false while an attempt may still be running, or
// if it may have reached a resource and did not read the state afterwards. The survey is nil if there was nothing new to find.
func (l *Ledger) Survey(stack contract.Identity) (survey *contract.StateSummary, known bool) {
	for _, attempt := range slices.Backward(l.Attempts) {
		switch r := attempt.Result; {
		case attempt.Stack != stack.Key():
		case r != nil && r.State != nil:
			return r.State, true
		case !attempt.Untouched && !attempt.Orderly:
			return nil, false
		}
	}
	return nil, true
}

// Prune keeps, of attempts that have all ended, only what tells their locks from
// others'. If they are too many, those least likely to have left one go first, so
// that hours of retries against a backend that is away do not crowd out a crash.
func (l *Ledger) Prune() {
	l.Attempts = slices.DeleteFunc(l.Attempts, func(a Attempt) bool { return len(a.EnginePIDs) == 0 })
	for len(l.Attempts) > maxEnded {
		i := slices.IndexFunc(l.Attempts, func(a Attempt) bool { return a.Untouched && a.Orderly })
		if i < 0 {
			i = max(0, slices.IndexFunc(l.Attempts, func(a Attempt) bool { return a.Untouched }))
		}
		l.Attempts = slices.Delete(l.Attempts, i, i+1)
	}
	for i := range l.Attempts {
		l.Attempts[i].Result = nil
	}
}

// ForgetLocks is for when the last attempt held its stack's lock and gave it back,
// which shows that no earlier one has left a lock there.
func (l *Ledger) ForgetLocks() {
	last := l.Attempts[len(l.Attempts)-1]
	last.EnginePIDs = nil
	l.Attempts = append(slices.DeleteFunc(l.Attempts, func(a Attempt) bool { return a.Stack == last.Stack }), last)
}

// Store reads and writes ledgers in the operator's namespace.
type Store struct {
	// Client must not read Secrets from a cache.
	Client    client.Client
	Namespace string
}

// Name is the name of the Secret that holds the object's ledger.
func Name(owner contract.ObjectRef) string { return "ledger-" + owner.UID }

// Permit is what one attempt is granted.
type Permit struct {
	Ticket, StateCopy string
	Earlier           []contract.ObjectRef
	// Interrupted is what the status lists of the stack's interrupted creates, and Run the run that the ticket is for.
	Run         string
	Stack       contract.Identity
	Interrupted []contract.InterruptedCreate
}

// Grant makes the permit's ticket the only one with which an attempt may start. It is the
// only way in which a ledger comes to exist, or opens again.
func (s *Store) Grant(ctx context.Context, owner contract.ObjectRef, permit Permit) error {
	grant := func(l *Ledger) error {
		l.Ticket, l.StateCopy, l.Earlier, l.Closed, l.ClosedAt = permit.Ticket, permit.StateCopy, permit.Earlier, false, time.Time{}
		l.recoverJournal(permit)
		return nil
	}
	if err := s.Update(ctx, owner, grant); !errors.Is(err, ErrClosed) {
		return err
	}
	var l Ledger
	return errors.Join(grant(&l), write(&corev1.Secret{ObjectMeta: snapshot.OwnedBy(owner, s.Namespace, Name(owner)), Type: secretType}, &l,
		func(secret *corev1.Secret) error { return s.Client.Create(ctx, secret) }))
}

// Revoke takes back a ticket, which a task in a restored Temporal could otherwise still start with.
func (s *Store) Revoke(ctx context.Context, owner contract.ObjectRef, ticket string) error {
	return s.amend(ctx, owner, func(l *Ledger) {
		if l.Ticket == ticket && l.Attempt(ticket) == nil {
			l.Ticket = ""
		}
	})
}

// Close stops the attempt in flight and admits no other. orphaned is as in a Ledger.
func (s *Store) Close(ctx context.Context, owner contract.ObjectRef, orphaned bool) error {
	return s.amend(ctx, owner, func(l *Ledger) {
		l.close()
		l.Orphaned = orphaned
	})
}

func (l *Ledger) close() {
	if l.Ticket, l.Closed = "", true; l.ClosedAt.IsZero() {
		l.ClosedAt = time.Now()
	}
}

// amend is Update for a change that only keeps attempts from starting. A ledger that is missing or cannot be read admits none anyway.
func (s *Store) amend(ctx context.Context, owner contract.ObjectRef, change func(*Ledger)) error {
	err := s.Update(ctx, owner, func(l *Ledger) error {
		change(l)
		return nil
	})
	if _, unreadable := errors.AsType[*contract.Problem](err); unreadable || errors.Is(err, ErrClosed) {
		return nil
	}
	return err
}

// Conclude returns how the run's attempt in flight has ended, for a workflow that takes the run over. It is
// nil if that is not known. An attempt that has yet to start loses its ticket, and so ends untouched.
func (s *Store) Conclude(ctx context.Context, owner contract.ObjectRef, run contract.Run) (*contract.Result, error) {
	var result *contract.Result
	err := s.amend(ctx, owner, func(l *Ledger) {
		if result = l.resultOf(run); result == nil && run.Ticket != "" && l.Ticket == run.Ticket && l.Attempt(run.Ticket) == nil {
			l.Ticket = ""
			result = &contract.Result{Outcome: contract.Interrupted, Message: "The attempt had not started when its workflow was replaced.", ReachedNoResource: true}
		}
	})
	return result, err
}

// resultOf returns the result of the run's attempt in flight, or that of an earlier one which ended the run.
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

// Get returns the ledger, or ErrClosed if there is none.
func (s *Store) Get(ctx context.Context, owner contract.ObjectRef) (*Ledger, error) {
	_, l, err := s.read(ctx, owner)
	return l, err
}

// Update applies change to the newest ledger and stores it, unless change fails.
// It returns ErrClosed if there is no ledger.
func (s *Store) Update(ctx context.Context, owner contract.ObjectRef, change func(*Ledger) error) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret, l, err := s.read(ctx, owner)
		if err != nil {
			return err
		}
		if err := change(l); err != nil {
			return err
		}
		return write(secret, l, func(secret *corev1.Secret) error { return s.Client.Update(ctx, secret) })
	})
}

func (s *Store) read(ctx context.Context, owner contract.ObjectRef) (*corev1.Secret, *Ledger, error) {
	var secret corev1.Secret
	err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: Name(owner)}, &secret)
	if apierrors.IsNotFound(err) {
		return nil, nil, ErrClosed
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading %s: %w", Name(owner), err)
	}
	var l Ledger
	if err := stored.DecodeVersioned(secret.Data[dataField], &l, &l.Format, format); err != nil {
		return nil, nil, contract.Problemf(contract.ReasonRecordUnreadable,
			"The Secret %s/%s is damaged, or was written by a later release of Holdfast (%v). Go back to that release, or delete the Secret once no engine is running for the object.", s.Namespace, secret.Name, err)
	}
	return &secret, &l, nil
}

func write(secret *corev1.Secret, l *Ledger, store func(*corev1.Secret) error) error {
	l.Format = format
	l.label(&secret.ObjectMeta)
	data, err := json.Marshal(l)
	if err == nil && !bytes.Equal(data, secret.Data[dataField]) {
		secret.Data = map[string][]byte{dataField: data}
		err = store(secret)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", secret.Name, err)
	}
	return nil
}
