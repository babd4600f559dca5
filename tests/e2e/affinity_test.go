package e2e

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestStackReturnsToItsWorkerWhileThatIsFree(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{WorkerArgs: []string{"--concurrency=1"}})
	w.Deploy("app", things{"app": "0"})
	w.Deploy("hog", things{"hog": "0"})
	_, err := w.AddWorker(t.Context())
	require.NoError(t, err)
	runsOfApp := func(worker string) (n int) {
		log, err := os.ReadFile(w.LogPath(worker))
		require.NoError(t, err)
		for line := range bytes.Lines(log) {
			if bytes.Contains(line, []byte("Run started")) && bytes.Contains(line, []byte(w.Namespace+"/app")) {
				n++
			}
		}
		return n
	}
	edit := func(n int) {
		w.Program("app", things{"app": fmt.Sprint(n)})
		w.AwaitValue("app", "app", fmt.Sprint(n))
	}

	for n := 1; n <= 4; n++ {
		edit(n)
	}
	assert.Equal(t, []int{5, 0}, []int{runsOfApp("worker"), runsOfApp("worker-2")})

	gate := w.Cloud.Hold(localcloud.Update, "hog")
	w.Program("hog", things{"hog": "1"})
	w.AwaitGate(gate)
	edit(5)
	assert.Equal(t, []int{5, 1}, []int{runsOfApp("worker"), runsOfApp("worker-2")}, "it does not wait for a worker that is busy")

	// With both sandboxes taken, work that needs none goes on.
	other := w.Cloud.Hold(localcloud.Update, "app")
	w.Program("app", things{"app": "6"})
	w.AwaitGate(other)
	w.Declare(cfnApp, harness.Unit{Things: things{"remote": "a"}})
	w.AwaitReady(cfnApp)
	w.Cloud.Heal()
}
