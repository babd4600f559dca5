package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
	"holdfast.dev/holdfast/workflows/internal/display"
)

var crdDeleted = contract.Problemf(contract.ReasonCRDDeleted, "Its CRD was deleted.")

func dependents(all ...contract.Dependent) func(*contract.Desired) {
	return func(d *contract.Desired) { d.Deletion.Dependents = all }
}

func fromSpec(d *contract.Desired) { d.Deletion.FromSpec = true }

func TestDeletionDestroysWhatWasLastDeployed(t *testing.T) {
	h := deployed(t)
	h.always(applyActivity, failsEarly)
	h.edit(inputs("dev", 2))
	h.advance(aRun)
	h.remove()
	h.advance(aRun)

	h.requireFinalized()
	destroys := h.runs(contract.Destroy)
	require.Len(t, destroys, 1)
	assert.Equal(t, "dev/1", destroys[0].Target.Change.Inputs)
	assert.Equal(t, "dev/1 read again", destroys[0].CurrentInputs)
	assert.True(t, destroys[0].StateExpected)
	assert.Len(t, h.emitted(contract.ReasonDestroyed), 1)
}

func TestOnlyWhatMayHaveDeployedIsDestroyed(t *testing.T) {
	for name, test := range map[string]struct {
		fetch    reply
		applies  []reply
		destroys int
	}{
		"the source was never had":   {sourceIsDown, nil, 0},
		"the source hangs":           {succeeds.taking(time.Hour), nil, 0},
		"no resource was reached":    {succeeds, []reply{failsEarly, failsEarly, failsEarly}, 0},
		"a resource was reached":     {succeeds, []reply{fails, failsEarly, failsEarly}, 1},
		"an outcome was never known": {succeeds, []reply{isLost, failsEarly, failsEarly}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.always(contract.FetchActivity, test.fetch)
			h.script(applyActivity, test.applies...)
			h.always(applyActivity, failsEarly)
			h.observe()
			h.advance(100 * time.Second)
			h.remove()
			h.advance(moment + time.Duration(test.destroys)*aRun)

			h.requireFinalized()
			assert.Len(t, h.runs(contract.Destroy), test.destroys)
		})
	}
}

func TestDeletionsThatDestroyNothing(t *testing.T) {
	for name, test := range map[string]struct {
		change  func(*contract.Desired)
		orphans []contract.Reason
	}{
		"no destroy asked for": {func(d *contract.Desired) { d.Policy.DestroyOnDelete, d.Policy.Suspend = false, true }, nil},
		"its CRD is deleted":   {func(d *contract.Desired) { d.Deletion.Obstacle = crdDeleted }, []contract.Reason{contract.ReasonCRDDeleted}},
		"suspended":            {suspend, []contract.Reason{contract.ReasonSuspended}},
		"preview only":         {func(d *contract.Desired) { d.Policy.Preview = true }, []contract.Reason{contract.ReasonPreviewOnly}},
	} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t)
			h.remove(test.change, dependents(contract.Dependent{Object: other}))
			h.advance(moment)
			h.requireFinalized(test.orphans...)
			assert.Empty(t, h.runs(contract.Destroy))
		})
	}
}

func TestTheLiveObjectHasTheLastWordOnADestroy(t *testing.T) {
	t.Run("its CRD is deleted", func(t *testing.T) {
		h := deployed(t)
		h.obstacle = crdDeleted
		h.remove()
		h.advance(moment)
		h.requireFinalized(contract.ReasonCRDDeleted)
		assert.Empty(t, h.runs(contract.Destroy))
	})
	t.Run("the destroy is called off", func(t *testing.T) {
		h := deployed(t)
		h.remove()
		h.bump()
		h.advance(time.Minute)
		h.observe(func(d *contract.Desired) { d.Policy.DestroyOnDelete = false })
		h.advance(moment)
		h.requireFinalized()
		assert.Empty(t, h.runs(contract.Destroy))
	})
}

func TestDeletionLetsTheRunInFlightEnd(t *testing.T) {
	h := applying(t)
	h.remove(finalizeTimeout(time.Minute))
	h.advance(30 * time.Minute)
	assert.False(t, h.engine.cancelled)
	assert.Contains(t, h.record.Status.Next, "The deletion goes on")

	h.advance(time.Hour)
	h.requireFinalized()
	assert.Empty(t, h.cloud)
}

func TestADeletionThatOvertakesTheGrantStartsNoApply(t *testing.T) {
	h := newHarness(t)
	h.withAnswer(contract.BeginActivity, func() { h.remove() })
	h.observe()
	h.advance(fetchTime + moment)
	h.requireFinalized()
	assert.Empty(t, h.runs(contract.Apply))
}

func TestDeletionWaitsForDependents(t *testing.T) {
	h := deployed(t)
	h.remove(dependents(contract.Dependent{Object: other, OrphanRecord: "left-over"}))
	h.advance(time.Hour)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonDependents)
	assert.Equal(t, []contract.ObjectRef{other}, h.record.Status.Blockers)
	assert.Contains(t, h.record.Status.Message, "left-over")
	assert.Contains(t, h.record.Status.Next, display.Time(h.object.Deletion.Deadline))
	assert.Empty(t, h.runs(contract.Destroy))

	h.observe(dependents())
	h.advance(aRun)
	h.requireFinalized()
	assert.Empty(t, h.cloud)
}

func TestAFailedDestroyIsShownAndRetried(t *testing.T) {
	h := deployed(t)
	h.script(destroyActivity, fails, fails, fails)
	h.remove()
	h.advance(time.Minute)
	h.requireStatus(contract.PhaseStalled, contract.ReasonRunFailed)
	assert.Equal(t, fails.Message, h.record.Status.Message)

	h.advance(time.Minute)
	h.requireFinalized()
}

func TestInterruptedCreatesOutliveADestroy(t *testing.T) {
	h := deployed(t)
	h.script(destroyActivity, succeeds.leaving("bucket"))
	h.remove()
	h.advance(aRun)
	h.requireFinalized(contract.ReasonInterruptedCreates)
}

func TestForceFinalize(t *testing.T) {
	t.Run("walks away from an apply", func(t *testing.T) {
		h := applying(t)
		h.remove()
		h.signal(contract.ForceFinalizeSignal, nil)
		h.advance(moment)
		h.requireFinalized(contract.ReasonForceFinalized)
		assert.True(t, h.engine.cancelled)
		assert.Empty(t, h.runs(contract.Destroy))
	})
	t.Run("overtakes the grant of a destroy", func(t *testing.T) {
		h := deployed(t)
		h.withAnswer(contract.BeginActivity, func() { h.signal(contract.ForceFinalizeSignal, nil) })
		h.remove()
		h.advance(moment)
		h.requireFinalized(contract.ReasonForceFinalized)
		assert.Empty(t, h.runs(contract.Destroy))
	})
	t.Run("arrives before the deletion is known", func(t *testing.T) {
		h := deployed(t)
		h.object.Deletion = &contract.Deletion{Since: h.now()}
		h.advance(time.Minute)
		h.signal(contract.ForceFinalizeSignal, nil)
		h.advance(time.Minute)
		h.edit()
		h.advance(moment)
		h.requireFinalized(contract.ReasonForceFinalized)
	})
	t.Run("does nothing before the deletion", func(t *testing.T) {
		h := deployed(t)
		h.signal(contract.ForceFinalizeSignal, nil)
		h.advance(moment)
		h.remove()
		h.advance(aRun)
		h.requireFinalized()
		assert.Empty(t, h.cloud)
	})
}

func TestFinalizeTimeoutEndsEveryWait(t *testing.T) {
	for name, test := range map[string]struct {
		destroy reply
		change  func(*contract.Desired)
		says    string
	}{
		"failures":      {fails, dependents(), fails.Message},
		"a lock":        {isLocked, dependents(), isLocked.Message},
		"held creates":  {isHeld, func(d *contract.Desired) { d.Policy.HoldOnInterruptedCreate = true }, isHeld.Message},
		"interruptions": {isLost, dependents(), "stopped answering"},
		"no worker":     {hasNoWorker, dependents(), "No worker"},
		"a dependent":   {succeeds, dependents(contract.Dependent{Object: other}), other.String()},
		"a hand-over":   {succeeds, claiming(contract.ClaimWants), other.String()},
	} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t)
			h.always(destroyActivity, test.destroy)
			h.remove(finalizeTimeout(35*time.Minute), test.change)
			h.advance(34 * time.Minute)
			assert.False(t, h.finalized)

			h.advance(dispatch.PickupTimeout)
			h.requireFinalized(contract.ReasonFinalizeTimeout)
			assert.Contains(t, h.orphans[0].Message, test.says)
		})
	}
}

func TestFinalizeTimeoutGivesADestroyItsChance(t *testing.T) {
	for name, replies := range map[string][]reply{
		"a long one":                 {succeeds.taking(time.Hour)},
		"an interrupted one":         {isLost, isDrained},
		"one whose worker is silent": {isLost, isPreceded, isPreceded, isPreceded, isPreceded},
		"one whose workers are busy": {hasNoWorker},
	} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t)
			h.script(destroyActivity, replies...)
			h.remove(finalizeTimeout(0))
			h.advance(2 * time.Hour)
			h.requireFinalized()
			assert.Empty(t, h.cloud)
		})
	}
	t.Run("one whose workflow is lost", func(t *testing.T) {
		h := deployed(t)
		h.script(destroyActivity, fails, succeeds.taking(time.Hour))
		h.remove(finalizeTimeout(time.Minute))
		h.advance(2 * time.Minute)
		h.rebuild()
		h.advance(aRun)
		h.requireFinalized()
	})
	t.Run("but not for ever", func(t *testing.T) {
		h := deployed(t, func(d *contract.Desired) { d.Policy.RunTimeout = 5 * time.Minute })
		h.always(destroyActivity, isPreceded)
		h.remove(finalizeTimeout(0))
		h.advance(6 * time.Minute)
		h.requireFinalized(contract.ReasonFinalizeTimeout)
	})
}

func TestFinalizeTimeoutNever(t *testing.T) {
	h := deployed(t)
	h.remove(dependents(contract.Dependent{Object: other}), func(d *contract.Desired) { d.Deletion.Deadline = time.Time{} })
	h.advance(moment)
	h.requireIdle()
	assert.False(t, h.finalized)
}

func TestWithNoSnapshotTheSpecIsDestroyed(t *testing.T) {
	t.Run("once it is fetched", func(t *testing.T) {
		h := migrated(t)
		h.remove(fromSpec)
		h.advance(aRun)
		h.requireFinalized()
		assert.True(t, inputOf[contract.FetchRequest](h.called(contract.FetchActivity)[0]).ForDestroy)
		assert.Empty(t, h.cloud)
	})
	t.Run("or left with all that is needed to finish", func(t *testing.T) {
		h := migrated(t)
		h.always(destroyActivity, fails)
		h.remove(fromSpec, finalizeTimeout(0))
		h.advance(aRun)
		h.requireFinalized(contract.ReasonFinalizeTimeout)
		assert.NotContains(t, h.orphans[0].Deployment.Snapshots()[:3], "")
	})
	t.Run("unless it names another stack", func(t *testing.T) {
		h := deployed(t)
		h.edit(inputs("prod", 1), needs(contract.Prerequisite{Object: other, Unmet: "is not ready"}))
		h.advance(aRun)
		h.remove(fromSpec)
		h.advance(aRun)
		h.requireStatus(contract.PhaseStalled, contract.ReasonSpecInvalid)
		assert.Empty(t, h.runs(contract.Destroy))

		h.edit(inputs("dev", 1))
		h.advance(aRun)
		h.requireFinalized()
	})
}

func TestAnOrphanTakesANamedRevisionOnlyOnceThatIsFetched(t *testing.T) {
	for want, fetch := range map[string]reply{"r1": sourceIsDown, "r3": succeeds} {
		h := deployed(t)
		h.edit(requiring(contract.ApproveAll), commit("r2"))
		h.advance(aRun)
		h.always(contract.FetchActivity, fetch)
		h.always(destroyActivity, fails)
		h.remove(commit("r3"), fromSpec, finalizeTimeout(time.Minute), func(d *contract.Desired) { d.Deletion.DeployedInputs = d.Change.Inputs })
		h.advance(time.Hour)

		h.requireFinalized(contract.ReasonFinalizeTimeout)
		assert.Equal(t, want, h.orphans[0].Deployment.Change.Revision, "r2 was never approved")
	}
}
