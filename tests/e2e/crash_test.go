package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestRunnerKilled(t *testing.T) {
	w := harness.Shared(t)
	runs := holdRuns(w, map[string]localcloud.Op{"update": localcloud.Update, "destroy": localcloud.Delete})
	killed := time.Now()
	for _, run := range runs {
		require.NoError(t, syscall.Kill(run.runner.PID, syscall.SIGKILL))
	}
	for _, run := range runs {
		w.AwaitEvent(run.name, "Interrupted", "killed")
		run.gate.Release()
	}
	for _, run := range runs {
		run.awaitCompleted(t, w)
	}
	t.Logf("recovered in %s", time.Since(killed))
	assert.Empty(t, w.Locks())
	assert.Empty(t, w.Orphans())
	w.Replay("update")
}

func TestWorkerKilled(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	w.Program("unheard", things{"unheard": "v1"})
	w.Stack("unheard", func(s *spec) { s.ExpectNoRefreshChanges = true })
	runs := holdRuns(w, map[string]localcloud.Op{
		"update": localcloud.Update, "destroy": localcloud.Delete, "deadupdate": localcloud.Update, "deaddestroy": localcloud.Delete,
	})
	w.AwaitReady("unheard")
	others, looking := w.Runners(w.Worker), w.Cloud.Hold(localcloud.Read, "unheard")
	w.Cloud.Hold(localcloud.Update, "unheard")
	w.Program("unheard", things{"unheard": "v2"})
	w.AwaitGate(looking)
	unheard := slices.DeleteFunc(w.Runners(w.Worker), func(id process.ID) bool { return slices.Contains(others, id) })[0]

	// This runner comes to its update when the worker can no longer record it.
	require.NoError(t, w.Worker.Signal(syscall.SIGSTOP))
	looking.Release()
	w.Await("the update to be held, or to take the lock", func() error {
		return harness.Unless(slices.Contains(w.Writes(), "update unheard") || hasStoppedUpdate(t, unheard), "it has not started")
	})

	// Three runners die with the worker, as in a container, and two outlive it.
	require.NoError(t, unheard.KillSession())
	require.NoError(t, syscall.Kill(runs["deadupdate"].runner.PID, syscall.SIGKILL))
	require.NoError(t, runs["deaddestroy"].runner.KillSession())
	killed := time.Now()
	w.Kill(w.Worker)
	require.GreaterOrEqual(t, len(w.Locks()), len(runs))
	w.Cloud.Heal()
	w.Revive(w.Worker)

	for _, run := range runs {
		run.awaitCompleted(t, w)
	}
	assertNoFailure(t, w.AwaitRuns("unheard", 2))
	t.Logf("recovered in %s", time.Since(killed))
	assert.Empty(t, w.Locks())
	assert.Empty(t, w.Orphans())
	awaitNoScratch(w)
	w.Replay("deaddestroy")
}

func hasStoppedUpdate(t *testing.T, runner process.ID) bool {
	pids, err := runner.Session()
	require.NoError(t, err)
	return slices.ContainsFunc(pids, func(pid int) bool {
		line, _ := exec.Command("ps", "-ww", "-o", "stat=,args=", "-p", fmt.Sprint(pid)).Output() // It may have just exited.
		return regexp.MustCompile(`^\s*T.* up `).Match(line)
	})
}

func TestWorkerDrains(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{WorkerArgs: []string{"--drain-timeout=15s"}})
	runs := holdRuns(w, map[string]localcloud.Op{"quick": localcloud.Create, "slow": localcloud.Create})
	require.NotEmpty(t, w.Scratch(w.Worker), "runs in flight have folders")
	stopped := make(chan error)
	go func() { stopped <- w.Worker.Stop(syscall.SIGTERM) }()
	w.AwaitLog("worker", "Taking no new work")

	runs["quick"].gate.Release()
	runs["quick"].awaitCompleted(t, w)
	w.Program("late", twoSteps("late", "v1"))
	w.Stack("late")

	w.AwaitLog("worker", "/slow", "^C received")
	runs["slow"].gate.Release()
	require.NoError(t, <-stopped)
	assert.Equal(t, []string{"create slow_1"}, writesTo(w, "slow"))
	assert.Empty(t, writesTo(w, "late"))
	assert.Empty(t, w.Locks())
	assert.Empty(t, w.Scratch(w.Worker))
	w.AwaitReason("late", "WaitingForWorker", "polling")

	w.Revive(w.Worker)
	runs["slow"].awaitCompleted(t, w)
	assert.Equal(t, []string{"create slow_1", "create slow_2"}, writesTo(w, "slow"))
	assertNoFailure(t, w.AwaitRuns("late", 1))
}

func TestSilentWorkersComeBack(t *testing.T) {
	// With one slot each, the first two workers take one run each.
	w := harness.Isolated(t, devenv.Options{WorkerArgs: []string{"--concurrency=1"}})
	frozen := holdRuns(w, map[string]localcloud.Op{"frozen": localcloud.Create})["frozen"]
	cable := harness.NewCable(t, w.TemporalAddress)
	_, err := w.AddWorkerWithEnv(t.Context(), []string{"TEMPORAL_ADDRESS=" + cable.Address})
	require.NoError(t, err)
	cutOff := holdRuns(w, map[string]localcloud.Op{"cutoff": localcloud.Create})["cutoff"]
	_, err = w.AddWorker(t.Context(), "--concurrency=4")
	require.NoError(t, err)

	require.NoError(t, w.Worker.Signal(syscall.SIGSTOP))
	cable.Cut()
	for _, run := range []inFlight{frozen, cutOff} {
		w.AwaitReason(run.name, "EarlierAttemptRunning", fmt.Sprint("process ", run.runner.PID))
		assert.Equal(t, []string{"create " + run.name + "_1"}, writesTo(w, run.name))
	}

	require.NoError(t, w.Worker.Signal(syscall.SIGCONT))
	cable.Mend()
	w.Cloud.Heal()
	for _, run := range []inFlight{frozen, cutOff} {
		run.awaitCompleted(t, w)
		assert.Equal(t, []string{"create " + run.name + "_1", "create " + run.name + "_2"}, writesTo(w, run.name))
	}
	assert.Empty(t, w.Locks())
	w.Replay("frozen")
}

func TestSomeoneElsesLock(t *testing.T) {
	w := harness.Shared(t)
	w.Deploy("app", things{"bucket": "v1"})
	gate := w.Cloud.Hold(localcloud.Read, "bucket")
	refresh := w.Command("pulumi", "refresh", "--yes", "--skip-preview", "--stack", "organization/app/dev")
	refresh.Env = append(refresh.Env, "PULUMI_BACKEND_URL=file://"+w.StateDir(w.Namespace), "PULUMI_CONFIG_PASSPHRASE=", "LOCALCLOUD_ENDPOINT="+w.Cloud.URL)
	refresh.Dir, refresh.SysProcAttr = filepath.Dir(w.File("Pulumi.yaml", things{}.ProjectFile("app"))), &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, refresh.Start())
	person, err := process.Identify(refresh.Process.Pid)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, person.KillSession()) })
	w.AwaitGate(gate)
	theirs := w.Locks()
	require.Len(t, theirs, 1)

	w.Program("app", things{"bucket": "v2"})
	host, err := os.Hostname()
	require.NoError(t, err)
	w.AwaitReason("app", "StackLocked", fmt.Sprintf("@%s (pid %d) since", host, person.PID), "min", "holdfast unlock")

	// That the holder is dead makes the lock no more ours.
	require.NoError(t, person.KillSession())
	require.Error(t, refresh.Wait())
	tried := len(w.Operations("app"))
	w.Await("a whole attempt more", func() error { return harness.Unless(len(w.Operations("app")) >= tried+2, "there was none") })
	assert.Equal(t, theirs, w.Locks())
	assert.Equal(t, "v1", w.Value("bucket"))

	w.Annotate("app", holdfastv1.UnlockAnnotation, "now")
	assertNoFailure(t, w.AwaitRuns("app", 2))
	assert.Equal(t, "v2", w.Value("bucket"))
	w.AwaitEvent("app", "Unlocked")
	w.Replay("app")
}

// That is what a `pulumi stack init` leaves if it is killed.
func TestLockOfAStackThatDoesNotExist(t *testing.T) {
	w := harness.Shared(t)
	state := filepath.Join(w.StateDir(w.Namespace), ".pulumi")
	require.NoError(t, os.MkdirAll(filepath.Join(state, "locks/organization/app/dev"), 0o700))
	lock := harness.JSON(map[string]any{"pid": 1, "username": "someone", "hostname": "elsewhere", "timestamp": time.Now()})
	require.NoError(t, os.WriteFile(filepath.Join(state, "locks/organization/app/dev/dead.json"), lock.Raw, 0o600))
	repo := gitserver.Start(t).NewRepo("infra")
	repo.Commit("main", map[string]string{"Pulumi.yaml": things{"bucket": "${size}"}.ProjectFile("app"), "Pulumi.dev.yaml": "config: {'app:size': large}"})
	w.Stack("app", fromGit(repo.HTTPURL(), "main"))
	w.AwaitReason("app", "StackLocked", "someone@elsewhere")

	w.Annotate("app", holdfastv1.UnlockAnnotation, "now")
	assertNoFailure(t, w.AwaitRuns("app", 1))
	assert.Equal(t, "large", w.Value("bucket"))
	stacks, err := filepath.Glob(filepath.Join(state, "stacks/app/*.json"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(state, "stacks/app/dev.json")}, stacks)
}

func TestInterruptedCreates(t *testing.T) {
	t.Parallel()
	urn := func(thing string) string { return "urn:pulumi:dev::app::" + harness.ThingType + "::" + thing }
	interrupt := func(t *testing.T, policy holdfastv1.InterruptedCreatePolicy, program things) *harness.World {
		w := harness.Shared(t)
		gates := map[string]*localcloud.Gate{}
		for name := range program {
			gates[name] = w.Cloud.Hold(localcloud.Create, name)
		}
		w.Program("app", program)
		w.Stack("app", func(s *spec) { s.OnInterruptedCreate = policy })
		var runner process.ID
		for _, gate := range gates {
			runner = w.RunnerAt(gate, "app")
		}
		require.NoError(t, runner.KillSession())
		w.Cloud.Heal()
		return w
	}
	resolve := func(w *harness.World, request holdfastv1.ResolveRequest) {
		w.Annotate("app", holdfastv1.ResolveAnnotation, string(harness.JSON(request).Raw))
	}

	t.Run("are reported, and outlive the destroy", func(t *testing.T) {
		w := interrupt(t, holdfastv1.ReportInterruptedCreates, things{"bucket": "a"})
		listed := []holdfastv1.InterruptedCreate{{Resource: urn("bucket"), Type: harness.ThingType}}
		assert.Equal(t, listed, w.AwaitReady("app").InterruptedCreates)
		assert.Equal(t, corev1.EventTypeWarning, w.AwaitEvent("app", "InterruptedCreates", urn("bucket")).Type)
		assert.Equal(t, []string{"bucket", "bucket"}, w.Names())

		w.Delete("app")
		assert.Equal(t, listed, awaitOrphaned(t, w, "app", "InterruptedCreates").Spec.InterruptedCreates)
		assert.Equal(t, []string{"bucket"}, w.Names())
	})
	t.Run("hold the stack until each is settled", func(t *testing.T) {
		w := interrupt(t, "", things{"kept": "a", "dropped": "b"})
		assert.Equal(t, "Stalled", w.AwaitReason("app", "InterruptedCreates", urn("kept"), urn("dropped")).Type)
		require.True(t, w.Cloud.Remove("dropped"))

		resolve(w, holdfastv1.ResolveRequest{Import: map[string]string{urn("kept"): w.Cloud.Things()[0].ID}})
		w.AwaitStatus("app", "to hold for the other", func(s harness.Status) bool { return len(s.InterruptedCreates) == 1 && !s.Ready() })
		assert.Len(t, w.Writes(), 2)

		resolve(w, holdfastv1.ResolveRequest{Discard: []string{urn("dropped")}})
		assert.Empty(t, w.AwaitReady("app").InterruptedCreates)
		assert.Equal(t, []string{"dropped", "kept"}, w.Names())
		assert.Equal(t, []string{"create dropped"}, w.Writes()[2:])
		w.Replay("app")
	})
}

func TestAProjectThatAlwaysRefreshesKeepsItsInterruptedCreates(t *testing.T) {
	w := harness.Shared(t)
	gate := w.Cloud.Hold(localcloud.Create, "bucket")
	repo := gitserver.Start(t).NewRepo("app")
	commit := func(value string) {
		repo.Commit("main", map[string]string{"Pulumi.yaml": `{"options": {"refresh": "always"}, ` + things{"bucket": value}.ProjectFile("app")[1:]})
	}
	commit("a")
	w.Stack("app", fromGit(repo.HTTPURL(), "main"), func(s *spec) { s.OnInterruptedCreate = holdfastv1.ReportInterruptedCreates })
	require.NoError(t, w.RunnerAt(gate, "app").KillSession())
	w.Cloud.Heal()
	assert.Len(t, w.AwaitReady("app").InterruptedCreates, 1)

	commit("b")
	w.Annotate("app", "reconcile.fluxcd.io/requestedAt", "now")
	assert.Len(t, w.AwaitRuns("app", 2).InterruptedCreates, 1)
}
