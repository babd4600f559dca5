package workflows

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

// oddPayloads are what a person might type as a signal's input.
var oddPayloads = []any{nil, "oops", 42, []int{1}, []byte{0xff}, map[string]any{"object": 1}, map[string]any{"gone": true}}

// applying returns an object in the middle of its first, hour-long apply.
func applying(t *testing.T) *harness {
	t.Helper()
	h := newHarness(t)
	h.script(applyActivity, succeeds.taking(time.Hour))
	h.observe()
	h.advance(time.Minute)
	return h
}

func TestAnyPayloadIsHarmless(t *testing.T) {
	for _, payload := range oddPayloads {
		t.Run(fmt.Sprint(payload), func(t *testing.T) {
			h := applying(t)
			h.signal(contract.DesiredSignal, payload)
			h.advance(moment)
			assert.Contains(t, h.describe().LastIgnored, contract.DesiredSignal)

			h.signal(contract.CancelSignal, payload)
			h.advance(aRun)
			h.requireStatus(contract.PhaseStalled, contract.ReasonCancelled)

			h.signal(contract.RetrySignal, payload)
			h.advance(aRun)
			h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)

			h.remove()
			h.advance(time.Second)
			h.signal(contract.ForceFinalizeSignal, payload)
			h.advance(moment)
			h.requireFinalized(contract.ReasonForceFinalized)
		})
	}
}

func TestAStrayOrLateDesiredStateRunsNothing(t *testing.T) {
	h := deployed(t)
	late, stray := h.desired(), newObject(other)
	stray.Object.UID = "uid-other"
	h.edit(inputs("dev", 2))
	h.signal(contract.DesiredSignal, late)
	h.signal(contract.DesiredSignal, stray)
	h.advance(aRun)
	h.observe() // The controller sends it again when the workflow's memo differs.
	h.advance(aRun)

	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Equal(t, "dev/2", h.record.Reconciled.Change.Inputs)
}

func TestRequestsThatDoNothingSaySo(t *testing.T) {
	h := deployed(t)
	h.signal(contract.CancelSignal, nil)
	h.signal(contract.RetrySignal, nil)
	h.signal(contract.ForceFinalizeSignal, nil)
	h.observe(resolve("1", "bucket"), func(d *contract.Desired) { d.Requests.Unlock = "1" })
	h.advance(aRun)
	assert.Len(t, h.emitted(contract.ReasonRequestIgnored), 5)

	h.observe(commit("r2"))
	h.advance(aRun)
	assert.Equal(t, "r2", h.record.SucceededRevision, "an ignored cancel must not wait for the next run")
	assert.Len(t, h.emitted(contract.ReasonRequestIgnored), 5)
}

func TestASignalSurvivesContinueAsNew(t *testing.T) {
	h := newHarness(t)
	h.withAnswer(applyActivity, func() { h.observe(commit("r2")) })
	h.observe()
	h.advance(2 * aRun)

	assert.Equal(t, "r2", h.record.SucceededRevision)
	assert.Equal(t, 2, h.continuations)
}

func TestASuggestedContinueAsNewKeepsTheWaitAndTheSignals(t *testing.T) {
	h := failing(t, 5)
	retryAt, continuations := h.record.Setback.RetryAt, h.continuations
	h.current.env.SetContinueAsNewSuggested(true)
	h.edit()
	h.advance(moment)

	assert.Equal(t, continuations+1, h.continuations)
	assert.EqualValues(t, 2, h.record.Generation)
	assert.Equal(t, retryAt, h.describe().RetryAt.In(retryAt.Location()))
}

func TestASuccessorSurvivesCompletion(t *testing.T) {
	h := deployed(t)
	h.withAnswer(contract.FinalizeActivity, func() {
		h.recreate("uid-2")
		h.signal(contract.DesiredSignal, contract.Desired{Object: self, Gone: true})
	})
	h.remove()
	h.advance(2 * aRun)

	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Equal(t, "uid-2", h.record.UID)
	assert.Len(t, h.record.History, 1)
	assert.False(t, h.runs(contract.Apply)[1].StateExpected)
}

func TestARecreatedObjectInheritsNothing(t *testing.T) {
	h := applying(t)
	h.recreate("uid-2")
	h.advance(aRun)

	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	runs := h.runs(contract.Apply)
	require.Len(t, runs, 2)
	assert.Equal(t, "uid-2", runs[1].Object.UID)
	assert.NotEqual(t, runs[0].Run, runs[1].Run)
}

func TestTheWorkflowEndsWithItsObject(t *testing.T) {
	t.Run("told so", func(t *testing.T) {
		h := applying(t)
		h.signal(contract.DesiredSignal, contract.Desired{Object: self, Gone: true})
		h.advance(moment)
		assert.False(t, h.running())
	})
	t.Run("revived by a late signal", func(t *testing.T) {
		h := newHarness(t)
		h.observe()
		h.finalized = true
		h.advance(aRun)
		assert.False(t, h.running())
		assert.Empty(t, h.runs(contract.Apply))
	})
}

func TestACancelledRunIsAwaitedAndNotRetried(t *testing.T) {
	for name, cancel := range map[string]func(*harness){
		"signal":     func(h *harness) { h.signal(contract.CancelSignal, nil) },
		"annotation": func(h *harness) { h.observe(func(d *contract.Desired) { d.Requests.Cancel = "1" }) },
	} {
		t.Run(name, func(t *testing.T) {
			h := applying(t)
			h.signal(contract.RetrySignal, nil) // It came first, so the cancel has the last word.
			h.advance(moment)
			cancel(h)
			h.advance(moment)
			assert.True(t, h.engine.cancelled)
			h.requireStatus(contract.PhaseRunning, contract.ReasonApplying)

			h.advance(aRun)
			h.requireStatus(contract.PhaseStalled, contract.ReasonCancelled)
			assert.Zero(t, h.record.Setback.Failures)
			h.rebuild()
			h.requireIdle()

			h.observe(commit("r2"))
			h.advance(aRun)
			h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
		})
	}
}

func TestACancelThatComesTooLateKeepsTheSuccess(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, reply{Result: succeeds.Result, unstoppable: true})
	h.observe()
	h.advance(2 * time.Second)
	h.signal(contract.CancelSignal, nil)
	h.advance(aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
}

func TestACancelJustBeforeTheEngineStartsNone(t *testing.T) {
	for _, activity := range []string{contract.FetchActivity, contract.BeginActivity} {
		t.Run(activity, func(t *testing.T) {
			h := newHarness(t)
			h.withAnswer(activity, func() { h.signal(contract.CancelSignal, nil) })
			h.observe()
			h.advance(aRun)

			h.requireStatus(contract.PhaseStalled, contract.ReasonCancelled)
			assert.Empty(t, h.runs(contract.Apply))
			assert.Nil(t, h.record.Deployed)
		})
	}
}

func TestACancelEndsTheWaitForALock(t *testing.T) {
	h := newHarness(t)
	h.always(applyActivity, isLocked)
	h.observe()
	h.advance(fetchTime + runTime + moment)
	require.Nil(t, h.engine)
	h.signal(contract.CancelSignal, nil)
	h.advance(moment)
	h.requireStatus(contract.PhaseStalled, contract.ReasonCancelled)
	h.requireIdle()
}

func TestACancelIsForgottenOnceItsChangeIsTakenBack(t *testing.T) {
	h := deployed(t)
	h.observe(commit("r2"))
	h.advance(moment)
	h.signal(contract.CancelSignal, nil)
	for _, revision := range []string{"r2", "r1", "r2"} {
		h.observe(commit(revision))
		h.advance(aRun)
	}
	assert.Equal(t, "r2", h.record.SucceededRevision)
}

func TestAReplacementActsOnWhatItsPredecessorHadNot(t *testing.T) {
	t.Run("an approval", func(t *testing.T) {
		h, id := awaiting(t)
		h.replace(contract.PendingInputs{ApprovedPlanID: id})
		h.advance(time.Minute)
		h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	})
	t.Run("a cancel", func(t *testing.T) {
		h := newHarness(t)
		h.script(applyActivity, succeeds.taking(time.Hour))
		h.observe()
		h.advance(aRun)
		h.replace(contract.PendingInputs{CancelAsked: true})
		h.advance(time.Minute)
		h.requireStatus(contract.PhaseStalled, contract.ReasonCancelled)
		assert.Len(t, h.runs(contract.Apply), 1)
	})
}
