package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

const (
	// predecessorWait is how long an attempt holds a slot for an earlier one to end.
	predecessorWait  = 8 * time.Second
	predecessorCheck = 250 * time.Millisecond
)

var errSuperseded = errors.New("a later attempt has been granted")

// turn is one attempt's entry in its object's ledger.
type turn struct {
	*Activities

	request contract.RunRequest
	holder  ledger.Holder
	// light says that the run is too small to have used up a container's memory.
	light bool
	// dead lists the attempts whose locks this one may clear.
	dead []runner.DeadAttempt
	pids []int
	// lockInDoubt says that the engine may have left its lock, though nothing cut it short.
	lockInDoubt bool

	journal journal
	// writing orders the amendments, and flushDue says that one is waiting to store the journal.
	writing  sync.Mutex
	flushDue atomic.Bool
	// stateCopy is what the ledger says of it.
	stateCopy string
	// reached says that the ledger has, or is about to have, proof of an apply that reached a resource.
	reached atomic.Bool
	// inherited names the owners of the earlier ledgers whose entries this one has taken over.
	inherited []contract.ObjectRef
}

// take enters the attempt in the ledger. It returns an answer instead if the
// attempt must not start: its run has a result already, or another may be running.
func (t *turn) take(ctx context.Context, pulse *pulse) (*contract.Result, error) {
	for deadline := time.Now().Add(predecessorWait); ; {
		var answer *contract.Result
		err := t.persist(ctx, func() error {
			return writeRefusal("enter the ledger", t.Ledgers.Update(ctx, t.request.Object, func(l *ledger.Ledger) (err error) {
				answer, err = t.enter(ctx, l)
				return err
			}))
		})
		if err == nil && answer == nil {
			t.dropInherited(ctx)
			return nil, nil
		}
		if err != nil || answer.Outcome != contract.Blocked || time.Now().After(deadline) {
			return answer, err
		}
		pulse.stage("Waiting for an earlier attempt to end")
		select {
		case <-ctx.Done():
			return answer, nil
		case <-time.After(predecessorCheck):
		}
	}
}

// enter adds the attempt to the ledger, or says why not.
func (t *turn) enter(ctx context.Context, l *ledger.Ledger) (*contract.Result, error) {
	switch {
	case l.Closed:
		return nil, ledger.ErrClosed
	case l.Ticket != t.request.Ticket:
		return nil, errSuperseded
	}

	// Our own entry may be there, from a write whose answer was lost.
	l.Attempts = slices.DeleteFunc(l.Attempts, func(a ledger.Attempt) bool { return a.Ticket == t.request.Ticket && a.Holder == t.holder })

	// Not even a known result is an answer while some attempt may still write.
	if open := t.endAttempts(ctx, l, ""); open != nil {
		return stillRunning(open), nil
	}
	for _, earlier := range slices.Backward(l.Attempts) {
		if r := earlier.Result; r != nil && earlier.Run == t.request.Run && (r.Outcome == contract.Succeeded || r.Outcome == contract.Failed) {
			return r, nil
		}
	}
	if l.Attempt(t.request.Ticket) != nil {
		return nil, errSuperseded // A restored Temporal can hand a task out twice.
	}
	if open, err := t.inherit(ctx, l); err != nil {
		return nil, err
	} else if open != nil {
		return stillRunning(open), nil
	}

	l.Prune()
	t.journal.replace(l.Journal(t.request.Target.Identity), false)
	t.stateCopy = l.StateCopy
	t.reached.Store(l.Reached == t.request.Target.Identity.Key())
	t.dead = nil
	for _, earlier := range l.Attempts {
		t.dead = append(t.dead, runner.DeadAttempt{Host: earlier.Holder.Host, PIDs: earlier.EnginePIDs, From: earlier.StartedAt, To: earlier.EndedAt, Orderly: earlier.Orderly})
	}
	l.Attempts = append(l.Attempts, ledger.Attempt{Ticket: t.request.Ticket, Run: t.request.Run, Stack: t.request.Target.Identity.Key(), Holder: t.holder, StartedAt: time.Now()})
	return nil, nil
}

// endAttempts notes the end of the attempts that have provably ended, and returns the first that may not have.
// With the key of a stack, it looks only at that stack's.
func (t *turn) endAttempts(ctx context.Context, l *ledger.Ledger, stack string) (open *ledger.Attempt) {
	for i := range l.Attempts {
		earlier := &l.Attempts[i]
		if !earlier.EndedAt.IsZero() || stack != "" && earlier.Stack != stack {
			continue
		}
		if !slices.Contains(t.request.Override, earlier.Ticket) && !t.Coroner.Ended(ctx, earlier) {
			return earlier
		}
		earlier.EndedAt = time.Now()
		// It could not say so itself, and trying again at once would only do the same.
		if problem := t.Coroner.OutOfMemory(ctx, earlier); problem != nil && !t.light {
			earlier.Result = &contract.Result{Outcome: contract.Failed, Reason: problem.Reason, Message: problem.Message}
		}
	}
	return nil
}

// inherit takes over what other objects' ledgers know of the stack, unless one has an attempt that may still be running.
// The order is: their attempts end, this ledger has their entries, they drop them, and only then does an engine start.
func (t *turn) inherit(ctx context.Context, own *ledger.Ledger) (open *ledger.Attempt, err error) {
	stack := t.request.Target.Identity
	for _, owner := range own.Earlier {
		var earlier *ledger.Ledger
		switch err := t.Ledgers.Update(ctx, owner, func(l *ledger.Ledger) error {
			earlier, open = l, t.endAttempts(ctx, l, stack.Key())
			return nil
		}); {
		case errors.Is(err, ledger.ErrClosed):
		case err != nil || open != nil:
			return open, err
		default:
			own.Inherit(earlier, stack)
		}
	}
	t.inherited = own.Earlier
	return nil, nil
}

// dropInherited keeps a later object from inheriting creates that have been settled since.
func (t *turn) dropInherited(ctx context.Context) {
	for _, owner := range t.inherited {
		// It ends only in success, with the ledger gone, or with the attempt itself.
		_ = t.persist(ctx, func() error {
			return t.Ledgers.Update(ctx, owner, func(l *ledger.Ledger) error {
				l.Drop(t.request.Target.Identity)
				return nil
			})
		})
	}
}

func stillRunning(earlier *ledger.Attempt) *contract.Result {
	return &contract.Result{
		Outcome: contract.Blocked, Reason: contract.ReasonPredecessorRunning, ReachedNoResource: true, Locks: []string{earlier.Ticket},
		Message: fmt.Sprintf("An earlier attempt, started at %s in %s, is not known to have ended.",
			earlier.StartedAt.UTC().Format(time.RFC3339), earlier.Holder),
	}
}

// hear puts on record a process whose lock would be ours, and what it may create. The
// runner holds the process until this returns.
func (t *turn) hear(ctx context.Context, message runner.Message) {
	switch {
	case message.Touched:
		if t.request.Operation == contract.Apply && !t.request.StateExpected && t.reached.CompareAndSwap(false, true) {
			go t.amend(ctx, func(*ledger.Ledger, *ledger.Attempt) {})
		}
	case message.Journal != nil:
		t.journal.replace(*message.Journal, true)
	case message.Advance != nil:
		t.journal.advance(*message.Advance)
		// One write at a time takes in all that came during the last.
		if t.flushDue.CompareAndSwap(false, true) {
			go t.amend(ctx, func(*ledger.Ledger, *ledger.Attempt) { t.flushDue.Store(false) })
		}
	case message.LockInDoubt:
		t.lockInDoubt = true
	case message.Spawned != 0:
		t.pids = append(t.pids, message.Spawned)
		t.amend(ctx, func(_ *ledger.Ledger, own *ledger.Attempt) { own.EnginePIDs = t.pids })
	}
}

// end says that nothing of the attempt is left running.
func (t *turn) end(ctx context.Context, result contract.Result) {
	t.journal.dropUnstarted()
	t.amend(ctx, func(l *ledger.Ledger, own *ledger.Attempt) {
		own.EndedAt, own.Result, own.EnginePIDs = time.Now(), &result, t.pids
		own.Untouched, own.Orderly = result.ReachedNoResource, result.Outcome == contract.Succeeded || result.Outcome == contract.Failed && result.ReachedNoResource && !t.lockInDoubt
		own.Populated = result.State != nil && result.State.Populated
		switch {
		case result.Outcome == contract.Blocked:
			own.EnginePIDs = nil
		case t.request.Operation == contract.Resolve: // A discard takes no lock, so its success says nothing of a dead attempt's.
		case result.Outcome == contract.Succeeded && t.request.Operation.Locks() && len(t.pids) > 0 && own == &l.Attempts[len(l.Attempts)-1]:
			l.ForgetLocks()
		}
	})
}

func (t *turn) amend(ctx context.Context, change func(l *ledger.Ledger, own *ledger.Attempt)) {
	t.writing.Lock()
	defer t.writing.Unlock()
	// It ends only in success, with the ledger gone, or with the attempt itself.
	_ = t.persist(ctx, func() error {
		return t.Ledgers.Update(ctx, t.request.Object, func(l *ledger.Ledger) error {
			own := l.Attempt(t.request.Ticket)
			if own == nil {
				return errSuperseded
			}
			if own == &l.Attempts[len(l.Attempts)-1] {
				l.SetJournal(t.request.Target.Identity, t.journal.current())
			}
			if t.reached.Load() {
				l.Reached = t.request.Target.Identity.Key()
			}
			change(l, own)
			return nil
		})
	})
}
