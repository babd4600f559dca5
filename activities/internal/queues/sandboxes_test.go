package queues

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBusyWorkerAsksItsPoolForNothing(t *testing.T) {
	s := newSandboxSlots(1)
	require.NotNil(t, s.TryReserveSlot(nil), "an idle worker polls")
	free, ok := s.take(false)
	require.True(t, ok, "a poll under way does not keep a stack from its cache")

	_, ok = s.take(true)
	assert.False(t, ok, "the task that the poll brings finds no sandbox")
	s.ReleaseSlot(nil)
	assert.Nil(t, s.TryReserveSlot(nil), "and the worker does not ask for it again")

	go free()
	_, err := s.ReserveSlot(t.Context(), nil)
	require.NoError(t, err)
	_, ok = s.take(true)
	assert.True(t, ok)
}

func TestPolledTaskCountsOnce(t *testing.T) {
	s := newSandboxSlots(2)
	require.NotNil(t, s.TryReserveSlot(nil))
	_, ok := s.take(true)
	require.True(t, ok)
	assert.NotNil(t, s.TryReserveSlot(nil))
	assert.Nil(t, s.TryReserveSlot(nil))
}
