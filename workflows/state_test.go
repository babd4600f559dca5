package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

var stateIsUnreadable = reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonStateUnreadable, Message: "It is not JSON.", ReachedNoResource: true}}

func (r reply) readingState(populated bool) reply {
	r.State = &contract.StateSummary{Populated: populated}
	return r
}

func TestResourcesAreExpectedUnlessAnAttemptMayHaveRemovedThem(t *testing.T) {
	for name, test := range map[string]struct {
		attempt  reply
		expected bool
	}{
		"it reached nothing":                 {failsEarly, true},
		"it failed and saw some":             {fails.readingState(true), true},
		"it was lost":                        {isLost, false},
		"it emptied the state with no steps": {failsEarly.readingState(false), false},
	} {
		h := newHarness(t)
		h.script(contract.Apply.Activity(), succeeds.readingState(true))
		h.script(contract.Destroy.Activity(), test.attempt)
		h.observe()
		h.advance(aRun)
		h.remove()
		h.advance(time.Hour)
		if destroys := h.runs(contract.Destroy); assert.Len(t, destroys, 2, name) {
			assert.True(t, destroys[0].ResourcesExpected, name)
			assert.Equal(t, test.expected, destroys[1].ResourcesExpected, name)
		}
	}
}

func TestCancellingAWaitKeepsResourcesExpected(t *testing.T) {
	h := newHarness(t)
	h.script(contract.Apply.Activity(), succeeds.readingState(true), isHeld.readingState(true))
	h.observe(func(d *contract.Desired) { d.Policy.HoldOnInterruptedCreate = true })
	h.advance(aRun)
	h.edit(commit("r2"))
	h.advance(aRun)
	h.signal(contract.CancelSignal, nil)
	h.advance(aRun)
	h.requireStatus(contract.PhaseStalled, contract.ReasonCancelled)
	assert.True(t, h.record.Deployed.Populated)
}

func TestADriftCheckThatCannotReadTheStateStalls(t *testing.T) {
	h := deployed(t, detectingDrift(time.Hour, false))
	h.script(driftActivity, stateIsUnreadable)
	h.always(contract.Apply.Activity(), stateIsUnreadable.taking(moment))
	h.advance(2 * time.Hour)
	h.requireStatus(contract.PhaseStalled, contract.ReasonStateUnreadable)
}
