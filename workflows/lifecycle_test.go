package workflows

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func TestANewObjectRunsOnceAndThenCostsNothing(t *testing.T) {
	h := deployed(t, func(d *contract.Desired) { d.Policy.Pool = "gpu" })

	require.Len(t, h.runs(contract.Apply), 1)
	assert.False(t, h.runs(contract.Apply)[0].StateExpected)
	assert.Equal(t, contract.LightQueue("gpu"), h.called(applyActivity)[0].options.TaskQueue)
	assert.Len(t, h.emitted(contract.ReasonRunStarted), 1)
	assert.Len(t, h.emitted(contract.ReasonRunSucceeded), 1)
	assert.Equal(t, 1, h.continuations)
	assert.Equal(t, "r1", h.describe().Succeeded)
	h.requireIdle()

	calls := len(h.calls)
	h.observe()
	h.advance(aRun)
	assert.Len(t, h.calls, calls, "a repeated signal must write nothing")
}

func TestChangesDuringARunCoalesce(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, succeeds.taking(time.Hour))
	h.observe()
	for _, revision := range []string{"r2", "r3", "r4"} {
		h.advance(time.Minute)
		h.observe(commit(revision))
	}
	h.advance(moment)
	assert.Contains(t, h.record.Status.Next, "when this run has ended")
	h.advance(time.Hour)

	runs := h.runs(contract.Apply)
	require.Len(t, runs, 2)
	assert.False(t, h.called(applyActivity)[0].cancelled)
	assert.Equal(t, "r4", runs[1].Target.Change.Revision)
	assert.True(t, runs[1].StateExpected)
}

func TestWhatStartsARun(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*contract.Desired)
		cause  string
	}{
		"new inputs":      {inputs("dev", 2), "its inputs have changed"},
		"a commit":        {commit("r2"), "the source has a new revision"},
		"a request":       {func(d *contract.Desired) { d.Change.Request.Flux = "now" }, "a run was requested"},
		"a policy":        {func(d *contract.Desired) { d.Policy.MaxBackoff = time.Hour }, ""},
		"git credentials": {func(d *contract.Desired) { d.Change.Source = "rotated" }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t)
			h.edit(test.change)
			h.advance(aRun)

			h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
			assert.EqualValues(t, 2, h.record.Generation)
			if runs := h.runs(contract.Apply); test.cause == "" {
				assert.Len(t, runs, 1)
			} else if assert.Len(t, runs, 2) {
				assert.Equal(t, test.cause, runs[1].Cause)
			}
		})
	}
}

func TestAFetchIsDroppedWhenTheObjectMovesOn(t *testing.T) {
	h := newHarness(t)
	h.script(contract.FetchActivity, succeeds.taking(time.Hour))
	h.observe()
	h.advance(time.Minute)
	h.observe(commit("r2"))
	h.advance(aRun)

	assert.True(t, h.called(contract.FetchActivity)[0].cancelled)
	assert.Equal(t, "r2", h.record.SucceededRevision)
}

func TestTriggerPathsSkipOtherCommits(t *testing.T) {
	h := deployed(t, func(d *contract.Desired) { d.Policy.HasTriggerPaths = true })
	h.statuses = nil
	h.observe(commit("r1+docs"))
	h.advance(aRun)

	assert.Len(t, h.runs(contract.Apply), 1)
	assert.Equal(t, "r1+docs", h.record.SucceededRevision)
	require.Len(t, h.statuses, 1, "Ready must not flicker")

	h.observe(commit("r2"))
	h.advance(aRun)
	assert.Len(t, h.runs(contract.Apply), 2)

	h.edit(inputs("dev", 2), commit("r2+docs"))
	h.advance(aRun)
	assert.Len(t, h.runs(contract.Apply), 3, "new inputs run whatever the commit")
}

func TestResyncRunsAgainAfterEachSuccess(t *testing.T) {
	h := deployed(t, func(d *contract.Desired) { d.Policy.Resync = time.Hour })
	h.advance(3*time.Hour + time.Minute)
	assert.Len(t, h.runs(contract.Apply), 4)
}

func TestSuspendDefersChanges(t *testing.T) {
	h := deployed(t)
	h.edit(suspend)
	h.advance(moment)
	h.requireStatus(contract.PhaseReady, contract.ReasonSuspended)

	h.observe(commit("r2"))
	h.advance(moment)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonSuspended)
	h.requireIdle()

	h.edit(func(d *contract.Desired) { d.Policy.Suspend = false })
	h.advance(aRun)
	assert.Equal(t, "r2", h.record.SucceededRevision)
}

func TestPreviewDeploysNothing(t *testing.T) {
	h := deployed(t, func(d *contract.Desired) { d.Policy.Preview = true })
	assert.Len(t, h.runs(contract.Preview), 1)
	assert.Empty(t, h.runs(contract.Apply))
	assert.Nil(t, h.record.Deployed)
}

func TestAProblemStallsAndHealsWithoutARun(t *testing.T) {
	h := deployed(t)
	h.observe(func(d *contract.Desired) {
		d.Problem = contract.Problemf(contract.ReasonSpecInvalid, "No such Secret.")
	})
	h.advance(moment)
	h.observe()
	h.advance(moment)
	h.requireStatus(contract.PhaseStalled, contract.ReasonSpecInvalid)
	assert.Equal(t, []string{"No such Secret."}, h.emitted(contract.ReasonSpecInvalid))
	h.requireIdle()

	h.observe(func(d *contract.Desired) { d.Problem = nil })
	h.advance(aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Len(t, h.runs(contract.Apply), 1)
}

func TestARefusedRunWaitsVisiblyForTheNewSpec(t *testing.T) {
	h := newHarness(t)
	h.observe()
	h.bump()
	h.advance(aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonObjectChanged)
	assert.Empty(t, h.runs(contract.Apply))
	assert.Nil(t, h.record.Deployed)

	h.observe(inputs("dev", 2))
	h.advance(aRun)
	require.Len(t, h.runs(contract.Apply), 1)
	assert.Equal(t, "dev/2", h.runs(contract.Apply)[0].Target.Change.Inputs)
}

func TestASlowControllerDelaysNoResultAndLosesNoEvent(t *testing.T) {
	h := newHarness(t)
	h.withAnswer(contract.BeginActivity, func() { h.latency, h.repeatCalls = time.Hour, true })
	h.observe()
	h.advance(aRun)
	assert.Equal(t, contract.PhaseReady, h.describe().Phase)
	h.requireStatus(contract.PhaseRunning, contract.ReasonApplying)

	h.advance(3 * time.Hour)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Len(t, h.emitted(contract.ReasonRunStarted), 1)
	assert.Len(t, h.emitted(contract.ReasonRunSucceeded), 1)
}

func TestTheLongestRunTimeoutDoesNotOverflow(t *testing.T) {
	h := deployed(t, func(d *contract.Desired) { d.Policy.RunTimeout = math.MaxInt64 })
	assert.Positive(t, h.called(applyActivity)[0].options.StartToCloseTimeout)
}

func TestTemporalsOwnCancelCancelsTheRun(t *testing.T) {
	h := newHarness(t)
	h.always(applyActivity, succeeds.taking(time.Hour))
	h.observe()
	for runs := 1; runs <= 2; runs++ {
		h.advance(time.Minute)
		h.current.env.CancelWorkflow()
		h.advance(aRun)
		h.requireStatus(contract.PhaseStalled, contract.ReasonCancelled)
		require.Len(t, h.record.History, runs)
		assert.Equal(t, contract.Cancelled, h.record.History[0].Outcome)
		h.signal(contract.RetrySignal, nil)
	}
}
