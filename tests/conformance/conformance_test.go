// Package conformance tests what every engine must do alike. Most tests run once for each kind.
package conformance

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestMain(m *testing.M) { harness.MainWithKMS(m) }

type (
	things = harness.Things
	unit   = harness.Unit
	shared = holdfastv1.LifecycleSpec
)

// eachEngine runs a test with the name of an object of each kind.
func eachEngine(t *testing.T, test func(t *testing.T, w *harness.World, app string)) {
	t.Helper()
	t.Parallel()
	for _, prefix := range harness.Engines {
		t.Run(strings.TrimSuffix(prefix, "/"), func(t *testing.T) { test(t, harness.Shared(t), prefix+"app") })
	}
}

func TestCreateUpdateAndDestroyWithoutSource(t *testing.T) {
	eachEngine(t, func(t *testing.T, w *harness.World, app string) {
		w.Declare(app, unit{Things: things{"a": "1", "b": "${a.value}"}, Shared: shared{WriteOutputsToSecret: &holdfastv1.OutputsSecret{Name: "outputs"}}})
		w.AwaitRuns(app, 1)
		assert.Equal(t, map[string]string{"a": "1", "b": "1"}, w.SecretData("outputs"))

		w.Revise(app, things{"a": "2"})
		assert.Contains(t, w.AwaitRuns(app, 2).History[0].Message, "create 0, update 1, replace 0, delete 1")
		assert.Equal(t, map[string]string{"a": "2"}, w.SecretData("outputs"))

		w.Run("holdfast", "retry", app)
		assert.Equal(t, "no changes", w.AwaitRuns(app, 3).History[0].Message)

		w.DropSource(app)
		w.Delete(app)
		w.AwaitNoTrace(app)
		assert.ElementsMatch(t, []string{"create a", "create b", "update a", "delete b", "delete a"}, w.Writes())
		assert.Empty(t, w.Orphans())
	})
}

func TestFailureNamesItsCauseAndHeals(t *testing.T) {
	eachEngine(t, func(t *testing.T, w *harness.World, app string) {
		heal := w.Cloud.Fail(localcloud.Create, "bucket", "quota exceeded")
		w.Declare(app, unit{Things: things{"bucket": "1"}})
		w.AwaitStatus(app, "to name the cause", func(s harness.Status) bool {
			message := meta.FindStatusCondition(s.Conditions, "Ready").Message
			return strings.Contains(message, "quota exceeded") && strings.Contains(message, "bucket")
		})

		heal()
		assert.Empty(t, w.AwaitReady(app).InterruptedCreates)
		assert.Equal(t, []string{"bucket"}, w.Names())
	})
}

func TestOnlyTheApprovedPlanRuns(t *testing.T) {
	eachEngine(t, func(t *testing.T, w *harness.World, app string) {
		w.Declare(app, unit{Things: things{"bucket": "1", "queue": "1"}, Shared: shared{RequireApproval: holdfastv1.ApproveDestructive}})
		w.AwaitReady(app)

		w.Revise(app, things{"bucket": "2"})
		stale := w.AwaitPlan(app)
		w.Revise(app, things{"bucket": "3"})
		plan := w.AwaitPlan(app, stale.Pending)
		assert.Equal(t, [2]int{1, 1}, [2]int{plan.Summary.Update, plan.Summary.Delete})
		assert.Contains(t, w.Run("holdfast", "plan", app), "queue")

		w.Record(app, path.Dir(app)+"-awaiting-approval")
		w.Annotate(app, holdfastv1.ApproveAnnotation, stale.Pending)
		w.Await("the refusal", func() error {
			return harness.Unless(slices.ContainsFunc(w.Events(app), func(e corev1.Event) bool { return strings.Contains(e.Message, "Refused") }), "there is none")
		})
		assert.Len(t, w.Writes(), 2)

		w.Run("holdfast", "approve", app, plan.Pending)
		w.AwaitValue(app, "bucket", "3")
		assert.ElementsMatch(t, []string{"create bucket", "create queue", "update bucket", "delete queue"}, w.Writes())
	})
}

func TestDriftIsReportedAndChangesNothing(t *testing.T) {
	eachEngine(t, func(t *testing.T, w *harness.World, app string) {
		w.Declare(app, unit{Things: things{"bucket": "1"}, Shared: shared{DriftDetection: &holdfastv1.DriftDetection{Interval: "2s"}}})
		w.AwaitReason(app, "NoDrift", "matches")

		w.Cloud.Tamper("bucket", "by hand")
		w.AwaitReason(app, "DriftDetected", "bucket")
		assert.True(t, w.AwaitReady(app).Ready())
		assert.Equal(t, []string{"create bucket"}, w.Writes())
	})
}

// stopping is what each engine prints once it has been told to stop.
var stopping = map[string]string{"stack/app": "^C received", "terraform/app": "Stopping operation", "cloudformationstack/app": "Cancelled the update"}

func TestCancelStopsBeforeTheNextResource(t *testing.T) {
	eachEngine(t, func(t *testing.T, w *harness.World, app string) {
		w.Declare(app, unit{Things: things{"a": "1", "b": "${a.value}"}})
		w.AwaitReady(app)

		gate := w.Cloud.Hold(localcloud.Update, "a")
		w.Revise(app, things{"a": "2", "b": "${a.value}"})
		w.AwaitGate(gate)
		w.Run("holdfast", "cancel", app)
		w.AwaitLog("worker", w.Namespace, stopping[app])
		gate.Release()
		w.AwaitReason(app, "Cancelled")
		assert.Equal(t, "1", w.Value("b"))

		w.Signal(app, "retry")
		w.AwaitValue(app, "b", "2")
	})
}

func TestKilledRunnerIsRecoveredFrom(t *testing.T) {
	eachEngine(t, func(t *testing.T, w *harness.World, app string) {
		w.Declare(app, unit{Things: things{"a": "1", "b": "${a.value}"}})
		w.AwaitReady(app)

		gate := w.Cloud.Hold(localcloud.Update, "a")
		w.Revise(app, things{"a": "2", "b": "${a.value}"})
		w.AwaitGate(gate)
		require.NoError(t, w.RunnerOf(app).KillSession())
		gate.Release()

		status := w.AwaitValue(app, "b", "2")
		assert.Equal(t, []string{"a", "b"}, w.Names())
		for _, run := range status.History {
			assert.Equal(t, "succeeded", run.Outcome, run.Message)
		}
	})
}

func TestDeletedNamespaceIsDestroyedWithItsCredentials(t *testing.T) {
	eachEngine(t, func(t *testing.T, w *harness.World, app string) {
		const token = "cloud-token-3f9a1c"
		w.Cloud.RequireToken(token)
		w.Secret("cloud", map[string]string{"token": token})
		w.Declare(app, unit{Things: things{"a": "1"}, Token: "cloud"})
		w.AwaitReady(app)
		assert.NotContains(t, w.HistoryText(app)+w.Run("kubectl", "describe", app), token)

		w.DeleteNamespace()
		w.AwaitNamespaceGone()
		assert.Equal(t, []string{"create a", "delete a"}, w.Writes())
		assert.Empty(t, w.Orphans())
		w.AwaitNoTrace(app)
	})
}

func TestOrphanRecordFinishesTheDestroyAfterTheNamespace(t *testing.T) {
	eachEngine(t, func(t *testing.T, w *harness.World, app string) {
		w.Declare(app, unit{Things: things{"a": "1"}})
		w.AwaitReady(app)
		w.Run("holdfast", "suspend", app)
		w.DeleteNamespace()
		w.AwaitNamespaceGone()
		require.Len(t, w.Orphans(), 1)
		assert.Equal(t, []string{"a"}, w.Names())

		w.Record(app, path.Dir(app)+"-orphaned")
		record := w.Orphans()[0]
		w.Put(&record, func() { record.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"} })
		w.Await("the record to go", func() error { return harness.Unless(len(w.Orphans()) == 0, "%+v", w.Orphans()) })
		assert.Empty(t, w.Names())
	})
}

func TestChainAcrossKindsIsTornDownInReverse(t *testing.T) {
	w := harness.Shared(t)
	var names, creates, deletes []string
	for i, prefix := range slices.Concat(harness.Engines, harness.Engines[:1]) {
		thing := fmt.Sprint("link", i)
		names, creates, deletes = append(names, prefix+thing), append(creates, "create "+thing), append([]string{"delete " + thing}, deletes...)
	}
	for i, name := range slices.Backward(names) {
		w.Declare(name, unit{Things: things{fmt.Sprint("link", i): "1"}, Needs: names[max(0, i-1):i]})
	}
	w.AwaitReady(names[len(names)-1])
	assert.Contains(t, w.Run("holdfast", "tree", names[len(names)-1]), names[1])

	w.Delete(names...)
	w.AwaitGone(names...)
	assert.Equal(t, append(creates, deletes...), w.Writes())
}
