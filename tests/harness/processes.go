package harness

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/tests/localcloud"
)

// Scratch lists what a worker has on disk for its runs.
func (w *World) Scratch(worker *devenv.Process) []string {
	w.t.Helper()
	paths, err := filepath.Glob(filepath.Join(w.Dir, worker.Name(), "runs", "*"))
	require.NoError(w.t, err)
	return paths
}

// Runners lists the live runners that a worker, in this life or an earlier one, has started.
func (w *World) Runners(worker *devenv.Process) []process.ID {
	w.t.Helper()
	return w.runnersIn(worker.Name())
}

func (w *World) runnersIn(workDirs string) (runners []process.ID) {
	w.t.Helper()
	paths, err := filepath.Glob(filepath.Join(w.Dir, workDirs, "runs", "*.owner"))
	require.NoError(w.t, err)
	for _, path := range paths {
		var owner struct {
			Runner process.ID `json:"runner"`
		}
		if content, err := os.ReadFile(path); err == nil && json.Unmarshal(content, &owner) == nil && owner.Runner.Alive() {
			runners = append(runners, owner.Runner)
		}
	}
	return runners
}

// RunnerAt waits for an operation of the named object to reach the gate, and returns its runner.
func (w *World) RunnerAt(gate *localcloud.Gate, name string) process.ID {
	w.t.Helper()
	w.AwaitGate(gate)
	return w.RunnerOf(name)
}

// RunnerOf returns the runner of the named object's attempt in flight.
func (w *World) RunnerOf(name string) process.ID {
	w.t.Helper()
	object := w.blank(name)
	require.NoError(w.t, w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(object), object))
	store := &ledger.Store{Client: w.Client, Namespace: devenv.Namespace}
	entries, err := store.Get(w.t.Context(), contract.ObjectRef{UID: string(object.GetUID())})
	require.NoError(w.t, err)
	runner := entries.Attempts[len(entries.Attempts)-1].Place.Runner
	require.Contains(w.t, w.runnersIn("worker*"), runner, "it must be a runner of this environment")
	return runner
}

// KillContainer kills a worker and all that it started, as the loss of its
// container would. The worker stays down.
func (w *World) KillContainer(worker *devenv.Process) {
	w.t.Helper()
	// Frozen, it can neither start another runner nor report on one that dies.
	require.NoError(w.t, worker.Signal(syscall.SIGSTOP))
	for _, runner := range w.Runners(worker) {
		require.NoError(w.t, runner.KillSession())
	}
	w.Kill(worker)
}

// Kill ends a process with SIGKILL. It stays down until Revive.
func (w *World) Kill(p *devenv.Process) {
	w.t.Helper()
	require.NoError(w.t, p.Stop(syscall.SIGKILL))
}

// Revive starts a process that is down, and waits until it is ready.
func (w *World) Revive(p *devenv.Process) {
	w.t.Helper()
	require.NoError(w.t, p.Start(w.t.Context()))
}

// ControllerMetrics scrapes the controller.
func (w *World) ControllerMetrics() string {
	w.t.Helper()
	return w.Metrics(w.Controller)
}

// Metrics scrapes a process.
func (w *World) Metrics(p *devenv.Process) string {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, p.MetricsURL(), nil)
	require.NoError(w.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(w.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(w.t, err)
	return string(text)
}
