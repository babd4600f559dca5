package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

// Some backends give every lock of a stack the same id, as this test's does.
func TestALockNamedInTheSpecIsOverriddenOnceForEachTimeItIsNamed(t *testing.T) {
	h := newHarness(t)
	h.always(applyActivity, isLocked)
	overrides := func(id string, generation int) (count int) {
		h.edit(inputs("dev", generation), func(d *contract.Desired) { d.Requests.UnlockInSpec = id })
		h.advance(5 * time.Minute)
		h.requireStatus(contract.PhaseWaiting, contract.ReasonLocked)
		for _, request := range h.runs(contract.Apply) {
			count += len(request.LocksToBreak)
		}
		return count
	}
	h.observe()
	h.advance(aRun)

	assert.Equal(t, 0, overrides("another", 2))
	assert.Equal(t, 1, overrides("lock-1", 3))
	assert.Equal(t, 1, overrides("lock-1", 4), "the field has stayed, and the lock may be a new one")
	assert.Equal(t, 1, overrides("", 5))
	assert.Equal(t, 2, overrides("lock-1", 6))
}
