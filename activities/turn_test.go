package activities

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestEnter(t *testing.T) {
	// No coroner can vouch for a host outside the cluster.
	silent := ledger.Attempt{Ticket: "silent", Run: "run", Holder: ledger.Holder{Host: "elsewhere"}, EnginePIDs: []int{7}}
	ended := func(run string, outcome contract.Outcome) ledger.Attempt {
		return ledger.Attempt{Ticket: "ended", Run: run, EndedAt: time.Now(), EnginePIDs: []int{8}, Result: &contract.Result{Outcome: outcome}}
	}
	holder := ledger.Holder{Host: "here"}
	for name, test := range map[string]struct {
		earlier  []ledger.Attempt
		override []string
		// answer is empty if the turn is taken, with leave to clear the locks of dead.
		answer contract.Outcome
		dead   []int
	}{
		"first":                           {},
		"again after a lost answer":       {earlier: []ledger.Attempt{{Ticket: "ticket", Holder: holder}}},
		"after an interruption":           {earlier: []ledger.Attempt{ended("run", contract.Interrupted)}, dead: []int{8}},
		"after another run":               {earlier: []ledger.Attempt{ended("other", contract.Failed)}, dead: []int{8}},
		"after an unheard success":        {earlier: []ledger.Attempt{ended("run", contract.Succeeded)}, answer: contract.Succeeded},
		"after an unheard failure":        {earlier: []ledger.Attempt{ended("run", contract.Failed)}, answer: contract.Failed},
		"behind a silent attempt":         {earlier: []ledger.Attempt{silent}, answer: contract.Blocked},
		"behind one, with a result known": {earlier: []ledger.Attempt{ended("run", contract.Succeeded), silent}, answer: contract.Blocked},
		"overriding one":                  {earlier: []ledger.Attempt{silent}, override: []string{"silent"}, dead: []int{7}},
	} {
		t.Run(name, func(t *testing.T) {
			own := &turn{
				Activities: &Activities{Coroner: &Coroner{Self: holder}}, holder: holder,
				request: contract.RunRequest{Run: "run", Ticket: "ticket", Override: test.override},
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
	own := &turn{request: contract.RunRequest{Ticket: "old"}}
	_, err := own.enter(t.Context(), &ledger.Ledger{Ticket: "new"})
	assert.ErrorIs(t, err, errSuperseded)
	_, err = own.enter(t.Context(), &ledger.Ledger{Ticket: "old", Closed: true})
	assert.ErrorIs(t, err, ledger.ErrClosed)
}

func TestSuccessForgetsOnlyTheLocksOfItsOwnStack(t *testing.T) {
	l := ledger.Ledger{Attempts: []ledger.Attempt{{Ticket: "left", Stack: "a"}, {Ticket: "crashed", Stack: "b"}, {Ticket: "succeeded", Stack: "b"}}}
	l.ForgetLocks()
	assert.Equal(t, []ledger.Attempt{{Ticket: "left", Stack: "a"}, {Ticket: "succeeded", Stack: "b"}}, l.Attempts)
}

func TestARefusedSnapshotIsNotTriedForEver(t *testing.T) {
	quota := apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("exceeded quota"))
	cluster := fake.NewClientBuilder().Build()
	_, err := snapshot.EnsureKey(t.Context(), cluster, "system", nil)
	require.NoError(t, err)
	a := &Activities{Snapshots: &snapshot.Store{Namespace: "system", MaxBytes: snapshot.DefaultMaxBytes, Client: interceptor.NewClient(cluster, interceptor.Funcs{
		Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return quota },
	})}}
	_, err = a.store(t.Context(), contract.ObjectRef{UID: "uid"}, &snapshot.Retained{})
	assert.Equal(t, contract.Failed, notStarted(err).Outcome)
	assert.ErrorContains(t, err, "exceeded quota")
}

func TestATicketAdmitsOneAttempt(t *testing.T) {
	own := &turn{Activities: &Activities{}, holder: ledger.Holder{Host: "here"}, request: contract.RunRequest{Run: "run", Ticket: "ticket"}}
	cancelled := ledger.Attempt{Ticket: "ticket", Run: "run", EndedAt: time.Now(), Result: &contract.Result{Outcome: contract.Interrupted}}
	_, err := own.enter(t.Context(), &ledger.Ledger{Ticket: "ticket", Attempts: []ledger.Attempt{cancelled}})
	assert.ErrorIs(t, err, errSuperseded)
}

func TestAnAttemptWaitsForAndInheritsAnEarlierObjects(t *testing.T) {
	ctx, stack := t.Context(), contract.Identity{Backend: "s3://state"}
	earlier, heir := contract.ObjectRef{UID: "earlier"}, contract.ObjectRef{UID: "heir"}
	journal := []contract.JournalEntry{{InterruptedCreate: contract.InterruptedCreate{Resource: "database", Progress: contract.CreateStarted}, Unchecked: true}}
	store := &ledger.Store{Client: fake.NewFakeClient(), Namespace: "system"}
	require.NoError(t, store.Grant(ctx, earlier, ledger.Permit{}))
	require.NoError(t, store.Update(ctx, earlier, func(l *ledger.Ledger) error {
		l.Attempts = []ledger.Attempt{{Ticket: "silent", Stack: stack.Key(), Holder: ledger.Holder{Host: "elsewhere"}, EnginePIDs: []int{7}}}
		l.SetJournal(stack, journal)
		return nil
	}))
	require.NoError(t, store.Grant(ctx, heir, ledger.Permit{
		Ticket: "ticket", Earlier: []contract.ObjectRef{earlier}, Stack: stack, Interrupted: []contract.InterruptedCreate{journal[0].InterruptedCreate},
	}))
	own := &turn{
		Activities: &Activities{Coroner: &Coroner{}, Ledgers: store},
		request:    contract.RunRequest{Object: heir, Run: "run", Ticket: "ticket", Target: contract.Fetched{Identity: stack}},
	}
	kept := func() bool {
		keep, err := store.Retire(ctx, earlier)
		require.NoError(t, err)
		return keep
	}

	entries, err := store.Get(ctx, heir)
	require.NoError(t, err)
	answer, err := own.enter(ctx, entries)
	require.NoError(t, err)
	assert.Equal(t, []string{"silent"}, answer.Locks)
	assert.True(t, kept())

	own.request.Override = answer.Locks
	answer, err = own.take(ctx, nil)
	require.NoError(t, err)
	require.Nil(t, answer)
	assert.Equal(t, journal, own.journal.current())
	assert.Equal(t, []int{7}, own.dead[0].PIDs)
	assert.False(t, kept(), "a later object would inherit what this one settles")
}

func TestAFirstApplyLeavesProofThatItReachedAResource(t *testing.T) {
	ctx, store := t.Context(), &ledger.Store{Client: fake.NewFakeClient(), Namespace: "system"}
	attempt := func(ticket string, touched bool) (proven bool) {
		own := &turn{Activities: &Activities{Ledgers: store}, request: contract.RunRequest{Operation: contract.Apply, Run: ticket, Ticket: ticket}}
		require.NoError(t, store.Grant(ctx, own.request.Object, ledger.Permit{Ticket: ticket}))
		_, err := own.take(ctx, nil)
		require.NoError(t, err)
		proven = own.reached.Load()
		own.hear(ctx, runner.Message{Touched: touched})
		own.end(ctx, contract.Result{Outcome: contract.Interrupted})
		return proven
	}
	attempt("first", false)
	assert.False(t, attempt("second", true))
	assert.True(t, attempt("third", false))
}
