package workflows

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/backoff"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
	"holdfast.dev/holdfast/workflows/internal/display"
)

// failing returns an object whose apply has just failed that many times, and always will.
func failing(t *testing.T, failures int) *harness {
	t.Helper()
	h := newHarness(t)
	h.always(applyActivity, fails)
	h.observe()
	h.advance(aRun)
	for range failures - 1 {
		h.advance(h.record.Setback.RetryAt.Sub(h.now()) + aRun)
	}
	require.Equal(t, failures, h.record.Setback.Failures)
	return h
}

func TestFailuresBackOffAndStallYetAreRetried(t *testing.T) {
	h := failing(t, 1)
	for i, seconds := range []int{10, 20, 40, 80, 160, 320, 640, 900, 900} {
		s, full := h.record.Setback, time.Duration(seconds)*time.Second
		assert.WithinRange(t, s.RetryAt, s.At.Add(full*9/10), s.At.Add(full))
		assert.Contains(t, h.record.Status.Next, display.Time(s.RetryAt))
		if i < 2 {
			h.requireStatus(contract.PhaseWaiting, contract.ReasonRunFailed)
		} else {
			h.requireStatus(contract.PhaseStalled, contract.ReasonRunFailed)
		}

		calls := len(h.calls)
		h.advance(s.RetryAt.Sub(h.now()) - time.Millisecond)
		require.Len(t, h.calls, calls, "it did not wait")
		h.advance(aRun)
		require.Len(t, h.runs(contract.Apply), i+2)
	}

	h.always(applyActivity, succeeds)
	h.advance(time.Hour)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Nil(t, h.record.Setback)
	assert.Len(t, h.record.History, maxHistory)
}

func TestBackoffNeverOverflows(t *testing.T) {
	for _, limit := range []time.Duration{time.Second, defaultMaxRetry, math.MaxInt64} {
		for _, n := range []int{64, 1000, math.MaxInt} {
			delay := backoff.Delay(firstRetry, limit, n, "seed")
			assert.LessOrEqual(t, delay, limit)
			assert.GreaterOrEqual(t, delay, limit-limit/10)
		}
	}
}

func TestJitterSpreadsStacksThatFailTogether(t *testing.T) {
	seconds := map[time.Duration]bool{}
	for i := range 100 {
		seconds[backoff.Jitter(defaultMaxRetry, "uid-"+strconv.Itoa(i)).Truncate(time.Second)] = true
	}
	assert.Greater(t, len(seconds), 40)
}

func TestWhatEndsABackoff(t *testing.T) {
	for name, test := range map[string]struct {
		act      func(*harness)
		failures int
	}{
		"retry":           {func(h *harness) { h.signal(contract.RetrySignal, nil) }, 6},
		"new inputs":      {func(h *harness) { h.edit(inputs("dev", 2)) }, 1},
		"a commit":        {func(h *harness) { h.observe(commit("r2")) }, 1},
		"git credentials": {func(h *harness) { h.observe(func(d *contract.Desired) { d.Change.Source = "rotated" }) }, 6},
		"a lower cap":     {func(h *harness) { h.edit(func(d *contract.Desired) { d.Policy.MaxBackoff = 30 * time.Second }) }, 6},
		"not any edit":    {func(h *harness) { h.edit() }, 5},
		"not a rebuild":   {(*harness).rebuild, 5},
	} {
		t.Run(name, func(t *testing.T) {
			h := failing(t, 5)
			h.advance(time.Minute)
			test.act(h)
			h.advance(aRun)
			assert.Equal(t, test.failures, h.record.Setback.Failures)
		})
	}
}

func TestARetryStaysStalledButANewSpecDoesNot(t *testing.T) {
	h := failing(t, 3)
	h.script(applyActivity, fails.taking(time.Hour))
	h.advance(5 * time.Minute)
	require.NotNil(t, h.engine)
	h.requireStatus(contract.PhaseStalled, contract.ReasonRunFailed)

	h.edit(inputs("dev", 2))
	h.advance(moment)
	h.requireStatus(contract.PhaseRunning, contract.ReasonApplying)
}

func TestASourceThatIsBackLeavesNoTrace(t *testing.T) {
	h := newHarness(t)
	h.script(contract.FetchActivity, sourceIsDown, sourceIsDown, sourceIsDown)
	h.script(applyActivity, succeeds.taking(time.Hour))
	h.observe()
	h.advance(aRun)
	h.requireStatus(contract.PhaseStalled, contract.ReasonSourceUnavailable)

	h.advance(2 * time.Minute)
	h.requireStatus(contract.PhaseRunning, contract.ReasonApplying)
	assert.Zero(t, h.describe().Failures)
}

func TestAFlakySourceDoesNotResetTheCountOfFailedRuns(t *testing.T) {
	h := failing(t, 4)
	h.script(contract.FetchActivity, sourceIsDown)
	h.advance(2 * time.Minute)
	require.Len(t, h.runs(contract.Apply), 5)
	assert.Equal(t, 6, h.record.Setback.Failures)
}

func TestAnInterruptionIsResumedAndIsNoFailure(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, isLost, isDrained, isLost, isLost)
	h.observe()
	h.advance(time.Minute)

	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	runs := h.runs(contract.Apply)
	require.Len(t, runs, 5)
	assert.Equal(t, runs[0].Run, runs[4].Run)
	assert.Len(t, h.record.History, 1)
	for _, status := range h.statuses {
		assert.NotEqual(t, contract.PhaseStalled, status.Phase)
	}
	for _, event := range h.events {
		assert.False(t, event.Warning, event.Message)
	}
}

func TestALockIsWaitedOutAndOnlyUnlockOverridesIt(t *testing.T) {
	h := newHarness(t)
	h.always(applyActivity, isLocked)
	h.observe()
	h.advance(aRun)
	h.statuses = nil
	h.advance(5 * time.Minute)

	for _, status := range h.statuses {
		assert.Equal(t, h.statuses[0], status, "the status must not flicker")
	}
	h.requireStatus(contract.PhaseWaiting, contract.ReasonLocked)
	assert.Zero(t, h.record.Setback.Failures)
	assert.Len(t, h.emitted(contract.ReasonLocked), 1)

	h.observe(func(d *contract.Desired) { d.Requests.Unlock = "1" })
	h.advance(5 * time.Minute)
	var overrides [][]string
	for _, request := range h.runs(contract.Apply) {
		if request.LocksToBreak != nil {
			overrides = append(overrides, request.LocksToBreak)
		}
	}
	assert.Equal(t, [][]string{{"lock-1"}}, overrides)
}

func TestARunLeavesAPoolWithNoWorkerForTheNewOne(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, hasNoWorker)
	h.observe()
	h.advance(time.Minute)
	h.edit(func(d *contract.Desired) { d.Policy.Pool = "other" })
	h.advance(dispatch.PickupTimeout)

	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Equal(t, contract.LightQueue("other"), h.called(applyActivity)[1].options.TaskQueue)
}

func resolve(request, resource string) func(*contract.Desired) {
	return func(d *contract.Desired) {
		d.Requests.Resolve, d.Requests.Resolutions = request, []contract.Resolution{{Resource: resource}}
	}
}

func TestHoldWaitsUntilInterruptedCreatesAreSettled(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, isLost, isHeld)
	h.script(resolveActivity, succeeds.leaving())
	h.observe(func(d *contract.Desired) { d.Policy.HoldOnInterruptedCreate = true })
	h.advance(time.Minute)
	h.requireStatus(contract.PhaseStalled, contract.ReasonInterruptedCreates)
	h.requireIdle()

	h.observe(resolve("1", "bucket"))
	h.advance(2 * aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Empty(t, h.record.Interrupted)
}

func TestAResolveThatArrivesDuringAnotherIsNotLost(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, succeeds.leaving("bucket", "queue"))
	h.script(resolveActivity, succeeds.leaving("queue"), succeeds.leaving())
	h.observe()
	h.advance(aRun)
	h.observe(resolve("1", "bucket"))
	h.advance(time.Second)
	h.observe(resolve("2", "queue"))
	h.advance(2 * aRun)

	assert.Len(t, h.runs(contract.Resolve), 2)
	assert.Empty(t, h.record.Interrupted)
}

func TestAFailedResolveIsNotRepeatedAndTheHoldCanBeLifted(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, isHeld)
	h.script(resolveActivity, fails)
	h.observe(func(d *contract.Desired) { d.Policy.HoldOnInterruptedCreate = true })
	h.advance(aRun)
	h.observe(resolve("1", "bucket"))
	h.advance(aRun)
	assert.Equal(t, contract.Failed, h.record.History[0].Outcome)
	h.requireStatus(contract.PhaseStalled, contract.ReasonInterruptedCreates)
	h.requireIdle()

	h.edit(func(d *contract.Desired) { d.Policy.HoldOnInterruptedCreate = false })
	h.advance(aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
}

func TestRunningOutOfMemoryIsRetriedAsAnyFailedRun(t *testing.T) {
	h := newHarness(t)
	starved := fails
	starved.Reason = contract.ReasonOutOfMemory
	h.always(applyActivity, starved)
	h.observe()
	h.advance(aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonOutOfMemory)
	h.advance(time.Minute)
	h.requireStatus(contract.PhaseStalled, contract.ReasonOutOfMemory)
}

func TestANewChangeIsNotShownAsStalledByAFetchOfTheOld(t *testing.T) {
	h := newHarness(t)
	h.always(applyActivity, fails)
	h.observe()
	h.advance(time.Hour)
	h.script(contract.FetchActivity, succeeds.taking(time.Hour))
	h.signal(contract.RetrySignal, nil)
	h.advance(time.Second)

	h.observe(commit("r2"), func(d *contract.Desired) { d.Promotion.Token = "back" })
	h.advance(moment)
	assert.False(t, h.record.IsStuck() && h.record.PromotionToken == "back", "a rollout would take that for a failure of its change")
}

func TestRefusalsUseUpNoRetries(t *testing.T) {
	h := newHarness(t)
	h.script(contract.Apply.Activity(), isRefused, isRefused, isRefused, fails)
	h.observe(func(d *contract.Desired) { d.Policy.MaxFailures = 2 })
	h.advance(time.Hour)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
}
