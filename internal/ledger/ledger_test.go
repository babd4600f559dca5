package ledger

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/contract"
)

var owner = contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: "app", UID: "uid"}

func newStore() *Store { return &Store{Client: fake.NewFakeClient(), Namespace: "system"} }

func (s *Store) mustGet(t *testing.T) Ledger {
	t.Helper()
	l, err := s.Get(t.Context(), owner)
	require.NoError(t, err)
	return *l
}

func TestOnlyAGrantOpensALedger(t *testing.T) {
	s, ctx := newStore(), t.Context()
	require.NoError(t, s.Close(ctx, owner, false))
	assert.ErrorIs(t, s.Update(ctx, owner, func(*Ledger) error { return nil }), ErrClosed)

	require.NoError(t, s.Grant(ctx, owner, Permit{Ticket: "first"}))
	assert.Equal(t, Ledger{Format: format, Ticket: "first"}, s.mustGet(t))
	require.NoError(t, s.Close(ctx, owner, false))
	assert.Equal(t, Ledger{Format: format, Closed: true, ClosedAt: s.mustGet(t).ClosedAt}, s.mustGet(t))
	require.NoError(t, s.Grant(ctx, owner, Permit{Ticket: "second"}))
	assert.Equal(t, Ledger{Format: format, Ticket: "second"}, s.mustGet(t))

	namesake := owner
	namesake.UID = "another"
	_, err := s.Get(ctx, namesake)
	assert.ErrorIs(t, err, ErrClosed)
}

func TestUpdateDecidesAgainAfterARace(t *testing.T) {
	s, ctx := newStore(), t.Context()
	require.NoError(t, s.Grant(ctx, owner, Permit{Ticket: "first"}))
	tooLate := errors.New("too late")
	err := s.Update(ctx, owner, func(l *Ledger) error {
		if l.Ticket != "first" {
			return tooLate
		}
		l.Attempts = append(l.Attempts, Attempt{Ticket: "first"})
		return s.Grant(ctx, owner, Permit{Ticket: "second"})
	})
	assert.ErrorIs(t, err, tooLate)
	assert.Equal(t, Ledger{Format: format, Ticket: "second"}, s.mustGet(t))
}

func TestRetriesDoNotCrowdOutACrash(t *testing.T) {
	l := Ledger{Attempts: []Attempt{{Ticket: "started no engine"}, {Ticket: "crashed", EnginePIDs: []int{1}}}}
	for i := range 2 * maxEnded {
		l.Attempts = append(l.Attempts, Attempt{Ticket: strconv.Itoa(i), EnginePIDs: []int{2}, ReachedNoResource: true, Result: &contract.Result{}})
		l.Prune()
	}
	require.Len(t, l.Attempts, maxEnded)
	assert.Equal(t, "crashed", l.Attempts[0].Ticket)
	assert.Equal(t, Attempt{Ticket: strconv.Itoa(2*maxEnded - 1), EnginePIDs: []int{2}, ReachedNoResource: true}, l.Attempts[maxEnded-1])
}

func TestRetriesDoNotCrowdOutAFailedUnlock(t *testing.T) {
	l := Ledger{Attempts: []Attempt{{Ticket: "could not unlock", EnginePIDs: []int{1}, ReachedNoResource: true}}}
	for i := range 2 * maxEnded {
		l.Attempts = append(l.Attempts, Attempt{Ticket: strconv.Itoa(i), EnginePIDs: []int{2}, ReachedNoResource: true, Orderly: true})
		l.Prune()
	}
	require.Len(t, l.Attempts, maxEnded)
	assert.Equal(t, "could not unlock", l.Attempts[0].Ticket)
}

func TestTheLedgerOfAKilledRunIsKeptForADay(t *testing.T) {
	s, ctx := newStore(), t.Context()
	keptAfter := func(change func(*Ledger)) bool {
		require.NoError(t, s.amend(ctx, owner, change))
		keep, err := s.Retire(ctx, owner)
		require.NoError(t, err)
		return keep
	}
	require.NoError(t, s.Grant(ctx, owner, Permit{Ticket: "killed"}))
	assert.False(t, keptAfter(func(*Ledger) {}))
	assert.True(t, keptAfter(func(l *Ledger) { l.Attempts = []Attempt{{Ticket: "killed", EnginePIDs: []int{1}}} }))
	assert.False(t, keptAfter(func(l *Ledger) { l.ClosedAt = l.ClosedAt.Add(-24 * time.Hour) }))
}

func TestLedgerOfALaterReleaseIsNotRewritten(t *testing.T) {
	for _, content := range []string{`{"format":2}`, `{"format":1,"attempts":[{"ticket":"a","fence":true}]}`, `{"attempts":[{"result":{"new":1}}]}`} {
		s, ctx := newStore(), t.Context()
		secret := &corev1.Secret{Data: map[string][]byte{dataField: []byte(content)}}
		secret.Namespace, secret.Name = s.Namespace, Name(owner)
		require.NoError(t, s.Client.Create(ctx, secret))

		assert.ErrorContains(t, s.Grant(ctx, owner, Permit{Ticket: "ticket"}), "later release", content)
		assert.NoError(t, s.Close(ctx, owner, false), "a finalization still ends")
		require.NoError(t, s.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret))
		assert.Equal(t, content, string(secret.Data[dataField]))
	}
}

func TestAResultThatHasTheEndOfALogOpens(t *testing.T) {
	s := newStore()
	content := `{"format":1,"attempts":[{"ticket":"a","result":{"outcome":"failed","log":["one"],"lines":1}}]}`
	secret := &corev1.Secret{Data: map[string][]byte{dataField: []byte(content)}}
	secret.Namespace, secret.Name = s.Namespace, Name(owner)
	require.NoError(t, s.Client.Create(t.Context(), secret))
	assert.Equal(t, []Attempt{{Ticket: "a", Result: &contract.Result{Outcome: contract.Failed}}}, s.mustGet(t).Attempts)
}
