package fence

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"holdfast.dev/holdfast/activities/internal/apiretry"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// Entry is one attempt's entry in its object's ledger. Call Open, AddTo, Observe for each of the runner's messages, and
// End. An entry that never ends stays open until a later attempt finds proof that its runner has gone.
type Entry struct {
	fence   *Fence
	request contract.RunRequest
	place   ledger.Place
	light   bool

	// dead lists the earlier attempts, whose locks this attempt may clear.
	dead []runnerapi.DeadAttempt
	// inherited names the objects from whose ledgers Open has taken over entries.
	inherited []contract.ObjectRef
	stateCopy string
	// predecessor is where the attempt runs that Open last had to wait for.
	predecessor ledger.Place

	// pids are the engine's processes that may have taken a lock.
	pids []int
	// lockInDoubt says that the engine may have left its lock, though it was not interrupted.
	lockInDoubt bool
	journal     journal
	// reached says that the ledger has, or is about to have, proof of an apply that reached a resource.
	reached atomic.Bool

	// writing orders the amendments, and flushDue says that an amendment is waiting to store the journal.
	writing  sync.Mutex
	flushDue atomic.Bool
}

// AddTo gives the job what the ledger knows of earlier attempts.
func (e *Entry) AddTo(job *runnerapi.Job) {
	job.Dead = e.dead
	job.Journal = e.journal.current()
	if e.reached.Load() {
		job.Run.InDoubt = false
	}
}

// StateCopy names the Secret that the ticket was granted with as the attempt's state, if any.
func (e *Entry) StateCopy() string { return e.stateCopy }

// Observe records what a later attempt would need if this attempt died: the processes that may hold a lock, and what they
// may create. It returns only once a spawned process is in the ledger, and the runner keeps that process paused until then.
func (e *Entry) Observe(ctx context.Context, message runnerapi.Message) {
	switch {
	case message.ReachedResource:
		firstApply := addsResources(e.request) && !e.request.StateExpected
		if firstApply && e.reached.CompareAndSwap(false, true) {
			go e.amend(ctx, func(*ledger.Ledger, *ledger.Attempt) {})
		}
	case message.Journal != nil:
		e.journal.replace(*message.Journal, true)
	case message.Advance != nil:
		e.journal.advance(*message.Advance)
		// At most one write waits, and it stores all the advances that came during the previous write.
		if e.flushDue.CompareAndSwap(false, true) {
			go e.amend(ctx, func(*ledger.Ledger, *ledger.Attempt) { e.flushDue.Store(false) })
		}
	case message.LockInDoubt:
		e.lockInDoubt = true
	case message.Spawned != 0:
		e.pids = append(e.pids, message.Spawned)
		e.amend(ctx, func(_ *ledger.Ledger, own *ledger.Attempt) { own.EnginePIDs = e.pids })
	}
}

// addsResources reports whether a run may put resources into the state, which are then the object's own.
func addsResources(request contract.RunRequest) bool {
	return request.Operation.Applies() && (!request.EditsOnlyState() || request.StackOperation.Action == contract.ActionImport)
}

// End records the attempt's result. Nothing of the attempt may still be running.
func (e *Entry) End(ctx context.Context, result contract.Result) {
	succeeded := result.Outcome == contract.Succeeded
	failedCleanly := result.Outcome == contract.Failed && result.ReachedNoResource && !e.lockInDoubt
	// The discard of an interrupted create takes no lock, nor need an edit that changes nothing. Their success says nothing
	// of a dead attempt's lock.
	mustLock := e.request.Operation.Locks() && e.request.Operation != contract.Resolve && !e.request.EditsOnlyState()
	hadLock := succeeded && mustLock && len(e.pids) > 0

	e.journal.dropUnstarted()
	e.amend(ctx, func(l *ledger.Ledger, own *ledger.Attempt) {
		own.EndedAt = time.Now()
		own.Result = &result
		own.EnginePIDs = e.pids
		own.ReachedNoResource = result.ReachedNoResource
		own.Orderly = succeeded || failedCleanly
		own.Populated = result.State != nil && result.State.Populated
		switch {
		case result.Outcome == contract.Blocked:
			own.EnginePIDs = nil
		case hadLock && isLast(l, own):
			l.ForgetLocks()
		}
	})
}

// amend changes the attempt in the ledger, and stores the journal and the proof of a reached resource along with that.
func (e *Entry) amend(ctx context.Context, change func(l *ledger.Ledger, own *ledger.Attempt)) {
	e.writing.Lock()
	defer e.writing.Unlock()
	e.update(ctx, e.request.Object, func(l *ledger.Ledger) error {
		own := l.Attempt(e.request.Ticket)
		if own == nil {
			return ledger.ErrSuperseded
		}
		if isLast(l, own) {
			l.SetJournal(e.request.Target.Identity, e.journal.current())
		}
		if e.reached.Load() {
			l.Reached = e.request.Target.Identity.Key()
		}
		change(l, own)
		return nil
	})
}

// update changes a ledger through any outage. It gives up only when the write no longer matters or cannot ever succeed
// (the ledger is gone or unreadable, or the attempt is superseded or stopped), so there is no error to act on.
func (e *Entry) update(ctx context.Context, owner contract.ObjectRef, change func(*ledger.Ledger) error) {
	_ = apiretry.Do(ctx, e.fence.Log, func() error { return e.fence.Ledgers.Update(ctx, owner, change) })
}

func isLast(l *ledger.Ledger, attempt *ledger.Attempt) bool {
	return attempt == &l.Attempts[len(l.Attempts)-1]
}
