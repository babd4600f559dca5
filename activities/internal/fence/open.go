package fence

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/activities/internal/apiretry"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/runnerapi"
)

const (
	// predecessorWait is how long an attempt occupies a worker's slot while it waits for an earlier attempt to end.
	predecessorWait  = 8 * time.Second
	predecessorCheck = 250 * time.Millisecond
)

// Open enters the attempt in the ledger, and tells stage of any wait. It returns an answer instead if the attempt must
// not start: its run has a result already, or another attempt may be running.
func (e *Entry) Open(ctx context.Context, stage func(string)) (answer *contract.Result, err error) {
	var abandon sync.Once
	// The time limit is only for the wait: a write goes on through an outage. When the wait ends, the last answer stands.
	_ = wait.PollUntilContextTimeout(ctx, predecessorCheck, predecessorWait, true, func(context.Context) (done bool, _ error) {
		answer, err = e.tryOpen(ctx)
		blocked := err == nil && answer != nil && answer.Outcome == contract.Blocked
		if blocked {
			stage("Waiting for an earlier attempt to end")
			abandon.Do(func() { e.fence.Abandon(ctx, e.predecessor) })
		}
		return !blocked, nil
	})
	if err == nil && answer == nil {
		e.dropInherited(ctx)
	}
	return answer, err
}

// KnownWait returns what Open would answer while an earlier attempt's vanished pod is in its grace period, and else nil.
// That wait takes minutes, and a runner for each try would be a new pod each time.
func (f *Fence) KnownWait(ctx context.Context, request contract.RunRequest) *contract.Result {
	l, err := f.Ledgers.Get(ctx, request.Object)
	if err != nil || l.Closed || l.Ticket != request.Ticket {
		return nil // Open deals with those.
	}
	for _, earlier := range l.Attempts {
		missed := earlier.EndedAt.IsZero() && !earlier.PodMissedAt.IsZero()
		if missed && !slices.Contains(request.LocksToBreak, earlier.Ticket) && !f.Prover.ended(ctx, &earlier) {
			return (&Entry{fence: f}).stillRunning(&earlier)
		}
	}
	return nil
}

func (e *Entry) tryOpen(ctx context.Context) (answer *contract.Result, err error) {
	err = apiretry.Do(ctx, e.fence.Log, func() error {
		return apiretry.OwnRefusal("enter the ledger", e.fence.Ledgers.Update(ctx, e.request.Object, func(l *ledger.Ledger) (err error) {
			answer, err = e.enter(ctx, l)
			return err
		}))
	})
	return answer, err
}

// enter adds the attempt to l, or says why not.
func (e *Entry) enter(ctx context.Context, l *ledger.Ledger) (*contract.Result, error) {
	ticket, stack := e.request.Ticket, e.request.Target.Identity
	switch {
	case l.Closed:
		return nil, ledger.ErrClosed
	case l.Ticket != ticket:
		return nil, ledger.ErrSuperseded
	}

	// This very attempt may be there already, from a write whose answer was lost.
	l.Attempts = slices.DeleteFunc(l.Attempts, func(a ledger.Attempt) bool { return a.Ticket == ticket && a.Place == e.place })

	// Not even a known result is an answer while some attempt may still write.
	if open := e.endAttempts(ctx, l, nil); open != nil {
		return e.stillRunning(open), nil
	}
	for _, earlier := range slices.Backward(l.Attempts) {
		if earlier.Run == e.request.Run && earlier.EndedRun() {
			return earlier.Result, nil
		}
	}
	if lost := e.request.NotAfter; lost != "" && (l.Attempt(lost) == nil || !l.Attempt(lost).ReachedNoResource) {
		return &contract.Result{Outcome: contract.Failed, Reason: contract.ReasonInterrupted, Message: "An attempt was interrupted."}, nil
	}
	if l.Attempt(ticket) != nil {
		return nil, ledger.ErrSuperseded // A restored Temporal can hand a task out twice.
	}
	open, err := e.inherit(ctx, l)
	if err != nil {
		return nil, err
	}
	if open != nil {
		return e.stillRunning(open), nil
	}

	l.Prune()
	e.journal.replace(l.Journal(stack), false)
	e.stateCopy = l.StateCopy
	e.reached.Store(l.Reached == stack.Key())
	e.dead = nil
	for _, earlier := range l.Attempts {
		e.dead = append(e.dead, runnerapi.DeadAttempt{
			Host: earlier.Place.Host, PIDs: earlier.EnginePIDs, From: earlier.StartedAt, To: earlier.EndedAt, Orderly: earlier.Orderly,
		})
	}
	l.Attempts = append(l.Attempts, ledger.Attempt{
		Ticket: ticket, Run: e.request.Run, Stack: stack.Key(), Account: stack.Account, Place: e.place, StartedAt: time.Now(),
	})
	return nil, nil
}

// endAttempts notes the end of the attempts that have provably ended, and returns the first that may not have.
// Given a stack, it considers only the attempts on that stack.
func (e *Entry) endAttempts(ctx context.Context, l *ledger.Ledger, stack *contract.Identity) (open *ledger.Attempt) {
	for i := range l.Attempts {
		earlier := &l.Attempts[i]
		if !earlier.EndedAt.IsZero() || stack != nil && !earlier.MayBeOn(*stack) {
			continue
		}
		if !slices.Contains(e.request.LocksToBreak, earlier.Ticket) && !e.fence.Prover.ended(ctx, earlier) {
			return earlier
		}
		earlier.EndedAt = time.Now()
		// An attempt that was killed for want of memory counts as failed, since an immediate retry would be killed too.
		if problem := e.fence.Prover.outOfMemory(ctx, earlier); problem != nil && !e.light {
			earlier.Result = &contract.Result{Outcome: contract.Failed, Reason: problem.Reason, Message: problem.Message}
		}
	}
	return nil
}

// inherit takes over what other objects' ledgers know of the stack, unless one has an attempt that may still be running.
// The order is: their attempts end, this ledger has their entries, they drop them, and only then does an engine start.
func (e *Entry) inherit(ctx context.Context, own *ledger.Ledger) (open *ledger.Attempt, err error) {
	stack := e.request.Target.Identity
	for _, owner := range own.Earlier {
		var earlier *ledger.Ledger
		err := e.fence.Ledgers.Update(ctx, owner, func(l *ledger.Ledger) error {
			earlier = l
			open = e.endAttempts(ctx, l, &stack)
			return nil
		})
		switch {
		case errors.Is(err, ledger.ErrClosed): // That ledger is gone.
		case err != nil || open != nil:
			return open, err
		default:
			own.Inherit(earlier, stack)
		}
	}
	e.inherited = own.Earlier
	return nil, nil
}

// dropInherited keeps a later object from inheriting creates that have been settled since.
func (e *Entry) dropInherited(ctx context.Context) {
	for _, owner := range e.inherited {
		e.update(ctx, owner, func(l *ledger.Ledger) error {
			l.Drop(e.request.Target.Identity)
			return nil
		})
	}
}

func (e *Entry) stillRunning(earlier *ledger.Attempt) *contract.Result {
	e.predecessor = earlier.Place
	message := fmt.Sprintf("An earlier attempt, started at %s in %s, is not known to have ended.",
		earlier.StartedAt.UTC().Format(time.RFC3339), earlier.Place)
	if !earlier.PodMissedAt.IsZero() {
		message += fmt.Sprintf(" That pod is gone, but may run on until %s, the end of its grace period, or while its node is not Ready.",
			earlier.PodMissedAt.Add(e.fence.Prover.grace(earlier.Place)).UTC().Format(time.RFC3339))
	}
	return &contract.Result{
		Outcome: contract.Blocked, Reason: contract.ReasonPredecessorRunning, ReachedNoResource: true, Locks: []string{earlier.Ticket},
		Message: message,
	}
}
