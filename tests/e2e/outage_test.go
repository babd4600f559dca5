package e2e

import (
	"flag"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

var outage = flag.Duration("outage", 22*time.Second, "How long a server stays down. The default outlasts the heartbeat timeout.")

// startStacks creates twoSteps stacks, and returns the wait for them to be ready.
func startStacks(w *harness.World, names ...string) (await func()) {
	for _, name := range names {
		w.Program(name, twoSteps(name, "v1"))
		w.Stack(name)
	}
	return func() {
		for _, name := range names {
			w.AwaitReady(name)
		}
	}
}

func TestTemporalOutage(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	deployed := startStacks(w, "idle", "edited", "deleted", "forced")
	runs := holdRuns(w, map[string]localcloud.Op{"hidden": localcloud.Create, "running": localcloud.Create, "stopped": localcloud.Create})
	deployed()
	over := time.After(*outage)
	w.Kill(w.Temporal)

	runs["hidden"].gate.Release()
	w.Program("edited", twoSteps("edited", "v2"))
	w.Delete("deleted", "forced", "stopped")
	for _, name := range []string{"hidden", "running", "edited", "deleted", "forced", "stopped"} {
		w.AwaitReason(name, "TemporalUnavailable", "picked up when it is back")
	}
	assert.Contains(t, w.ControllerMetrics(), "holdfast_temporal_up 0")
	for _, name := range []string{"forced", "stopped"} {
		w.Annotate(name, holdfastv1.ForceFinalizeAnnotation, "now")
		awaitOrphaned(t, w, name, "ForceFinalized")
	}
	w.AwaitLog("worker", "/stopped", "^C received")
	runs["stopped"].gate.Release()
	w.AwaitLog("worker", "/hidden", "Run ended")
	<-over

	back := time.Now()
	w.Revive(w.Temporal)
	w.AwaitRuns("edited", 2)
	assert.Equal(t, "v2", w.Value("edited_2"))
	w.AwaitGone("deleted")
	runs["hidden"].awaitCompleted(t, w)
	t.Logf("caught up in %s", time.Since(back))
	assert.Contains(t, w.Get("hidden").Status.History[0].Message, "create 2", "the result is that of the hidden attempt")
	// It goes on if its heartbeat reaches Temporal before the timeout is noticed, and is otherwise stopped and resumed.
	runs["running"].gate.Release()
	runs["running"].awaitCompleted(t, w)

	for _, name := range []string{"forced", "stopped"} {
		w.Await("the workflow of "+name+" to end", func() error { return harness.Unless(!w.WorkflowRuns(name), "it runs") })
	}
	assert.Equal(t, []string{
		"edited_1", "edited_2", "forced_1", "forced_2", "hidden_1", "hidden_2", "idle_1", "idle_2", "running_1", "running_2", "stopped_1",
	}, w.Names())
	w.AwaitRuns("idle", 1)
	assert.Contains(t, w.ControllerMetrics(), "holdfast_orphan_records 2")
	assert.Empty(t, w.Locks())
	w.Replay("hidden")
}

func TestAPIServerOutage(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	outlastUnreadRules(t, w) // It shares this environment, since one takes long to start.

	repo := gitserver.Start(t).NewRepo("infra")
	repo.Commit("main", map[string]string{"Pulumi.yaml": things{"site": "v1"}.ProjectFile("site")})
	w.Stack("site", fromGit(repo.HTTPURL(), "main"), func(s *spec) { s.ResyncFrequencySeconds = 60 })
	deployed := startStacks(w, "idle")
	runs := holdRuns(w, map[string]localcloud.Op{"hidden": localcloud.Create, "destroy": localcloud.Delete, "running": localcloud.Create})
	deployed()
	w.AwaitReady("site")
	over := time.After(*outage)
	w.Kill(w.APIServer)

	repo.Commit("main", map[string]string{"Pulumi.yaml": things{"site": "v2"}.ProjectFile("site")})
	for name, operation := range map[string]string{"hidden": "apply", "destroy": "destroy"} {
		runs[name].gate.Release()
		w.AwaitLog("worker", "/"+name, "Run ended", `"operation":"`+operation+`"`, "succeeded")
	}
	<-over

	back := time.Now()
	w.Revive(w.APIServer)
	runs["running"].gate.Release()
	for name, run := range runs {
		run.awaitCompleted(t, w)
		assert.Len(t, slices.Compact(writesTo(w, name)), len(writesTo(w, name)), "no write is repeated")
	}
	t.Logf("caught up in %s", time.Since(back))
	assertNoFailure(t, w.AwaitRuns("site", 2))
	assert.Equal(t, "v2", w.Value("site"))
	w.AwaitRuns("idle", 1)
	assert.Empty(t, w.Locks())
}

func TestLostWorkflowsAndKey(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{ControllerArgs: []string{"--sweep-interval=2s", "--snapshot-grace=5s"}})
	deployed := startStacks(w, "idle")
	running := holdRuns(w, map[string]localcloud.Op{"running": localcloud.Create})["running"]
	deployed()
	awaitRebuilt := func(name string) {
		w.Await("a workflow for "+name, func() error { return harness.Unless(w.WorkflowRuns(name), "there is none") })
		// Once the workflow has caught up with this edit, it has decided against a run.
		w.Edit(name, func(s *spec) { s.FinalizeTimeout += "1h" })
		w.AwaitRuns(name, 1)
		assert.Empty(t, w.Operations(name))
	}

	t.Log("terminated by hand")
	for _, name := range []string{"idle", "running"} {
		w.Run("temporal", "workflow", "terminate", "--workflow-id", w.WorkflowID(name))
	}
	awaitRebuilt("idle")
	w.AwaitLog("worker", "/running", "^C received")
	running.gate.Release()
	running.awaitCompleted(t, w)
	assert.Equal(t, []string{"create running_1", "create running_2"}, writesTo(w, "running"))

	t.Log("an emptied database")
	w.Kill(w.Temporal)
	require.NoError(t, w.EmptyTemporal())
	w.Delete("running")
	w.Revive(w.Temporal)
	awaitRebuilt("idle")
	w.AwaitNoTrace("running")
	assert.Equal(t, []string{"idle_1", "idle_2"}, w.Names())

	t.Log("a lost digest key")
	before := w.Kept("idle")
	require.NoError(t, w.Controller.Stop(syscall.SIGTERM))
	require.NoError(t, w.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: devenv.Namespace, Name: snapshot.KeySecret}}))
	w.Revive(w.Controller)
	w.Await("the inputs to be kept under the new key alone", func() error {
		kept := w.Kept("idle")
		return harness.Unless(len(kept) == len(before) && !slices.Equal(kept, before), "%v", kept)
	})
	awaitRebuilt("idle")

	w.Program("idle", twoSteps("idle", "v2"))
	w.AwaitRuns("idle", 2)
	w.Delete("idle")
	w.AwaitNoTrace("idle")
	assert.Empty(t, w.Names())
}
