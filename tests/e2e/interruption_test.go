package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// Each stop here cuts short an operation that the cloud has carried out and is slow to report.
func TestStopsThatCutAnOperationShort(t *testing.T) {
	t.Parallel()
	env := harness.Start(t, devenv.Options{WorkerArgs: []string{"--stop-timeout=1s"}})

	t.Run("a revert after Temporal's own cancel restores the cloud", func(t *testing.T) {
		w := env.World(t)
		good := things{"database": "rows", "setting": "good"}
		w.Deploy("app", good)
		for _, bad := range []struct {
			op      localcloud.Op
			program things
		}{{localcloud.Update, things{"database": "rows", "setting": "bad"}}, {localcloud.Delete, things{"setting": "good"}}} {
			gate := w.Cloud.HoldAnswer(bad.op, "")
			w.Program("app", bad.program)
			w.AwaitGate(gate)
			w.Run("temporal", "workflow", "cancel", "--workflow-id", w.WorkflowID("app"))
			assert.Equal(t, "cancelled", w.AwaitStatus("app", "to be cancelled", func(s harness.Status) bool { return s.History[0].Outcome != "succeeded" }).History[0].Outcome)
			gate.Release()
			w.Program("app", good)
			w.AwaitReady("app")
			assert.Equal(t, map[string]any(good), w.Values())
		}
		w.Replay("app")
	})

	t.Run("a record of a force-finalize gains what the run left", func(t *testing.T) {
		w := env.World(t)
		gate := w.Cloud.Hold(localcloud.Create, "b")
		w.Terraform("app", things{"a": "1", "b": "${a.value}"}.Module())
		w.AwaitGate(gate)
		w.DeleteNamespace()
		w.AwaitStatus(tfApp, "to be deleted", func(harness.Status) bool { return w.Read(tfApp).GetDeletionTimestamp() != nil })
		w.Annotate(tfApp, holdfastv1.ForceFinalizeAnnotation, "now")
		w.Await("the record to list the create", func() error {
			records := w.Orphans()
			return harness.Unless(len(records) == 1 && len(records[0].Spec.InterruptedCreates) > 0, "%+v", records)
		})
		record := onlyRecord(t, w, "ForceFinalized")
		assert.Contains(t, fmt.Sprint(record.Spec.InterruptedCreates), "localcloud_thing.b")
		assert.NotContains(t, record.Spec.Message, "not known")
	})
}

func killInCreateOf(t *testing.T, w *harness.World, thing string, start func()) {
	gate := w.Cloud.Hold(localcloud.Create, thing)
	start()
	w.AwaitGate(gate)
	w.AwaitLog("worker", w.Namespace, "localcloud_thing."+thing+": Creating")
	require.NoError(t, w.RunnerOf(tfApp).KillSession())
	gate.Release()
}

func TestOnlyACreateThatNeedsAPersonHoldsATerraform(t *testing.T) {
	w := harness.Shared(t)
	program := things{"a": "1", "b": "${a.value}", "c": "${b.value}"}.Module() + `resource "terraform_data" "note" {}` + "\n"
	killInCreateOf(t, w, "b", func() { w.Terraform("app", program) })
	stalled := w.AwaitReason(tfApp, "InterruptedCreates", "holdfast resolve -n "+w.Namespace+" terraform/app")
	assert.Equal(t, []holdfastv1.InterruptedCreate{{Resource: "localcloud_thing.b", Type: "localcloud_thing", Progress: "Started"}},
		w.GetTerraform("app").Status.InterruptedCreates, stalled.Message)

	t.Log("An import block settles it as well as the command does.")
	w.Source("app", map[string]string{"main.tf": program + fmt.Sprintf("import {\n to = localcloud_thing.b\n id = %q\n}\n", w.Cloud.Things()[1].ID)})
	assert.Empty(t, w.AwaitReady(tfApp).InterruptedCreates)
	assert.Equal(t, []string{"create a", "create b", "create c"}, w.Writes())
}

func TestADeadRunsLockIsStillClearedAfterADiscard(t *testing.T) {
	w := harness.Shared(t)
	killInCreateOf(t, w, "a", func() { w.Terraform("app", things{"a": "1"}.Module()) })
	w.AwaitReason(tfApp, "InterruptedCreates")
	w.Cloud.Remove("a")
	w.Settle(tfApp, w.GetTerraform("app").Status.InterruptedCreates)
	status := w.AwaitStatus(tfApp, "to go on", func(s harness.Status) bool { return s.Ready() || s.Says("LockHeld") })
	assert.True(t, status.Ready(), "%+v", status.Conditions)
}

func TestADestroyOfNothingClearsADeadRunsLock(t *testing.T) {
	w := harness.Shared(t)
	deploy := func() { w.Terraform("app", things{"a": "1"}.Module()) }
	killInCreateOf(t, w, "a", deploy)
	w.AwaitReason(tfApp, "InterruptedCreates")
	w.Run("kubectl", "delete", tfApp)
	w.Cloud.Remove("a")
	require.NoError(t, w.Client.Delete(t.Context(), new(onlyRecord(t, w, "InterruptedCreates"))))
	w.AwaitNoTrace(tfApp)

	deploy()
	status := w.AwaitStatus(tfApp, "to go on", func(s harness.Status) bool { return s.Ready() || s.Says("LockHeld") })
	assert.True(t, status.Ready(), "%+v", status.Conditions)
}

func TestUnsettledCreatesAreOnRecordThoughNoDestroyWasAskedFor(t *testing.T) {
	w := harness.Shared(t)
	killInCreateOf(t, w, "a", func() {
		w.Terraform("app", things{"a": "1"}.Module(), func(s *tfSpec) { s.DestroyResourcesOnDeletion = false })
	})
	w.Delete(tfApp)
	w.AwaitGone(tfApp)
	assert.Len(t, onlyRecord(t, w, "InterruptedCreates").Spec.InterruptedCreates, 1)
}

func TestACreateThatOutlastedADestroyCanBeSettled(t *testing.T) {
	for _, how := range []string{"import", "discard"} {
		t.Run(how, func(t *testing.T) {
			w := harness.Shared(t)
			gate := w.Cloud.Hold(localcloud.Create, "a")
			w.Program("app", things{"a": "1"})
			w.Stack("app")
			w.AwaitGate(gate)
			require.NoError(t, w.RunnerOf("app").KillSession())
			gate.Release()
			w.AwaitReason("app", "InterruptedCreates")
			w.Run("kubectl", "delete", "stack/app")
			onlyRecord(t, w, "InterruptedCreates")

			w.Stack("app")
			status := w.AwaitStatus("app", "to stall", func(s harness.Status) bool { return s.Held() || s.Says("UpdateFailed") })
			require.True(t, status.Held(), "%+v", status.Conditions)
			if how == "discard" {
				w.Cloud.Remove("a")
			}
			w.Settle("app", status.InterruptedCreates)
			assert.Empty(t, w.AwaitReady("app").InterruptedCreates)
			assert.Equal(t, []string{"a"}, w.Names())
		})
	}
}

func TestAnImportOfTheWrongIDDeletesNothing(t *testing.T) {
	for app, address := range map[string]string{tfApp: "localcloud_thing.b", "stack/app": "b"} {
		t.Run(app, func(t *testing.T) {
			w := harness.Shared(t)
			w.Declare(app, harness.Unit{Things: things{"a": "1"}})
			w.AwaitReady(app)
			own, anothers := w.Cloud.Things()[0], w.Cloud.Add("anothers", "rows")
			gate := w.Cloud.Hold(localcloud.Create, "b")
			w.Revise(app, things{"a": "1", "b": "1"})
			if w.AwaitGate(gate); app == tfApp {
				w.AwaitLog("worker", w.Namespace, "localcloud_thing.b: Creating")
			}
			require.NoError(t, w.RunnerOf(app).KillSession())
			gate.Release()
			w.AwaitReason(app, "InterruptedCreates")

			said, err := w.Try("holdfast", "resolve", app, "--import", address+"="+own.ID)
			require.Error(t, err)
			assert.Contains(t, said, "already has that id")

			w.Run("holdfast", "resolve", app, "--import", address+"="+anothers.ID)
			assert.Equal(t, 1, w.AwaitPlan(app).Summary.Replace)
			assert.Equal(t, []string{"a", "anothers", "b"}, w.Names())
			w.ExcuseLoss() // The test has disowned the b that was made.
		})
	}
}
