package fence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/runnerapi"
)

func TestEnter(t *testing.T) {
	// Nothing can prove the end of an attempt on a host outside the cluster.
	silent := ledger.Attempt{Ticket: "silent", Run: "run", Place: ledger.Place{Host: "elsewhere"}, EnginePIDs: []int{7}}
	ended := func(run string, outcome contract.Outcome) ledger.Attempt {
		return ledger.Attempt{Ticket: "ended", Run: run, EndedAt: time.Now(), EnginePIDs: []int{8}, Result: &contract.Result{Outcome: outcome}}
	}
	place := ledger.Place{Host: "here"}
	for name, test := range map[string]struct {
		earlier  []ledger.Attempt
		override []string
		// answer is empty if the entry opens, and may clear the locks of dead.
		answer contract.Outcome
		dead   []int
	}{
		"first":                           {},
		"again after a lost answer":       {earlier: []ledger.Attempt{{Ticket: "ticket", Place: place}}},
		"after an interruption":           {earlier: []ledger.Attempt{ended("run", contract.Interrupted)}, dead: []int{8}},
		"after another run":               {earlier: []ledger.Attempt{ended("other", contract.Failed)}, dead: []int{8}},
		"after an unreported success":     {earlier: []ledger.Attempt{ended("run", contract.Succeeded)}, answer: contract.Succeeded},
		"after an unreported failure":     {earlier: []ledger.Attempt{ended("run", contract.Failed)}, answer: contract.Failed},
		"behind a silent attempt":         {earlier: []ledger.Attempt{silent}, answer: contract.Blocked},
		"behind one, with a result known": {earlier: []ledger.Attempt{ended("run", contract.Succeeded), silent}, answer: contract.Blocked},
		"overriding one":                  {earlier: []ledger.Attempt{silent}, override: []string{"silent"}, dead: []int{7}},
	} {
		t.Run(name, func(t *testing.T) {
			own := &Entry{
				fence: &Fence{Prover: &Prover{Self: place}}, place: place,
				request: contract.RunRequest{Run: "run", Ticket: "ticket", LocksToBreak: test.override},
			}
			l := &ledger.Ledger{Ticket: "ticket", Attempts: test.earlier}
			answer, err := own.enter(t.Context(), l)
			require.NoError(t, err)
			if test.answer != "" {
				require.NotNil(t, answer)
				assert.Equal(t, test.answer, answer.Outcome)
				assert.Nil(t, l.Attempt("ticket"))
				return
			}
			assert.Nil(t, answer)
			assert.NotNil(t, l.Attempt("ticket"))
			var dead []int
			for _, attempt := range own.dead {
				dead = append(dead, attempt.PIDs...)
			}
			assert.Equal(t, test.dead, dead)
		})
	}
}

func TestEnterNeedsTheTicket(t *testing.T) {
	own := &Entry{request: contract.RunRequest{Ticket: "old"}}
	_, err := own.enter(t.Context(), &ledger.Ledger{Ticket: "new"})
	assert.ErrorIs(t, err, ledger.ErrSuperseded)
	_, err = own.enter(t.Context(), &ledger.Ledger{Ticket: "old", Closed: true})
	assert.ErrorIs(t, err, ledger.ErrClosed)
}

func TestSuccessForgetsOnlyTheLocksOfItsOwnStack(t *testing.T) {
	l := ledger.Ledger{Attempts: []ledger.Attempt{{Ticket: "left", Stack: "a"}, {Ticket: "crashed", Stack: "b"}, {Ticket: "succeeded", Stack: "b"}}}
	l.ForgetLocks()
	assert.Equal(t, []ledger.Attempt{{Ticket: "left", Stack: "a"}, {Ticket: "succeeded", Stack: "b"}}, l.Attempts)
}

func TestATicketAdmitsOneAttempt(t *testing.T) {
	own := &Entry{fence: &Fence{}, place: ledger.Place{Host: "here"}, request: contract.RunRequest{Run: "run", Ticket: "ticket"}}
	cancelled := ledger.Attempt{Ticket: "ticket", Run: "run", EndedAt: time.Now(), Result: &contract.Result{Outcome: contract.Interrupted}}
	_, err := own.enter(t.Context(), &ledger.Ledger{Ticket: "ticket", Attempts: []ledger.Attempt{cancelled}})
	assert.ErrorIs(t, err, ledger.ErrSuperseded)
}

func TestAnAttemptWaitsForAndInheritsAnEarlierObjects(t *testing.T) {
	ctx, stack := t.Context(), contract.Identity{Backend: "s3://state"}
	earlier, successor := contract.ObjectRef{UID: "earlier"}, contract.ObjectRef{UID: "successor"}
	journal := []contract.JournalEntry{{InterruptedCreate: contract.InterruptedCreate{Resource: "database", Progress: contract.CreateStarted}, Unchecked: true}}
	store := &ledger.Store{Client: fake.NewFakeClient(), Namespace: "system"}
	require.NoError(t, store.Grant(ctx, earlier, ledger.Permit{}))
	require.NoError(t, store.Update(ctx, earlier, func(l *ledger.Ledger) error {
		l.Attempts = []ledger.Attempt{{Ticket: "silent", Stack: stack.Key(), Place: ledger.Place{Host: "elsewhere"}, EnginePIDs: []int{7}}}
		l.SetJournal(stack, journal)
		return nil
	}))
	require.NoError(t, store.Grant(ctx, successor, ledger.Permit{
		Ticket: "ticket", Earlier: []contract.ObjectRef{earlier}, Stack: stack, Interrupted: []contract.InterruptedCreate{journal[0].InterruptedCreate},
	}))
	own := &Entry{
		fence:   &Fence{Prover: &Prover{}, Ledgers: store},
		request: contract.RunRequest{Object: successor, Run: "run", Ticket: "ticket", Target: contract.Fetched{Identity: stack}},
	}
	kept := func() bool {
		keep, err := store.Retire(ctx, earlier)
		require.NoError(t, err)
		return keep
	}

	entries, err := store.Get(ctx, successor)
	require.NoError(t, err)
	answer, err := own.enter(ctx, entries)
	require.NoError(t, err)
	assert.Equal(t, []string{"silent"}, answer.Locks)
	assert.True(t, kept())

	own.request.LocksToBreak = answer.Locks
	answer, err = own.Open(ctx, nil)
	require.NoError(t, err)
	require.Nil(t, answer)
	assert.Equal(t, journal, own.journal.current())
	assert.Equal(t, []int{7}, own.dead[0].PIDs)
	assert.False(t, kept(), "a later object would inherit what this one settles")
}

func TestAFirstApplyLeavesProofThatItReachedAResource(t *testing.T) {
	ctx, store := t.Context(), &ledger.Store{Client: fake.NewFakeClient(), Namespace: "system"}
	attempt := func(ticket string, reached bool) (proven bool) {
		own := &Entry{fence: &Fence{Ledgers: store}, request: contract.RunRequest{Operation: contract.Apply, Run: ticket, Ticket: ticket}}
		require.NoError(t, store.Grant(ctx, own.request.Object, ledger.Permit{Ticket: ticket}))
		_, err := own.Open(ctx, nil)
		require.NoError(t, err)
		proven = own.reached.Load()
		own.Observe(ctx, runnerapi.Message{ReachedResource: reached})
		own.End(ctx, contract.Result{Outcome: contract.Interrupted})
		return proven
	}
	attempt("first", false)
	assert.False(t, attempt("second", true))
	assert.True(t, attempt("third", false))
}

func TestFailedDestroyThatSawResourcesDidNotEmptyTheState(t *testing.T) {
	for _, populated := range []bool{true, false} {
		ledgers := &ledger.Store{Client: fake.NewClientBuilder().Build(), Namespace: "system"}
		own := &Entry{fence: &Fence{Ledgers: ledgers}, pids: []int{7}, request: contract.RunRequest{Object: contract.ObjectRef{UID: "uid"}, Ticket: "ticket"}}
		require.NoError(t, ledgers.Grant(t.Context(), own.request.Object, ledger.Permit{Ticket: "ticket"}))
		_, err := own.Open(t.Context(), nil)
		require.NoError(t, err)
		own.End(t.Context(), contract.Result{Outcome: contract.Failed, ReachedResources: true, State: &contract.StateSummary{Populated: populated}})

		l, err := ledgers.Get(t.Context(), own.request.Object)
		require.NoError(t, err)
		l.Prune()
		assert.Equal(t, !populated, l.Attempts[0].MayHaveEmptied())
	}
}

func TestOnlyAnOperationThatAddsResourcesShowsThatTheStackIsTheObjects(t *testing.T) {
	for action, adds := range map[contract.Action]bool{
		contract.ActionTargets: true, contract.ActionImport: true, contract.ActionRefresh: false, contract.ActionForget: false,
	} {
		operation := &contract.StackOperation{Action: action}
		assert.Equal(t, adds, addsResources(contract.RunRequest{Operation: contract.Operate, StackOperation: operation}), action)
		assert.False(t, addsResources(contract.RunRequest{Operation: contract.PlanOperation, StackOperation: operation}), action)
	}
}
