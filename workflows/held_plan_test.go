package workflows

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

var planHeldActivity = contract.PlanHeld.Activity()

func planning(token string, edits ...func(*contract.Desired)) func(*contract.Desired) {
	return func(d *contract.Desired) {
		d.Promotion.Plan = contract.HeldPlanRequest{Token: token, Change: heldChange(*d, edits...)}
	}
}

func TestAHeldChangeIsPlannedInAnyWaitAndChangesNothingElse(t *testing.T) {
	for name, enter := range waits {
		t.Run(name, func(t *testing.T) {
			h := deployed(t, optedIn)
			enter(h)
			h.advance(time.Minute)
			want, begins := h.record, len(h.called(contract.BeginActivity))

			h.observe(planning("review", commit("r3")))
			h.advance(time.Minute)
			require.NotNil(t, h.record.HeldPlan)
			want.Sequence, want.HeldPlan, want.OtherRuns = want.Sequence+1, h.record.HeldPlan, h.record.OtherRuns
			assert.Equal(t, want, h.record)
			assert.Len(t, h.called(contract.BeginActivity), begins)
			if h.object.Problem != nil {
				assert.Contains(t, h.record.HeldPlan.Error, "No such Secret.")
				assert.Empty(t, h.runs(contract.PlanHeld), "it could not deploy either")
				return
			}
			planned := contract.Planned{ID: "plan-0-dev/1-r3", Fingerprint: "dev/1-r3", Changes: h.changes, Document: "document"}
			assert.Equal(t, &contract.HeldPlan{Planned: planned, Token: "review", Revision: "r3"}, h.record.HeldPlan)
			assert.Equal(t, "planHeld succeeded", endings(h.archived)[len(h.archived)-1])
			assert.Contains(t, h.record.Snapshots(), "document")
			assert.True(t, h.runs(contract.PlanHeld)[0].StateExpected)
			assert.Equal(t, driftPriority, h.called(planHeldActivity)[0].options.Priority.PriorityKey)
		})
	}
}

func TestAPlanIsMadeOncePerTokenAndGoesWithItsRequest(t *testing.T) {
	h := deployed(t, optedIn)
	h.observe(planning("review", commit("r2")))
	h.advance(aRun / 2)
	h.observe(func(d *contract.Desired) { d.Promotion.Plan.Change.Source = "rotated" })
	h.advance(time.Minute)
	h.rebuild()
	h.requireIdleAfter(time.Minute)
	require.Len(t, h.runs(contract.PlanHeld), 1)

	h.observe(planning("gate", commit("r3")))
	h.advance(aRun / 2)
	assert.Nil(t, h.record.HeldPlan)
	h.observe(planning("next gate", commit("r4")))
	h.advance(aRun)
	assert.Equal(t, "r4", h.record.HeldPlan.Revision)

	h.observe(func(d *contract.Desired) { d.Promotion.Plan = contract.HeldPlanRequest{} })
	h.advance(moment)
	assert.Nil(t, h.record.HeldPlan)
}

func (h *harness) requireIdleAfter(d time.Duration) {
	h.t.Helper()
	h.advance(d)
	h.requireIdle()
}

func TestAFirstDeploymentAndAnotherStackArePlannedWithNoStateExpected(t *testing.T) {
	first := newHarness(t)
	first.observe(func(d *contract.Desired) { d.Promotion = contract.Promotion{None: true, Held: "its first deployment"} })
	for stackName, h := range map[string]*harness{"dev": first, "prod": deployed(t, optedIn)} {
		h.advance(time.Minute)
		want := h.record
		h.observe(planning("review", inputs(stackName, 2)))
		h.advance(time.Minute)
		require.Len(t, h.runs(contract.PlanHeld), 1)
		request := h.runs(contract.PlanHeld)[0]
		assert.Equal(t, stack(stackName), request.Target.Identity)
		assert.False(t, request.StateExpected)
		assert.NotEmpty(t, h.record.HeldPlan.ID)
		assert.Equal(t, want.Fetched, h.record.Fetched)
		assert.Equal(t, want.Deployed, h.record.Deployed)
	}
}

func TestAnotherObjectsStackIsNotPlanned(t *testing.T) {
	h := deployed(t, optedIn)
	h.owner = &other
	h.observe(planning("review", inputs("prod", 1)))
	h.advance(time.Minute)
	assert.Equal(t, "The stack project/prod in file:///state is owned by Stack team/other.", h.record.HeldPlan.Error)
	assert.Empty(t, h.runs(contract.PlanHeld))

	h.owner = nil
	h.withAnswer(planHeldActivity, func() { h.owner = &other })
	h.observe(planning("gate", inputs("prod", 1)))
	h.advance(time.Minute)
	assert.Contains(t, h.record.HeldPlan.Error, "is owned by", "it was taken while the plan waited for a worker")
	assert.Zero(t, h.record.HeldPlan.Planned)
}

func TestOnlyAPlanThatDidNotGetItsChanceIsTriedAgain(t *testing.T) {
	for _, activity := range []string{contract.FetchActivity, planHeldActivity} {
		h := deployed(t, optedIn)
		h.script(activity, isLost, hasNoWorker, isDrained)
		h.observe(planning("review", commit("r2")))
		h.advance(time.Hour)
		assert.NotEmpty(t, h.record.HeldPlan.ID, activity)

		long := failsEarly
		long.Message = strings.Repeat("No. ", contract.MaxMessage)
		for i, failure := range []reply{long, isLocked} {
			h.script(activity, failure)
			h.observe(planning("gate"+strings.Repeat("'", i), commit("r2")))
			h.requireIdleAfter(time.Minute)
			assert.Contains(t, h.record.HeldPlan.Error, failure.Message[:10])
			assert.LessOrEqual(t, len(h.record.HeldPlan.Error), contract.MaxRunMessage)
			h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
		}
	}
}

func TestASuspendedObjectAnswersThatItPlansNothing(t *testing.T) {
	h := deployed(t, optedIn)
	h.observe(planning("review", commit("r2")))
	h.advance(fetchTime / 2)
	h.edit(suspend)
	h.advance(time.Minute)
	assert.Equal(t, &contract.HeldPlan{Token: "review", Revision: "r2", Error: "The object is suspended."}, h.record.HeldPlan)
	assert.Empty(t, h.runs(contract.PlanHeld))
}

func TestASlowPlanOutlastsRoutineWorkAndGivesWayToAPromotion(t *testing.T) {
	for name, routine := range map[string]func(*harness){
		"health checks": func(h *harness) { h.edit(checkingHealth) },
		"retries": func(h *harness) {
			h.always(applyActivity, fails)
			h.edit(commit("r2"), promoted("failed"), func(d *contract.Desired) { d.Policy.MaxBackoff = 15 * time.Second })
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t, optedIn)
			routine(h)
			h.always(planHeldActivity, succeeds.taking(5*time.Minute))
			h.observe(planning("review", commit("r3")))
			h.advance(10 * time.Minute)
			require.NotNil(t, h.record.HeldPlan)

			h.always(applyActivity, succeeds)
			h.observe(planning("gate", commit("r4")))
			h.advance(time.Minute)
			h.observe(commit("r3"), promoted("fix"))
			h.advance(2 * aRun)
			assert.Equal(t, "fix", h.record.LastHealthyPromotion)
		})
	}
}

func TestNoPlanIsMadeInTheMiddleOfAnApply(t *testing.T) {
	h := deployed(t, optedIn)
	h.script(applyActivity, isLost, isPreceded, isPreceded)
	h.observe(commit("r2"), planning("review", commit("r3")))
	h.advance(time.Minute)
	require.Len(t, h.called(planHeldActivity), 1)
	assert.True(t, h.called(planHeldActivity)[0].at.After(h.record.Reconciled.RanAt.Add(-moment)))
}
