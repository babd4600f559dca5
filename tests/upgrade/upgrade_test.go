//go:build upgrade

package upgrade

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

// latePool keeps a worker of the last release, which is not draining, and no other until the last phase.
const latePool = "late"

// phase is a step of the upgrade, which begins once every scenario is ready for it.
type phase struct {
	ready sync.WaitGroup
	begun chan struct{}
	open  func()
}

func newPhase() *phase {
	begun := make(chan struct{})
	return &phase{begun: begun, open: sync.OnceFunc(func() { close(begun) })}
}

// scenario is one story, in a namespace of its own. It starts under the last release.
type scenario struct {
	*harness.World

	t *testing.T
	// ahead holds the phases that it has yet to reach.
	ahead []*phase
}

// stage bounds the scenarios that act at once, or each phase would begin by swamping a small machine.
var stage = make(chan struct{}, runtime.NumCPU()+3)

// betweenControllers returns once the old controller has gone, and before the new one has come.
func (s *scenario) betweenControllers() { s.advanceTo(2) }

// sideBySide returns once the new controller leads, and a new worker runs beside the draining old one.
func (s *scenario) sideBySide() { s.advanceTo(1) }

// onlyNew returns once nothing of the last release runs.
func (s *scenario) onlyNew() { s.advanceTo(0) }

func (s *scenario) advanceTo(remaining int) {
	for len(s.ahead) > remaining {
		next := s.ahead[0]
		s.ahead = s.ahead[1:]
		<-stage
		next.ready.Done()
		<-next.begun
		stage <- struct{}{}
	}
}

func scenarios() map[string]func(*scenario) {
	all := maps.Clone(examples)
	maps.Copy(all, stories)
	for state, play := range states {
		for _, kind := range harness.Engines {
			all[path.Clean(kind)+" "+state] = func(s *scenario) { play(s, kind+"app") }
		}
	}
	return all
}

func TestUpgrade(t *testing.T) {
	pools := "--pool=" + latePool + "=*"
	env := harness.Start(t, devenv.Options{ControllerArgs: []string{pools}, WorkerArgs: []string{"--concurrency=32"}})
	w := env.WorldIn(t, "admin")
	w.Kill(env.Controller)
	require.NoError(t, env.Worker.Stop(syscall.SIGTERM))
	// All that is stored, the digest key included, is to be the last release's.
	w.Run("kubectl", "delete", "secrets", "--all", "--namespace="+devenv.Namespace)
	install(w, released(t, ""))
	w.Source("first", map[string]string{"README": "This installs Flux's CRD before the controller looks for it."})
	controller, worker, lateWorker := startOldController(t, env, pools), startOldWorker(t, env, contract.DefaultPool), startOldWorker(t, env, latePool)

	betweenControllers, sideBySide, onlyNew := newPhase(), newPhase(), newPhase()
	phases := []*phase{betweenControllers, sideBySide, onlyNew}
	var playing sync.WaitGroup
	for name, play := range scenarios() {
		for _, p := range phases {
			p.ready.Add(1)
		}
		playing.Go(func() {
			s := &scenario{ahead: phases}
			t.Run(name, func(t *testing.T) {
				stage <- struct{}{}
				defer func() { <-stage }()
				s.t, s.World = t, env.World(t)
				play(s)
			})
			// One that has failed, or that -run leaves out, holds up no other.
			for _, p := range s.ahead {
				p.ready.Done()
			}
		})
	}
	defer playing.Wait()
	for _, p := range phases {
		defer p.open() // In case a step fails.
	}

	betweenControllers.ready.Wait()
	t.Log("Stopping the old controller")
	install(w, harness.Root())
	controller.terminate(t)
	controller.awaitExit(w)
	betweenControllers.open()

	sideBySide.ready.Wait()
	t.Log("Starting the new controller, and draining the default pool")
	worker.terminate(t)
	w.Revive(env.Worker)
	w.Revive(env.Controller)
	sideBySide.open()

	onlyNew.ready.Wait()
	t.Log("Upgrading the last pool")
	lateWorker.terminate(t)
	worker.awaitExit(w)
	lateWorker.awaitExit(w)
	_, err := env.AddWorker(t.Context(), "--pool="+latePool)
	require.NoError(t, err)
	w.Await("every workflow to be replaced", func() error {
		query := fmt.Sprintf("ExecutionStatus = 'Running' AND TaskQueue != '%s'", contract.WorkflowQueue)
		old, err := env.Workflows.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
		return errors.Join(err, harness.Unless(len(old.GetExecutions()) == 0, "these are not: %v", old.GetExecutions()))
	})
	onlyNew.open()
}
