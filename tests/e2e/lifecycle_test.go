package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestDeployUpdateDestroy(t *testing.T) {
	w := harness.Shared(t)
	w.Program("app", things{"bucket": "${size}"}, "size")
	w.Stack("app", func(s *spec) { s.Config = harness.JSON(map[string]string{"size": "small"}) })
	w.Run("kubectl", "wait", "--for=condition=Ready", "stack/app", "--timeout=3m")

	status := w.Get("app").Status
	assert.Equal(t, "small", w.Value("bucket"))
	assert.JSONEq(t, `"small"`, string(status.Outputs["bucket"].Raw))
	assert.Equal(t, &pulumiv1.ProjectInfo{Name: "app", Runtime: "yaml"}, status.ProjectInfo)
	assert.Equal(t, &holdfastv1.Identity{Backend: "file://" + w.StateDir(w.Namespace), Project: "app", Stack: "dev"}, status.Identity)
	assert.Nil(t, status.CurrentUpdate)
	require.Len(t, status.Conditions, 1)
	assert.Equal(t, "ProcessingCompleted", status.Conditions[0].Reason)
	last := *status.LastUpdate
	assert.Regexp(t, `^app-[0-9a-f]{11}$`, last.Name)
	assert.NotNil(t, last.LastResyncTime)
	last.Name, last.LastResyncTime = "", nil
	assert.Equal(t, pulumiv1.StackUpdateState{Generation: 1, Type: "up", State: "succeeded", LastAttemptedCommit: "1", LastSuccessfulCommit: "1"}, last)
	assert.Equal(t, "stack-controller", w.AwaitEvent("app", "StackCreated").Source.Component)
	w.AwaitEvent("app", "StackUpdateDetected")

	w.Program("app", things{"queue": "${size}"}, "size")
	w.AwaitRuns("app", 2)
	assert.Equal(t, []string{"queue"}, w.Names())
	assert.NotContains(t, w.Get("app").Status.Outputs, "bucket")
	answer := w.Query("app")
	assert.Equal(t, "Ready", answer["phase"])
	assert.Equal(t, "2", answer["succeededRevision"])

	// None of these changes what is deployed.
	w.Run("kubectl", "label", "stack/app", "team=storage")
	w.Edit("app", func(s *spec) { s.FinalizeTimeout = "1h" })
	w.AwaitRuns("app", 2)
	assert.EqualValues(t, 2, w.Get("app").Status.LastUpdate.Generation)

	w.Run("kubectl", "delete", "stack/app")
	assert.Empty(t, w.Names())
	assert.Equal(t, []string{"Apply", "Apply", "Destroy"}, w.Operations("app"))
	assert.Empty(t, w.Orphans())
	w.Replay("app")
}

func TestProgramAndStackCanBeDeletedInAnyOrder(t *testing.T) {
	t.Parallel()
	program, stack := filepath.Join(harness.Root(), "examples/hello/program.yaml"), filepath.Join(harness.Root(), "examples/hello/stack.yaml")
	for name, commands := range map[string][][]string{
		"program first": {{"-f", program}, {"-f", stack}},
		"stack first":   {{"-f", stack}, {"-f", program}},
		"both at once":  {{"-f", program, "-f", stack}},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.Shared(t)
			manifest, err := os.ReadFile(stack)
			require.NoError(t, err)
			w.Run("kubectl", "apply", "-f", program)
			w.Apply(string(manifest) + "    LOCALCLOUD_ENDPOINT: {type: Literal, literal: {value: $CLOUD}}\n")
			w.AwaitReady("hello")
			require.Equal(t, []string{"bucket", "page"}, w.Names())

			for _, args := range commands {
				w.Run("kubectl", append([]string{"delete"}, args...)...)
			}
			assert.Empty(t, w.Names())
			assert.Empty(t, w.Orphans())
		})
	}
}

func TestGitByBranchAndCommit(t *testing.T) {
	w := harness.Shared(t)
	repo := gitserver.Start(t).NewRepo("infra")
	first := repo.Commit("main", map[string]string{"Pulumi.yaml": things{"site": "v1"}.ProjectFile("site")})
	second := repo.Commit("main", map[string]string{"Pulumi.yaml": things{"site": "v2"}.ProjectFile("site")})

	w.Stack("site", fromGit(repo.HTTPURL(), "main"))
	w.AwaitReady("site")
	assert.Equal(t, "v2", w.Value("site"))
	assert.Equal(t, second, w.Get("site").Status.LastUpdate.LastSuccessfulCommit)

	w.Edit("site", func(s *spec) { s.Branch, s.Commit = "", first })
	w.AwaitReady("site")
	assert.Equal(t, "v1", w.Value("site"))

	repo.Remove()
	w.Run("kubectl", "delete", "stack/site")
	assert.Empty(t, w.Names())
}

func TestRefreshRepairsDriftInAnExplicitBackend(t *testing.T) {
	w := harness.Shared(t)
	state := filepath.Join(w.StateDir(w.Namespace), "explicit")
	require.NoError(t, os.MkdirAll(state, 0o700))
	w.Deploy("app", things{"bucket": "wanted"}, func(s *spec) { s.Backend = "file://" + state })
	assert.FileExists(t, filepath.Join(state, ".pulumi/stacks/app/dev.json"))

	w.Cloud.Tamper("bucket", "tampered")
	w.Annotate("app", pulumiv1.ReconcileRequestAnnotation, "1")
	w.AwaitRuns("app", 2)
	assert.Equal(t, "tampered", w.Value("bucket"), "without a refresh Pulumi trusts its state")

	w.Edit("app", func(s *spec) { s.Refresh = true })
	w.AwaitRuns("app", 3)
	assert.Equal(t, "wanted", w.Value("bucket"))
}

func TestLongestNameAndOlderVersion(t *testing.T) {
	w := harness.Shared(t)
	name := strings.Repeat("n", 253)
	w.Program("app", things{"bucket": "a"})
	stack := w.NewStack(name, func(s *spec) { s.ProgramRef.Name = "app" })
	stack.APIVersion, stack.Kind = "pulumi.com/v1alpha1", "Stack"
	w.Apply(string(harness.JSON(stack).Raw))
	w.AwaitReady(name)
	w.AwaitEvent(name, "StackCreated")
	assert.Len(t, w.WorkflowID(name), 255)

	w.Run("kubectl", "label", "stacks.v1alpha1.pulumi.com", name, "written=through-v1alpha1")
	assert.NotNil(t, w.Get(name).Status.Lifecycle, "a write through the older version must prune nothing")

	w.Edit(name, func(s *spec) { s.Suspend = true })
	w.Run("kubectl", "delete", "stack", name)
	require.Len(t, w.Orphans(), 1)
	assert.Equal(t, name, w.Orphans()[0].Spec.Object.Name)
}

func TestFailedUpdateIsRetriedAndStalls(t *testing.T) {
	w := harness.Shared(t)
	heal := w.Cloud.Fail(localcloud.Create, "bucket", "quota of 100% exceeded %s")
	w.Program("app", things{"bucket": "a"})
	w.Stack("app")

	w.AwaitReason("app", "RetryingAfterFailure", "quota of 100% exceeded %s", "Tries again at")
	assert.Equal(t, corev1.EventTypeWarning, w.AwaitEvent("app", "StackUpdateFailure", "quota of 100% exceeded %s").Type)
	assert.Equal(t, "failed", w.Get("app").Status.LastUpdate.State)

	w.Edit("app", quickRetry)
	stalled := w.AwaitReason("app", "UpdateFailed", "quota")
	assert.Equal(t, "Stalled", stalled.Type)
	assert.GreaterOrEqual(t, w.Get("app").Status.LastUpdate.Failures, int64(3))

	heal()
	w.AwaitReady("app")
	assert.Zero(t, w.Get("app").Status.LastUpdate.Failures)
	assert.Equal(t, []string{"bucket"}, w.Names())
}

func TestFailingDestroy(t *testing.T) {
	t.Parallel()
	failing := func(t *testing.T, edits ...func(*spec)) (w *harness.World, heal func()) {
		w = harness.Shared(t)
		w.Deploy("app", things{"bucket": "a"}, edits...)
		heal = w.Cloud.Fail(localcloud.Delete, "bucket", "the bucket is not empty")
		w.Delete("app")
		return w, heal
	}
	orphaned := func(t *testing.T, w *harness.World, reason string) {
		w.AwaitGone("app")
		assert.Equal(t, []string{"bucket"}, w.Names())
		require.Len(t, w.Orphans(), 1)
		record := w.Orphans()[0]
		assert.Equal(t, reason, record.Spec.Reason)
		assert.Contains(t, record.Spec.Message, "the bucket is not empty")
		assert.Equal(t, holdfastv1.Identity{Backend: "file://" + w.StateDir(w.Namespace), Project: "app", Stack: "dev"}, record.Spec.Identity)
		assert.Equal(t, corev1.EventTypeWarning, w.AwaitEvent("app", "ResourcesOrphaned", record.Name).Type)
	}

	t.Run("keeps the finalizer and is retried", func(t *testing.T) {
		w, heal := failing(t, quickRetry)
		w.AwaitReason("app", "UpdateFailed", "the bucket is not empty")
		stack := w.Get("app")
		assert.Contains(t, stack.Finalizers, pulumiv1.StackFinalizer)
		assert.Equal(t, "destroy", stack.Status.LastUpdate.Type)
		heal()
		w.AwaitGone("app")
		assert.Empty(t, w.Names())
		assert.Empty(t, w.Orphans())
	})
	t.Run("is released by the signal", func(t *testing.T) {
		w, _ := failing(t)
		w.AwaitReason("app", "RetryingAfterFailure", "the bucket is not empty", "finalized with an orphan record")
		w.Signal("app", "force-finalize")
		orphaned(t, w, "ForceFinalized")
		w.Replay("app")
	})
	t.Run("is released by the timeout, after one try", func(t *testing.T) {
		w, _ := failing(t, func(s *spec) { s.FinalizeTimeout = "1ms" })
		orphaned(t, w, "FinalizeTimeout")
		assert.Equal(t, []string{"create bucket", "delete bucket"}, w.Writes())
		w.Replay("app")
	})
}

func TestCancelAndRetry(t *testing.T) {
	t.Parallel()
	for way, cancel := range map[string]func(*harness.World){
		"signal": func(w *harness.World) {
			w.Signal("app", "desired", "--input", `"not a desired state"`)
			w.Signal("app", "cancel", "--input", `{"any": ["payload"]}`)
		},
		"annotation": func(w *harness.World) { w.Annotate("app", holdfastv1.CancelAnnotation, "now") },
	} {
		t.Run(way, func(t *testing.T) {
			w := harness.Shared(t)
			gate := w.Cloud.Hold(localcloud.Create, "first")
			w.Program("app", things{"first": "a", "second": "${first.id}"})
			w.Stack("app")
			w.AwaitGate(gate)
			assert.Equal(t, "StackProcessing", meta.FindStatusCondition(w.Get("app").Status.Conditions, "Reconciling").Reason)
			assert.NotNil(t, w.Get("app").Status.CurrentUpdate)

			cancel(w)
			asked := time.Now()
			w.AwaitLog("worker", w.Namespace, "^C received")
			t.Log("the engine heard after", time.Since(asked))
			gate.Release()
			w.AwaitReason("app", "Cancelled", "Runs again on retry")
			assert.Equal(t, []string{"create first"}, w.Writes(), "the create in flight ends, and the next never starts")
			assert.Empty(t, w.Locks())
			assert.NotContains(t, w.Query("app"), "retryAt")

			w.Signal("app", "retry")
			w.AwaitReady("app")
			assert.Equal(t, []string{"create first", "create second"}, w.Writes())
			w.Replay("app")
		})
	}
}

func TestControllerKilledDuringAnUpdate(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	gate := w.Cloud.Hold(localcloud.Create, "first")
	w.Program("app", things{"first": "a", "second": "${first.id}"})
	w.Stack("app")
	w.AwaitGate(gate)

	require.NoError(t, w.Controller.Stop(syscall.SIGKILL))
	gate.Release()
	w.Await("the run to end without a controller", func() error { return harness.Unless(w.Query("app")["phase"] == "Ready", "it has not") })
	require.NoError(t, w.Controller.Start(t.Context()))

	status := w.AwaitRuns("app", 1)
	assert.Equal(t, "succeeded", status.History[0].Outcome)
	w.Edit("app", func(s *spec) { s.FinalizeTimeout = "1h" })
	w.AwaitReady("app")
	assert.Equal(t, []string{"Apply"}, w.Operations("app"))
	assert.Equal(t, []string{"create first", "create second"}, w.Writes())
}
