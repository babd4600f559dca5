package harness

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRacesAreQuotedFromEveryLog(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("worker.log", "started\n")
	require.NoError(t, racesIn(dir))

	const whole, cut = "WARNING: DATA RACE\nWrite at 0x1\n==================\n", "WARNING: DATA RACE\nRead at"
	write("controller.log", "started\n==================\n"+whole+"stopped\n")
	write("worker-2.log", "==================\n"+cut)
	require.EqualError(t, racesIn(dir), "controller.log: "+whole+"\nworker-2.log: "+cut)

	require.ErrorIs(t, racesIn(filepath.Join(dir, "elsewhere")), os.ErrNotExist)
}
