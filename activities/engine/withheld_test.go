package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withhold(w *Withheld, count int) (released []string) {
	for i := range count {
		w.Add(fmt.Sprintf("%099d", i))
	}
	w.Release(func(line string) { released = append(released, line) })
	return released
}

func TestWithheldLinesComeBackInOrderAndLeaveNoFile(t *testing.T) {
	w := &Withheld{Dir: t.TempDir()}
	released := withhold(w, 10_000)
	require.Len(t, released, 10_000)
	for i, line := range released {
		require.Equal(t, fmt.Sprintf("%099d", i), line)
	}
	assert.True(t, w.Empty())
	files, err := os.ReadDir(w.Dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestWithheldLinesThatFindNoRoomAreCounted(t *testing.T) {
	released := withhold(&Withheld{Dir: filepath.Join(t.TempDir(), "missing")}, 10_000)
	kept := len(released) - 1
	assert.Equal(t, fmt.Sprintf("(%d lines are lost here, as there was no room to hold them back)", 10_000-kept), released[kept])
}
