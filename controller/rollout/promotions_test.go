package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

var older, newer = contract.ObjectRef{Name: "older", UID: "1"}, contract.ObjectRef{Name: "newer", UID: "2"}

func pinnedTwice() Promotions {
	return Promotions{Current: &contract.Change{Revision: "v0"}, Token: baseline, Pins: []Pin{
		{Rollout: older, Change: contract.Change{Revision: "v1"}}, {Rollout: newer, Change: contract.Change{Revision: "v2"}},
	}}
}

func TestOlderRolloutNeverUndoesANewer(t *testing.T) {
	r := pinnedTwice()
	r.Promote(newer, contract.Record{LastHealthyPromotion: baseline})
	assert.Equal(t, contract.TargetFailed, r.TargetState(older, contract.TargetUpdating, true, contract.Record{LastHealthyPromotion: newer.UID}).Phase)
}

func TestRollbackPassesOverAChangeThatNeverSucceeded(t *testing.T) {
	r := pinnedTwice()
	r.Promote(older, contract.Record{LastHealthyPromotion: baseline})
	stalled := contract.Record{LastHealthyPromotion: baseline, PromotionToken: baseline, Readiness: contract.Stuck}
	assert.Equal(t, contract.TargetUpdating, r.TargetState(older, contract.TargetUpdating, true, stalled).Phase, "the stall is from before the promotion")
	assert.False(t, r.TargetState(newer, contract.TargetUpdating, true, stalled).Due)

	stalled.PromotionToken = older.UID
	require.True(t, r.TargetState(newer, contract.TargetUpdating, true, stalled).Due)
	r.Promote(newer, stalled)
	assert.Equal(t, contract.TargetFailed, r.TargetState(older, contract.TargetUpdating, true, stalled).Phase)
	assert.Equal(t, contract.TargetSkipped, r.TargetState(older, contract.TargetRollingBack, true, stalled).Phase)

	r.RollBack(newer)
	assert.Equal(t, "v0", r.Current.Revision)
}

func TestUnhealthyDuringTheSoakIsAFailure(t *testing.T) {
	r := pinnedTwice()
	r.Promote(older, contract.Record{LastHealthyPromotion: baseline})
	record := contract.Record{LastHealthyPromotion: older.UID, Health: &contract.Health{Failure: "503", Persistent: true}}
	assert.Equal(t, TargetState{Phase: contract.TargetFailed, Message: "503"}, r.TargetState(older, contract.TargetSucceeded, true, record))
}

func TestWhatARollbackGoesBackTo(t *testing.T) {
	ill := contract.Record{LastHealthyPromotion: older.UID, Health: &contract.Health{Persistent: true}}
	for want, atItsEnd := range map[string]contract.Record{"v0": ill, "v1": {LastHealthyPromotion: older.UID}} {
		r := pinnedTwice()
		r.Promote(older, contract.Record{LastHealthyPromotion: baseline})
		r.Forget(func(f Pin) bool { return f.Rollout == older }, atItsEnd)
		r.Promote(newer, ill)
		assert.Equal(t, want, r.LastGood.Revision)
	}
}

func TestARestoredStackHasNothingPromoted(t *testing.T) {
	var r Promotions
	r.Follow(contract.Record{History: []contract.Run{{}}, Deployed: &contract.Deployment{Fetched: contract.Fetched{Change: contract.Change{Inputs: "held"}}}})
	assert.Nil(t, r.Current)
}
