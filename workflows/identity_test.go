package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func claiming(claim contract.Claim) func(*contract.Desired) {
	return peers(contract.Peer{Object: other, Identity: stack("dev"), Claim: claim})
}

func TestTheLaterOfTwoObjectsStalls(t *testing.T) {
	h := newHarness(t)
	h.owner = &other // Begin knows before any signal says so.
	h.observe()
	h.advance(aRun)
	h.requireStatus(contract.PhaseStalled, contract.ReasonOwnedByAnother)
	h.observe(claiming(contract.ClaimOwns))
	h.advance(moment)
	h.requireIdle()
	assert.Empty(t, h.runs(contract.Apply))
	assert.Nil(t, h.record.Deployed)

	h.owner = nil
	h.observe(peers())
	h.advance(aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
}

func TestARenamedObjectHandsOver(t *testing.T) {
	h := deployed(t)
	h.remove(peers(contract.Peer{Object: other, Claim: contract.ClaimUnknown, Until: h.now().Add(5 * time.Minute)}))
	h.advance(time.Minute)
	h.observe(claiming(contract.ClaimWants))
	h.advance(time.Minute)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonHandingOver)

	h.observe(claiming(contract.ClaimOwns))
	h.advance(moment)
	h.requireFinalized()
	assert.Empty(t, h.runs(contract.Destroy))
	require.Len(t, h.emitted(contract.ReasonHandingOver), 1)
	assert.Contains(t, h.emitted(contract.ReasonHandingOver)[0], other.String())
}

func TestOnlyAHandOverDelaysADestroy(t *testing.T) {
	stranger := contract.ObjectRef{Kind: "Stack", Namespace: "elsewhere", Name: "app"}
	h := deployed(t)
	h.remove(peers(
		contract.Peer{Object: stranger, Identity: stack("dev"), Claim: contract.ClaimWants},
		contract.Peer{Object: other, Identity: stack("prod"), Claim: contract.ClaimWants},
	))
	h.advance(aRun)
	h.requireFinalized()
	assert.Empty(t, h.cloud)
}

func TestARecipientTakesOverEvenIfItCannotRunYet(t *testing.T) {
	h := newHarness(t)
	h.observe(claiming(contract.ClaimOwns))
	h.advance(aRun)
	h.observe(claiming(contract.ClaimHandsOver), needs(contract.Prerequisite{Object: other, Unmet: "is not ready"}))
	h.advance(moment)
	require.NotNil(t, h.record.Deployed)
	assert.Len(t, h.emitted(contract.ReasonAdopted), 1)

	h.observe(peers(), needs())
	h.advance(aRun)
	require.Len(t, h.runs(contract.Apply), 1)
	assert.True(t, h.runs(contract.Apply)[0].StateExpected)
}

func TestAnEditedIdentityOrphansTheOldStack(t *testing.T) {
	h := deployed(t)
	h.edit(inputs("prod", 1))
	h.advance(2 * aRun)
	assert.False(t, h.runs(contract.Apply)[1].StateExpected)

	h.remove()
	h.advance(aRun)
	h.requireFinalized(contract.ReasonIdentityChanged)
	assert.Equal(t, stack("dev"), h.orphans[0].Deployment.Identity)
	assert.Equal(t, map[contract.Identity]bool{stack("dev"): true}, h.cloud)
}

func TestAStackThatWasReturnedToIsStillDestroyed(t *testing.T) {
	h := deployed(t)
	h.always(applyActivity, failsEarly)
	for _, name := range []string{"typo", "dev"} {
		h.edit(inputs(name, 1))
		h.advance(2 * aRun)
	}
	h.remove()
	h.advance(aRun)
	assert.True(t, h.finalized)
	assert.Empty(t, h.cloud)
}

func TestAnotherStacksOwnerIsNoRecipient(t *testing.T) {
	h := migrated(t)
	h.record.Deployed.Identity.Project = "earlier"
	clear(h.cloud)
	h.observe(claiming(contract.ClaimOwns))
	h.advance(aRun)
	h.remove(fromSpec, finalizeTimeout(0))
	h.advance(moment)
	h.requireFinalized(contract.ReasonFinalizeTimeout)
	assert.Equal(t, "earlier", h.orphans[0].Deployment.Identity.Project)
}
