package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

const overreach = "The correction would update b, which had not drifted."

// awaitingCorrection returns an object whose engine wants approval for a correction that only updates.
func awaitingCorrection(t *testing.T, approval contract.Approval) *harness {
	h := deployed(t, detectingDrift(time.Hour, true), func(d *contract.Desired) { d.Policy.PlanCorrections = true })
	h.edit(requiring(approval))
	h.drifted, h.correctionCause = 1, overreach
	h.advance(2 * time.Hour)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	require.Len(t, h.runs(contract.Apply), 1)
	return h
}

func TestCorrectionWaitsIfItsEngineAsks(t *testing.T) {
	for _, approval := range []contract.Approval{"", contract.ApproveDestructive} {
		h := awaitingCorrection(t, approval)
		assert.Contains(t, h.record.Status.Message, overreach)
		h.rebuild()
		h.advance(aRun)
		h.signal(contract.ApproveSignal, h.record.Plan.ID)
		h.advance(aRun)
		h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
		assert.True(t, h.runs(contract.Apply)[1].Approved)

		h.drifted, h.correctionCause = 1, ""
		h.advance(2 * time.Hour)
		assert.Zero(t, h.drifted, "the next correction is judged by itself")
	}
}

func TestCorrectionStopsWaitingOnceTheDriftIsGone(t *testing.T) {
	for name, meanwhile := range map[string]func(*contract.Desired){"alone": func(*contract.Desired) {}, "with a commit": commit("r2")} {
		t.Run(name, func(t *testing.T) {
			h := awaitingCorrection(t, "")
			h.observe(meanwhile)
			h.advance(2 * aRun)
			h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
			h.drifted = 0
			h.advance(2 * time.Hour)
			h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
			assert.Nil(t, h.record.Plan)
		})
	}
}

// A check of a stack that is out of sync, as after a new value in Systems Manager, cannot tell whether the drift is gone.
func TestCorrectionDoesNotWaitOnAStackThatIsOutOfSync(t *testing.T) {
	h := awaitingCorrection(t, "")
	outOfSync := fails
	outOfSync.Reason, outOfSync.Message = contract.ReasonOutOfSync, "The stack no longer matches its template."
	h.script(driftActivity, outOfSync)
	checks := len(h.runs(contract.CheckDrift))
	for len(h.runs(contract.CheckDrift)) == checks {
		h.advance(time.Minute)
	}
	h.advance(20 * time.Minute)
	applies := h.runs(contract.Apply)
	require.Len(t, applies, 2)
	assert.False(t, applies[1].Refresh, "only what the template asks is done unattended")
	assert.Len(t, h.runs(contract.CheckDrift), checks+2, "the drift is looked for again at once")
}

func TestMemoOfTheLastSuccessReachesLaterRuns(t *testing.T) {
	h := newHarness(t)
	remembers, failing := succeeds, fails
	remembers.Memo, failing.Memo = "first", "second"
	h.script(applyActivity, remembers, failing)
	h.observe()
	h.advance(aRun)
	h.rebuild()
	h.observe(commit("r2"))
	h.advance(time.Minute)
	applies := h.runs(contract.Apply)
	require.Len(t, applies, 3)
	assert.Equal(t, []string{"", "first", "first"}, []string{applies[0].Memo, applies[1].Memo, applies[2].Memo})
}
