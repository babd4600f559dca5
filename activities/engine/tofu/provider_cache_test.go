package tofu

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
)

func TestKilledInitLeavesNoHalfProviderInTheCache(t *testing.T) {
	cache := t.TempDir()
	provider := func(name string) string { return filepath.Join(cache, "host", "team", name, "1.0.0", "linux_amd64") }
	install := func(name string, end func() error) error {
		return withProviderCache(t.Context(), cache, func() error {
			require.NoError(t, os.MkdirAll(provider(name), 0o700))
			return end()
		})
	}
	succeed := func() error { return nil }
	require.NoError(t, install("whole", succeed))
	require.NoError(t, os.Chtimes(provider("whole"), time.Time{}, time.Now().Add(-time.Minute)))

	require.ErrorIs(t, install("cut", func() error {
		require.NoError(t, withProviderCache(t.Context(), cache, succeed))
		assert.DirExists(t, provider("cut"), "another run leaves alone an init that is under way")
		return engine.ErrCrashed
	}), engine.ErrCrashed)
	require.NoError(t, withProviderCache(t.Context(), cache, succeed))
	assert.NoDirExists(t, provider("cut"))
	assert.DirExists(t, provider("whole"))
}
