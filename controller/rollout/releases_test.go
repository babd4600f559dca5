package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

var older, newer = contract.ObjectRef{Name: "older", UID: "1"}, contract.ObjectRef{Name: "newer", UID: "2"}

func frozenTwice() Releases {
	return Releases{Current: &contract.Change{Revision: "v0"}, Token: baseline, Frozen: []Frozen{
		{Run: older, Change: contract.Change{Revision: "v1"}}, {Run: newer, Change: contract.Change{Revision: "v2"}},
	}}
}

func TestOlderRunNeverUndoesANewer(t *testing.T) {
	r := frozenTwice()
	r.Release(newer, contract.Record{LastHealthyPromotion: baseline})
	assert.Equal(t, contract.TargetFailed, r.Standing(older, contract.TargetUpdating, true, contract.Record{LastHealthyPromotion: newer.UID}).Phase)
}

func TestRollbackPassesOverAChangeThatNeverSucceeded(t *testing.T) {
	r := frozenTwice()
	r.Release(older, contract.Record{LastHealthyPromotion: baseline})
	stalled := contract.Record{LastHealthyPromotion: baseline, PromotionToken: baseline, Readiness: contract.Stuck}
	assert.Equal(t, contract.TargetUpdating, r.Standing(older, contract.TargetUpdating, true, stalled).Phase, "the stall is from before the release")
	assert.False(t, r.Standing(newer, contract.TargetUpdating, true, stalled).Due)

	stalled.PromotionToken = older.UID
	require.True(t, r.Standing(newer, contract.TargetUpdating, true, stalled).Due)
	r.Release(newer, stalled)
	assert.Equal(t, contract.TargetFailed, r.Standing(older, contract.TargetUpdating, true, stalled).Phase)
	assert.Equal(t, contract.TargetSkipped, r.Standing(older, contract.TargetRollingBack, true, stalled).Phase)

	r.RollBack(newer)
	assert.Equal(t, "v0", r.Current.Revision)
}

func TestUnhealthyDuringTheSoakIsAFailure(t *testing.T) {
	r := frozenTwice()
	r.Release(older, contract.Record{LastHealthyPromotion: baseline})
	record := contract.Record{LastHealthyPromotion: older.UID, Health: &contract.Health{Failure: "503", Persistent: true}}
	assert.Equal(t, Standing{Phase: contract.TargetFailed, Message: "503"}, r.Standing(older, contract.TargetSucceeded, true, record))
}

func TestWhatARollbackGoesBackTo(t *testing.T) {
	ill := contract.Record{LastHealthyPromotion: older.UID, Health: &contract.Health{Persistent: true}}
	for want, atItsEnd := range map[string]contract.Record{"v0": ill, "v1": {LastHealthyPromotion: older.UID}} {
		r := frozenTwice()
		r.Release(older, contract.Record{LastHealthyPromotion: baseline})
		r.Forget(func(f Frozen) bool { return f.Run == older }, atItsEnd)
		r.Release(newer, ill)
		assert.Equal(t, want, r.Good.Revision)
	}
}

func TestARestoredStackHasNothingReleased(t *testing.T) {
	var r Releases
	r.Follow(contract.Record{History: []contract.Run{{}}, Deployed: &contract.Deployment{Fetched: contract.Fetched{Change: contract.Change{Inputs: "held"}}}})
	assert.Nil(t, r.Current)
}
