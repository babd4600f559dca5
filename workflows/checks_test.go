package workflows

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func detectingDrift(interval time.Duration, correct bool) func(*contract.Desired) {
	return func(d *contract.Desired) { d.Policy.DriftInterval, d.Policy.CorrectDrift = interval, correct }
}

func checkingHealth(d *contract.Desired) {
	d.Policy.Health = contract.HealthPolicy{Checks: "health-1", Interval: time.Minute}
}

func TestCleanChecksWriteNothing(t *testing.T) {
	h := deployed(t, detectingDrift(time.Hour, true))
	h.advance(time.Hour + time.Minute)
	require.Equal(t, &contract.Drift{}, h.record.Drift)
	sequence := h.record.Sequence

	h.advance(10 * time.Hour)
	assert.Equal(t, sequence, h.record.Sequence)
	checks := h.called(driftActivity)
	assert.InDelta(t, 11.5, len(checks), 1, "each comes up to a tenth early")
	assert.Equal(t, driftPriority, checks[0].options.Priority.PriorityKey)
}

func TestReportedDriftLeavesReadyAndTheCloudAlone(t *testing.T) {
	h := deployed(t, detectingDrift(time.Hour, false))
	h.drifted = 2
	h.advance(5 * time.Hour)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Equal(t, 2, h.record.Drift.Count)
	assert.Len(t, h.emitted(contract.ReasonDrifted), 1)
	assert.Len(t, h.runs(contract.Apply), 1)
}

func TestTheSameDriftCanBeApprovedTwice(t *testing.T) {
	h := deployed(t, detectingDrift(time.Hour, true))
	h.edit(requiring(contract.ApproveAll))
	ids := map[string]bool{}
	for range 2 {
		h.drifted = 1
		h.advance(2 * time.Hour)
		h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
		ids[h.record.Plan.ID] = true
		h.signal(contract.ApproveSignal, h.record.Plan.ID)
		h.advance(aRun)
		h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
		assert.Zero(t, h.drifted)
	}
	assert.Len(t, ids, 2)
}

func TestDriftPutRightByHandWithdrawsItsPlan(t *testing.T) {
	h := deployed(t, detectingDrift(time.Hour, true))
	h.edit(requiring(contract.ApproveAll))
	h.drifted = 1
	h.advance(2 * time.Hour)
	require.NotNil(t, h.record.Plan)
	h.drifted = 0
	h.advance(2 * time.Hour)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Nil(t, h.record.Plan)
}

func TestQueuedDriftCheckGivesWay(t *testing.T) {
	h := deployed(t, detectingDrift(time.Hour, false))
	h.always(driftActivity, hasNoWorker)
	h.advance(2 * time.Hour)
	require.Len(t, h.called(driftActivity), 1)

	h.observe(commit("r2"))
	h.advance(aRun)
	assert.Equal(t, "r2", h.record.SucceededRevision)
	h.advance(2 * time.Hour)
	h.remove()
	h.advance(aRun)
	h.requireFinalized()
}

func TestReadyWaitsForHealth(t *testing.T) {
	unhealthy := reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonUnhealthy, Message: "503."}}
	h := newHarness(t)
	h.always(contract.HealthActivity, unhealthy)
	h.observe(checkingHealth)
	h.advance(aRun + fetchTime)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonUnhealthy)
	h.advance(time.Minute)
	h.requireStatus(contract.PhaseStalled, contract.ReasonUnhealthy)

	h.always(contract.HealthActivity, succeeds)
	h.signal(contract.RetrySignal, nil)
	h.advance(2 * fetchTime)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)

	h.script(contract.HealthActivity, isLost, unhealthy.taking(time.Minute))
	h.advance(2*time.Minute + 5*time.Second)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	h.always(contract.HealthActivity, unhealthy)
	h.advance(time.Minute)
	assert.Equal(t, contract.ReasonUnhealthy, h.record.Status.Reason)
	assert.Len(t, h.runs(contract.Apply), 1, "ill health is no reason to apply again")
}

func TestSuspendingSkipsNoHealthCheck(t *testing.T) {
	h := newHarness(t)
	h.observe(checkingHealth, func(d *contract.Desired) { d.Promotion.Token = "run" })
	h.advance(aRun / 2)
	h.observe(func(d *contract.Desired) { d.Policy.Suspend = true })
	h.advance(time.Hour)
	require.NotNil(t, h.record.Reconciled)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonSuspended)
	assert.Empty(t, h.record.LastHealthyPromotion)

	h.observe(func(d *contract.Desired) { d.Policy.Suspend = false })
	h.advance(2 * fetchTime)
	assert.Equal(t, "run", h.record.LastHealthyPromotion)

	h.observe(func(d *contract.Desired) { d.Policy.Suspend, d.Promotion.Held = true, "revision 2" })
	h.advance(time.Second)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonHeldForRollout)
}

func TestReadyWaitsForWordOfTheNewOutputs(t *testing.T) {
	missing := contract.Problemf(contract.ReasonOutputsNotWritten, "There is no such output.")
	for name, test := range map[string]struct {
		before, after *contract.Problem
		want          contract.Phase
	}{
		"the run loses an output":  {nil, missing, contract.PhaseStalled},
		"the run brings an output": {missing, nil, contract.PhaseReady},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.observe(func(d *contract.Desired) { d.OutputsProblem, d.OutputsSeen = test.before, "outputs-before" })
			h.advance(time.Minute)
			h.requireStatus(contract.PhaseRunning, contract.ReasonWritingOutputs)

			h.observe(func(d *contract.Desired) { d.OutputsProblem, d.OutputsSeen = test.after, h.record.OutputsVersion() })
			h.advance(time.Second)
			assert.Equal(t, test.want, h.record.Status.Phase)
		})
	}
}

func TestDetailsCannotBeSteeredByAProgram(t *testing.T) {
	m := memory{Record: contract.Record{
		Status:            contract.Status{Phase: contract.PhaseStalled, Message: "```\n# [click](http://x.invalid)"},
		SucceededRevision: "<img src=x>\n![a](b)",
	}}
	assert.Contains(t, m.details(), "> \\`\\`\\`  \n> \\# \\[click\\](http\\://x.invalid)")
	assert.Contains(t, m.details(), `\<img src\=x\> \!\[a\](b)`)
}

func TestFrequentRunsDoNotPutDriftChecksOff(t *testing.T) {
	h := deployed(t, detectingDrift(time.Hour, false), func(d *contract.Desired) { d.Policy.Resync = 10 * time.Minute })
	h.advance(3 * time.Hour)
	assert.GreaterOrEqual(t, len(h.called(driftActivity)), 2)
}

func TestARebuiltFleetSpreadsItsChecks(t *testing.T) {
	const fleet = 40
	drift, health := map[time.Duration]int{}, map[time.Duration]int{}
	for i := range fleet {
		h := newHarness(t)
		h.object.Object.UID = fmt.Sprint("uid-", i)
		h.observe(detectingDrift(time.Hour, false), checkingHealth, func(d *contract.Desired) { d.Policy.Health.Interval = time.Hour })
		h.advance(3 * time.Hour)
		h.rebuild()
		h.calls = nil
		rebuiltAt := h.now()
		h.advance(time.Hour)
		for activity, quarters := range map[string]map[time.Duration]int{driftActivity: drift, contract.HealthActivity: health} {
			require.NotEmpty(t, h.called(activity), "a check comes within its interval")
			quarters[h.called(activity)[0].at.Sub(rebuiltAt).Truncate(15*time.Minute)]++
		}
	}
	assert.Less(t, slices.Max(slices.Collect(maps.Values(drift))), fleet/2, drift)
	assert.Less(t, slices.Max(slices.Collect(maps.Values(health))), fleet/2, health)
}

func TestARebuiltStackThatIsUnhealthyStaysStalled(t *testing.T) {
	h := deployed(t)
	h.always(contract.HealthActivity, fails)
	h.edit(checkingHealth)
	h.advance(10 * time.Minute)
	h.requireStatus(contract.PhaseStalled, contract.ReasonUnhealthy)
	h.rebuild()
	h.advance(2 * fetchTime)
	h.requireStatus(contract.PhaseStalled, contract.ReasonUnhealthy)
}

func TestARefusedCheckSaysNothingOfTheStack(t *testing.T) {
	for _, activity := range []string{driftActivity, contract.HealthActivity} {
		h := deployed(t, detectingDrift(time.Hour, false))
		h.edit(checkingHealth)
		h.drifted = 2
		h.advance(2 * time.Hour)
		before, checks := h.record, len(h.called(activity))

		h.always(activity, isRefused)
		h.advance(2 * time.Hour)
		h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
		assert.Equal(t, before.Drift, h.record.Drift)
		assert.Equal(t, before.Health, h.record.Health)
		assert.NotEmpty(t, h.emitted(contract.ReasonWriteRefused))
		assert.LessOrEqual(t, len(h.called(activity))-checks, 25, "one try in five minutes")

		h.always(activity, succeeds)
		h.drifted = 0
		h.advance(maxRefusedRetry + time.Minute)
		assert.Zero(t, h.record.Drift.Count, "the drift check is still due")
	}
}
