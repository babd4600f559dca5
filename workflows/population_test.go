package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

var stateIsUnreadable = reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonStateUnreadable, Message: "It is not JSON.", Untouched: true}}

func (r reply) surveying(populated bool) reply {
	r.Survey = &contract.Survey{Populated: populated}
	return r
}

func TestResourcesAreExpectedUnlessAnAttemptMayHaveRemovedThem(t *testing.T) {
	for name, test := range map[string]struct {
		attempt  reply
		expected bool
	}{
		"it reached nothing":                 {failsEarly, true},
		"it failed and saw some":             {fails.surveying(true), true},
		"it was lost":                        {isLost, false},
		"it emptied the state with no steps": {failsEarly.surveying(false), false},
	} {
		h := newHarness(t)
		h.script(contract.Apply.Activity(), succeeds.surveying(true))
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
	h.script(contract.Apply.Activity(), succeeds.surveying(true), isHeld.surveying(true))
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

func TestAnOlderRecordsHistoryTellsOfResources(t *testing.T) {
	applied := func(revision string, changes contract.Counts) contract.Run {
		return contract.Run{Operation: contract.Apply, Outcome: contract.Succeeded, Revision: revision, Generation: 1, Message: changes.String()}
	}
	created, idle := applied("r1", contract.Counts{Create: 1}), applied("r1", contract.Counts{})
	for name, test := range map[string]struct {
		history  []contract.Run
		expected bool
	}{
		"it created":                      {[]contract.Run{created}, true},
		"it updated and deleted":          {[]contract.Run{applied("r1", contract.Counts{Update: 1, Delete: 2, Other: 1})}, true},
		"the same again changed nothing":  {[]contract.Run{idle, created}, true},
		"another program changed nothing": {[]contract.Run{applied("r2", contract.Counts{}), created}, false},
		"it only deleted":                 {[]contract.Run{applied("r1", contract.Counts{Delete: 1}), created}, false},
		"a failure came in between":       {[]contract.Run{idle, {Operation: contract.Apply, Outcome: contract.Failed, Revision: "r1", Generation: 1}, created}, false},
		"it never changed anything":       {[]contract.Run{idle}, false},
	} {
		h := deployed(t)
		h.record.History = test.history
		h.rebuild()
		h.requireIdle()
		h.remove()
		h.advance(aRun)
		assert.Equal(t, test.expected, h.runs(contract.Destroy)[0].ResourcesExpected, name)
	}
}
