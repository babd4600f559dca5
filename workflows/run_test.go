package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func TestAnApplyThatTouchedNothingIsTakenBackByAReplacement(t *testing.T) {
	t.Run("a first one", func(t *testing.T) {
		h := newHarness(t)
		h.script(applyActivity, failsEarly.taking(time.Hour))
		h.observe()
		h.advance(aRun)
		h.remove()
		h.replace(h.endedAs(failsEarly))
		h.advance(aRun)

		h.requireFinalized()
		assert.Empty(t, h.runs(contract.Destroy))
	})
	t.Run("a later one", func(t *testing.T) {
		h := deployed(t)
		h.script(applyActivity, failsEarly.taking(time.Hour))
		h.always(applyActivity, failsEarly)
		h.observe(commit("r2"))
		h.advance(aRun)
		assert.Contains(t, h.record.Snapshots(), "retained-r1")

		h.replace(h.endedAs(failsEarly))
		h.advance(aRun)
		assert.Equal(t, "r1", h.record.Deployed.Change.Revision)
		assert.Nil(t, h.record.History[0].Fallback)
	})
}

func TestThereIsNoGoingBackPastAnAttemptThatMayHaveTouchedResources(t *testing.T) {
	for name, earlier := range map[string][]reply{"drained": {isDrained}, "lost": {isLost}, "lost with its workflow": nil} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t)
			h.script(applyActivity, append(earlier, failsEarly.taking(time.Hour))...)
			h.always(applyActivity, failsEarly)
			h.observe(commit("r2"))
			h.advance(time.Minute)
			if earlier == nil {
				h.rebuild()
			} else {
				h.replace(h.endedAs(failsEarly))
			}
			h.advance(aRun)

			require.Equal(t, contract.Failed, h.record.History[0].Outcome)
			assert.Equal(t, "r2", h.record.Deployed.Change.Revision)
		})
	}
}

func TestAnObstacleAtBeginStallsARunAndEndsADeletion(t *testing.T) {
	h := deployed(t)
	h.obstacle = contract.Problemf(contract.ReasonRecordUnreadable, "The ledger is damaged.")
	h.observe(commit("r2"))
	h.advance(aRun)
	h.requireStatus(contract.PhaseStalled, contract.ReasonRecordUnreadable)
	assert.Equal(t, []string{h.obstacle.Message}, h.emitted(contract.ReasonRecordUnreadable))
	h.advance(time.Hour)
	assert.Less(t, len(h.called(contract.BeginActivity)), 20, "it backs off")

	h.remove()
	h.advance(aRun)
	h.requireFinalized(contract.ReasonRecordUnreadable)
	assert.Equal(t, "r1", h.orphans[0].Deployment.Change.Revision)
}
