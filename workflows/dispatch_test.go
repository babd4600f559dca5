package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

var (
	lightQueue = contract.LightQueue("")
	poolQueue  = contract.PoolQueue("")
	warmQueue  = contract.WorkerQueue("", "w1")

	warmsUp = reply{Result: contract.Result{Outcome: contract.Succeeded, Worker: "w1"}}
)

// hop is where an activity was scheduled, and how long it could wait there.
type hop struct {
	queue   string
	timeout time.Duration
}

// hops lists those of an activity since it was last asked.
func (h *harness) hops(activity string) (hops []hop) {
	for _, c := range h.calls {
		if c.name == activity && !c.listed {
			c.listed, hops = true, append(hops, hop{c.options.TaskQueue, c.options.ScheduleToStartTimeout})
		}
	}
	return hops
}

func TestARedirectedTaskWaitsWhereItIsSent(t *testing.T) {
	h := newHarness(t)
	h.redirects[lightQueue], h.redirects[warmQueue] = warmQueue, poolQueue
	h.observe()
	h.advance(2 * aRun)

	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	route := []hop{{lightQueue, dispatch.OfferTimeout}, {warmQueue, dispatch.PickupTimeout}, {poolQueue, dispatch.PickupTimeout}}
	assert.Equal(t, route, h.hops(contract.FetchActivity))
	assert.Equal(t, route, h.hops(applyActivity))
	assert.Equal(t, self.Namespace, h.called(applyActivity)[0].options.Priority.FairnessKey)
	assert.Equal(t, 2*redirectTime, h.record.History[0].QueueWait)
}

func TestAStackReturnsToItsWarmWorkerWhileThatAnswers(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, warmsUp)
	h.observe()
	h.advance(aRun)
	require.Positive(t, h.continuations)
	h.hops(contract.FetchActivity)
	h.hops(applyActivity)

	h.observe(commit("r2"))
	h.advance(aRun)
	assert.Equal(t, []hop{{warmQueue, dispatch.OfferTimeout}}, h.hops(contract.FetchActivity))
	assert.Equal(t, []hop{{warmQueue, dispatch.OfferTimeout}}, h.hops(applyActivity))

	h.unpolled[warmQueue] = true
	h.observe(commit("r3"))
	h.advance(aRun + dispatch.OfferTimeout)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Equal(t, []hop{{warmQueue, dispatch.OfferTimeout}, {poolQueue, dispatch.PickupTimeout}}, h.hops(contract.FetchActivity))
	assert.Equal(t, []hop{{lightQueue, dispatch.OfferTimeout}}, h.hops(applyActivity))
}

func TestAnotherPoolHasNoWarmWorker(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, warmsUp)
	h.observe()
	h.advance(aRun)
	h.hops(applyActivity)

	h.edit(commit("r2"), func(d *contract.Desired) { d.Policy.Pool = "gpu" })
	h.advance(aRun)
	assert.Equal(t, []hop{{contract.LightQueue("gpu"), dispatch.OfferTimeout}}, h.hops(applyActivity))
}

func TestChecksTakeTheirOwnRoutes(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, warmsUp)
	h.redirects[warmQueue] = poolQueue
	h.observe(checkingHealth, detectingDrift(time.Hour, false))
	h.advance(time.Hour + time.Minute)

	assert.Equal(t, hop{lightQueue, dispatch.PickupTimeout}, h.hops(contract.HealthActivity)[0])
	assert.Equal(t, []hop{{warmQueue, dispatch.OfferTimeout}, {poolQueue, 0}}, h.hops(driftActivity))
	assert.Equal(t, driftPriority, h.called(driftActivity)[0].options.Priority.PriorityKey)
}

func TestACancelBeforeAnyWorkerRunsLeavesNothingToDestroy(t *testing.T) {
	for name, arrange := range map[string]func(*harness){
		"between two hops": func(h *harness) { h.redirects[warmQueue] = poolQueue },
		"in a queue":       func(h *harness) { h.unpolled[warmQueue] = true },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.script(contract.FetchActivity, warmsUp)
			arrange(h)
			h.observe()
			h.advance(fetchTime + moment)
			h.signal(contract.CancelSignal, nil)
			h.advance(aRun)

			h.requireStatus(contract.PhaseStalled, contract.ReasonCancelled)
			assert.Equal(t, []hop{{warmQueue, dispatch.OfferTimeout}}, h.hops(applyActivity))
			assert.Nil(t, h.record.Deployed)
		})
	}
}

func TestRedirectsInACircleEndInAWait(t *testing.T) {
	h := newHarness(t)
	h.redirects[lightQueue], h.redirects[poolQueue] = poolQueue, lightQueue
	h.observe()
	h.advance(dispatch.MaxHops*redirectTime + moment)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonNoWorker)

	clear(h.redirects)
	h.advance(time.Minute)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
}
