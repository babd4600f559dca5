package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func TestOnlyTheRunAfterOneThatWasCutShortRefreshes(t *testing.T) {
	timesOut := fails
	timesOut.TimedOut = true
	for name, test := range map[string]struct {
		first    reply
		cutShort bool
	}{"drained": {isDrained, true}, "lost": {isLost, true}, "timed out": {timesOut, true}, "failed": {fails, false}, "locked": {isLocked, false}} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t)
			h.script(applyActivity, test.first)
			h.edit(inputs("dev", 2))
			h.advance(time.Minute)
			h.edit(inputs("dev", 3))
			h.advance(time.Minute)
			runs := h.runs(contract.Apply)
			require.Len(t, runs, 4)
			assert.Equal(t, []bool{false, test.cutShort, false}, []bool{runs[1].ApplyInterrupted, runs[2].ApplyInterrupted, runs[3].ApplyInterrupted})
		})
	}
}

func keepResources(d *contract.Desired) { d.Policy.DestroyOnDelete = false }

func TestAnObjectThatAsksForNoDestroyStillAccountsForItsCreates(t *testing.T) {
	for name, test := range map[string]struct {
		read    reply
		records int
		listed  int
	}{"none were cut short": {succeeds.leaving(), 0, 0}, "one was": {succeeds.leaving("bucket"), 1, 1}, "the state cannot be read": {failsEarly, 1, 0}} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.script(applyActivity, isLost.taking(time.Minute))
			h.script(readActivity, test.read)
			h.observe(keepResources)
			h.advance(aRun)
			h.remove()
			h.advance(2 * time.Minute)
			require.True(t, h.finalized)
			require.Len(t, h.orphans, test.records)
			for _, orphan := range h.orphans {
				assert.Len(t, orphan.Interrupted, test.listed)
				assert.Equal(t, test.listed == 0, orphan.InFlight)
				assert.Empty(t, orphan.Deployment.Change.Inputs, "it needs no credentials")
			}
		})
	}
}

func TestAResolveUsesTheCorrectedSpecAndOutdatesThePlan(t *testing.T) {
	h := deployed(t)
	h.script(applyActivity, isDrained.leaving("bucket"))
	h.edit(inputs("dev", 2))
	h.advance(aRun - time.Second/2)
	h.script(planActivity, succeeds.leaving("bucket"))
	h.edit(inputs("dev", 3), func(d *contract.Desired) { d.Policy.Approval = contract.ApproveAll })
	h.advance(2 * aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)

	h.script(resolveActivity, succeeds.leaving())
	h.observe(func(d *contract.Desired) {
		d.Requests.Resolve, d.Requests.Resolutions = "1", []contract.Resolution{{Resource: "bucket", ImportID: "b-1"}}
	})
	h.advance(2 * aRun)
	assert.Equal(t, "dev/3", h.runs(contract.Resolve)[0].Target.Change.Inputs)
	assert.Len(t, h.runs(contract.Plan), 2)
}

func TestARecordKeepsTheDestroysErrorThroughAnInterruption(t *testing.T) {
	h := deployed(t)
	h.script(destroyActivity, fails, isDrained, succeeds.taking(time.Hour))
	h.remove()
	h.advance(time.Minute)
	h.signal(contract.ForceFinalizeSignal, nil)
	h.advance(aRun)
	h.requireFinalized(contract.ReasonForceFinalized)
	assert.Contains(t, h.orphans[0].Message, fails.Message)
}

var doubtsCredentials = reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonCredentialsChanged, Message: "They find nothing.", ReachedNoResource: true}}

func TestADestroyFallsBackOnTheDeployedCredentials(t *testing.T) {
	h := deployed(t)
	h.script(destroyActivity, doubtsCredentials)
	h.remove(finalizeTimeout(0))
	h.advance(time.Minute)
	h.requireFinalized()
	runs := h.runs(contract.Destroy)
	assert.True(t, runs[0].Renewed)
	assert.Equal(t, "dev/1", runs[1].CurrentInputs)
}

func TestADestroyThatNeitherCredentialsCanDoLeavesARecord(t *testing.T) {
	h := deployed(t)
	h.script(destroyActivity, doubtsCredentials)
	h.always(destroyActivity, fails)
	h.remove()
	h.advance(2 * time.Minute)
	h.requireFinalized(contract.ReasonCredentialsChanged)
	assert.Contains(t, h.orphans[0].Message, doubtsCredentials.Message)
}

func TestCredentialsThatHaveDeletedSomethingAreNotDoubtedAgain(t *testing.T) {
	h := deployed(t)
	h.script(destroyActivity, fails)
	h.remove()
	h.advance(time.Minute)
	second := h.runs(contract.Destroy)[1]
	assert.False(t, second.Renewed)
	assert.Equal(t, "dev/1 read again", second.CurrentInputs)
}

func TestAnEngineCanAskForAnApproval(t *testing.T) {
	h := deployed(t)
	h.changes = contract.Counts{Replace: 1}
	h.script(applyActivity, blockedBy(contract.ReasonNeedsApproval))
	h.edit(inputs("dev", 2))
	h.advance(time.Hour)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	h.observe(func(d *contract.Desired) { d.Requests.Approve = h.record.Plan.ID })
	h.advance(aRun)
	assert.True(t, h.runs(contract.Apply)[2].Approved)

	h.edit(inputs("dev", 3))
	h.advance(aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
}
