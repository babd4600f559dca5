package snapshot

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/fetch"
)

const sourceBytes = 100 << 10

func tallyOf(t *testing.T, s *Store) *Tally {
	t.Helper()
	tally := NewTally()
	for _, secret := range secrets(t, s) {
		tally.Add(&secret)
	}
	more, err := s.Measure(t.Context(), tally, 10)
	require.NoError(t, err)
	require.False(t, more)
	return tally
}

func TestBudgetRefusesOnlyNewSources(t *testing.T) {
	s, first, second := newStore(), incompressible(sourceBytes), incompressible(sourceBytes)
	require.NoError(t, s.PublishBudget(t.Context(), sourceBytes*3/2, NewTally()))
	mustPut(t, s, testOwner, first)

	for _, state := range []string{"reserved", "counted"} {
		before := len(secrets(t, s))
		for _, doc := range []Document{second, &Source{Location: fetch.Location{Archive: second.Archive}}} {
			_, err := s.Put(t.Context(), testKey, testOwner, doc)
			assert.ErrorIs(t, err, ErrOverBudget, state)
		}
		assert.Len(t, secrets(t, s), before, "a refusal leaves nothing")
		require.NoError(t, s.PublishBudget(t.Context(), sourceBytes*3/2, tallyOf(t, s)))
	}

	require.NoError(t, s.PublishBudget(t.Context(), 0, tallyOf(t, s)))
	assertOpens(t, s, sibling(1), mustPut(t, s, sibling(1), first), first)
	mustPut(t, s, testOwner, &Retained{Backend: "s3://state"})
	mustPut(t, s, testOwner, &Inputs{Dir: base64.StdEncoding.EncodeToString(second.Archive)})
	s.Derived = true
	mustPut(t, s, testOwner, &Source{Location: fetch.Location{Archive: second.Archive}})
}

func TestACountedSourceIsNoLongerReserved(t *testing.T) {
	s := newStore()
	require.NoError(t, s.PublishBudget(t.Context(), sourceBytes*5/2, NewTally()))
	mustPut(t, s, testOwner, incompressible(sourceBytes))
	require.NoError(t, s.PublishBudget(t.Context(), sourceBytes*5/2, tallyOf(t, s)))
	mustPut(t, s, testOwner, incompressible(sourceBytes))
}

func TestBudgetIsPublishedOnlyWhenItIsNews(t *testing.T) {
	s := newStore()
	require.NoError(t, s.PublishBudget(t.Context(), DefaultBudgetBytes, NewTally()))
	mustPut(t, s, testOwner, &Inputs{})
	assert.NoError(t, stoppingAfter(s, 0).PublishBudget(t.Context(), DefaultBudgetBytes, tallyOf(t, s)))
	assert.ErrorIs(t, stoppingAfter(s, 0).PublishBudget(t.Context(), DefaultBudgetBytes+1, tallyOf(t, s)), errStopped)
}

func TestTallyCountsEverySnapshotOnce(t *testing.T) {
	s, doc := newStore(), incompressible(partBytes+1000)
	mustPut(t, s, sibling(1), doc)
	mustPut(t, s, sibling(2), doc)
	putAs010(t, s, incompressible(sourceBytes))
	want := dataBytes(t, s) + len(secrets(t, s))*secretOverhead
	_, err := EnsureKey(t.Context(), s.Client, s.Namespace, nil)
	require.NoError(t, err)

	tally := tallyOf(t, s)
	assert.EqualValues(t, want, tally.Bytes())
	for _, secret := range secrets(t, s) {
		assert.False(t, tally.Add(&secret))
		tally.Remove(secret.Name)
	}
	assert.Zero(t, tally.Bytes())
}

func TestTheSourcesThat010KeptLeaveRoomForTheirSuccessor(t *testing.T) {
	s := newStore()
	putAs010(t, s, incompressible(sourceBytes))
	putAs010(t, s, &Source{Location: fetch.Location{Archive: incompressible(sourceBytes).Archive}})
	tally := tallyOf(t, s)
	require.NoError(t, s.PublishBudget(t.Context(), sourceBytes*3/2, tally))
	mustPut(t, s, testOwner, incompressible(sourceBytes))
	assert.Greater(t, tally.Bytes(), int64(2*sourceBytes), "the metric counts them")

	for _, secret := range secrets(t, s) {
		tally.Add(&secret)
		if SharedSourceOf(&secret) == "" && secret.Labels[SourceOfLabel] == "" {
			tally.Remove(secret.Name)
		}
	}
	require.NoError(t, s.PublishBudget(t.Context(), sourceBytes*3/2, tally))
	_, err := s.Put(t.Context(), testKey, testOwner, incompressible(sourceBytes))
	assert.ErrorIs(t, err, ErrOverBudget, "their going frees no room")
}
