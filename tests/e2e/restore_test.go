package e2e

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// The accidents take turns in one environment, which is cheaper than one for each.
func TestOlderStores(t *testing.T) {
	t.Parallel()
	env := harness.Start(t, devenv.Options{})
	t.Run("Temporal", func(t *testing.T) { testOlderTemporal(t, env.World(t)) })
	t.Run("etcd", func(t *testing.T) { testOlderEtcd(t, env.World(t)) })
	t.Run("the operator's Secrets and key", func(t *testing.T) { testLostSecretsAndKey(t, env.World(t)) })
	t.Run("all but the backends", func(t *testing.T) { testRebuiltCluster(t, env) })
}

func testOlderTemporal(t *testing.T, w *harness.World) {
	// Each has a timer in the copy, which wakes it into a run of the old program.
	heal := w.Cloud.Fail(localcloud.Create, "retrying", "not yet")
	w.Declare("retrying", harness.Unit{Things: things{"retrying": "1"}})
	w.Terraform("app", things{"app": "1"}.Module(), func(s *tfSpec) { s.Interval = "15s" })
	w.AwaitReady(tfApp)
	w.AwaitStatus("retrying", "to fail", func(s harness.Status) bool { return len(s.History) > 0 })
	backup, err := w.BackUpTemporal()
	require.NoError(t, err)

	revised := things{"app": "2", "database": "1"}
	w.Revise(tfApp, revised)
	w.Revise("retrying", things{"fixed": "1"})
	w.AwaitValue(tfApp, "database", "1")
	w.AwaitValue("retrying", "fixed", "1")
	heal()
	writes := w.Writes()

	require.NoError(t, backup.Restore(t.Context()))
	for name, revision := range map[string]string{tfApp: harness.RevisionOf(map[string]string{"main.tf": revised.Module()}), "retrying": "2"} {
		w.Await(name+"'s workflow to catch up", func() error {
			require.Equal(t, writes, w.Writes())
			var answer struct{ DesiredRevision, SucceededRevision, Phase string }
			value, err := w.Workflows.QueryWorkflow(t.Context(), w.WorkflowID(name), "", "status")
			if err == nil {
				err = value.Get(&answer)
			}
			return errors.Join(err, harness.Unless(answer.DesiredRevision == revision && answer.SucceededRevision == revision && answer.Phase == "Ready", "%+v", answer))
		})
		assert.Equal(t, revision, w.AwaitReady(name).History[0].Revision)
	}
	assert.Equal(t, writes, w.Writes())

	w.Revise("retrying", things{"fixed": "2"})
	w.AwaitValue("retrying", "fixed", "2")
	w.Delete(tfApp, "retrying")
	w.AwaitNoTrace(tfApp, "retrying")
	assert.Empty(t, w.Names())
}

func testOlderEtcd(t *testing.T, w *harness.World) {
	names := []string{"edited", "deleted", "grown", "revived", tfApp}
	for _, name := range names {
		w.Declare(name, harness.Unit{Things: things{path.Base(name): "1"}})
	}
	for _, name := range names {
		w.AwaitReady(name)
	}
	backup, err := w.BackUpEtcd()
	require.NoError(t, err)

	for i := range 3 {
		for _, name := range []string{"edited", "deleted"} {
			w.Edit(name, func(s *spec) { s.FinalizeTimeout = holdfastv1.Duration(fmt.Sprint(i+1, "h")) })
		}
	}
	grown := map[string]things{"grown": {"grown": "1", "database": "1"}, tfApp: {"app": "1", "table": "1"}}
	for name, things := range grown {
		w.Revise(name, things)
	}
	w.Revise("edited", things{"edited": "2"})
	w.Delete("revived")
	w.AwaitValue("edited", "edited", "2")
	w.AwaitValue("grown", "database", "1")
	w.AwaitValue(tfApp, "table", "1")
	w.AwaitReady("deleted")
	w.AwaitNoTrace("revived")

	require.NoError(t, backup.Restore(t.Context()))
	w.Delete("deleted")
	w.AwaitGone("deleted")

	t.Log("what destroys nothing converges on the restored objects")
	w.AwaitValue("edited", "edited", "1")
	w.AwaitValue("revived", "revived", "1")
	w.Edit("edited", func(s *spec) { s.FinalizeTimeout = "5h" })
	w.Revise("edited", things{"edited": "3"})
	w.AwaitValue("edited", "edited", "3")

	t.Log("what would delete waits, and is dropped when the newer program comes back")
	assert.Equal(t, 1, w.AwaitPlan("grown").Summary.Delete)
	w.AwaitReason("grown", "AwaitingApproval", "restored")
	w.Revise("grown", grown["grown"])
	assert.Nil(t, w.AwaitReady("grown").Plan)

	t.Log("a state that went back too would have a resource created twice")
	w.AwaitReason(tfApp, "Restored", "older copy")
	w.Revise(tfApp, grown[tfApp])
	assert.Equal(t, 1, w.AwaitPlan(tfApp).Summary.Create)
	w.Delete(tfApp)
	w.AwaitGone(tfApp)
	require.Len(t, w.Orphans(), 1)
	assert.Contains(t, w.Orphans()[0].Spec.Message, "older copy")
	_, err = w.Try("holdfast", "orphans", "destroy", w.Orphans()[0].Name, "--yes")
	require.Error(t, err)
	assert.Len(t, w.Orphans(), 1, "no destroy removes what the state lacks")

	w.Delete("edited", "grown", "revived")
	w.AwaitNoTrace("edited", "grown", "revived")
	assert.Equal(t, []string{"table"}, w.Names())
	w.ExcuseLoss() // The restore took it out of its state, and the record says so.
	assert.Len(t, slices.DeleteFunc(w.Writes(), func(write string) bool { return write != "create database" }), 1)
}

func TestLostSecretsAreMadeAgain(t *testing.T) {
	w := harness.Shared(t)
	w.Declare("app", harness.Unit{Things: things{"bucket": "1"}, Shared: holdfastv1.LifecycleSpec{WriteOutputsToSecret: &holdfastv1.OutputsSecret{Name: "outputs"}}})
	w.Declare("terraform/net", harness.Unit{Things: things{"net": "1"}})
	w.AwaitReady("app")
	w.AwaitReady("terraform/net")
	kept := w.Kept("app")

	w.LoseSecrets("app", "terraform/net")
	w.Delete("terraform/net")
	w.AwaitNoTrace("terraform/net")
	w.Await("the Secrets to be back", func() error { return harness.Unless(slices.Equal(kept, w.Kept("app")), "%v", w.Kept("app")) })
	w.AwaitReady("app")
	assert.Equal(t, map[string]string{"bucket": "1"}, w.SecretData("outputs"))
	assert.ElementsMatch(t, []string{"create bucket", "create net", "delete net"}, w.Writes())

	w.DropSource("app")
	w.Delete("app")
	w.AwaitNoTrace("app")
	assert.Empty(t, w.Names())
	assert.Empty(t, w.Orphans())
}

func TestObjectsRestoredWithNewUIDs(t *testing.T) {
	for _, when := range []string{"at once", "in mid-run", "later", "never"} {
		t.Run(when, func(t *testing.T) {
			w := harness.Shared(t)
			w.Deploy("app", things{"bucket": "1"}, func(s *spec) { s.Refresh, s.WriteOutputsToSecret = true, &holdfastv1.OutputsSecret{Name: "outputs"} })
			w.Edit("app", func(s *spec) { s.FinalizeTimeout = "1h" })
			w.AwaitReady("app")
			saved, outputs := w.Read("app"), &corev1.Secret{ObjectMeta: w.Meta("outputs")}
			require.NoError(t, w.Client.Get(t.Context(), client.ObjectKeyFromObject(outputs), outputs))
			w.Vanish("app")
			require.NoError(t, client.IgnoreNotFound(w.Client.Delete(t.Context(), outputs.DeepCopy())))

			gate := w.Cloud.Hold(localcloud.Read, "bucket")
			w.Recreate(outputs)
			w.Recreate(saved)
			switch when {
			case "at once":
				w.RestoreStatus("app", saved)
			case "in mid-run":
				w.AwaitGate(gate)
				w.RestoreStatus("app", saved)
				w.AwaitReason("app", "StackProcessing")
			case "later":
				gate.Release()
				w.AwaitReady("app")
				w.RestoreStatus("app", saved)
			}
			gate.Release()
			assert.Contains(t, string(w.AwaitReady("app").Lifecycle.Raw), w.Read("app").GetUID())
			assert.Equal(t, []string{"create bucket"}, w.Writes())

			w.Program("app", things{"bucket": "2"})
			w.AwaitValue("app", "bucket", "2")
			w.Delete("app")
			w.AwaitNoTrace("app")
			assert.Empty(t, w.Names())
			assert.Empty(t, w.Orphans())
		})
	}
}

func TestAnOldBackupDeletesNothingBeforeItsStatusComes(t *testing.T) {
	w := harness.Shared(t)
	w.Deploy("app", things{"bucket": "1", "database": "1"})
	saved := w.Read("app")
	w.Vanish("app")
	w.Program("app", things{"bucket": "1"})
	w.Recreate(saved)
	w.AwaitStatus("app", "to run or wait", func(s harness.Status) bool { return s.Ready() || s.Plan != nil })
	assert.Equal(t, []string{"bucket", "database"}, w.Names())
}

func TestARestoredOrphanRecordDestroysOnlyWhenAskedAgain(t *testing.T) {
	w := harness.Shared(t)
	w.Deploy("app", things{"bucket": "1"})
	w.Edit("app", func(s *spec) { s.Suspend = true })
	w.Delete("app")
	copied := awaitOrphaned(t, w, "app", "Suspended")
	copied.Name, copied.Annotations = copied.Name+"-restored", map[string]string{holdfastv1.DestroyAnnotation: "long ago"}
	w.Recreate(&copied)
	w.Await("the request to be turned down", func() error {
		require.NoError(t, w.Client.Get(t.Context(), client.ObjectKeyFromObject(&copied), &copied))
		return harness.Unless(strings.Contains(copied.Status.Message, "backup"), "%+v", copied.Status)
	})
	assert.Equal(t, []string{"bucket"}, w.Names())
	w.Run("holdfast", "orphans", "destroy", copied.Name, "--yes")
	assert.Empty(t, w.Names())
}

func TestARestoreRemembersWhichStackWasDeployed(t *testing.T) {
	w := harness.Shared(t)
	w.Deploy("app", things{"bucket": "1"})
	w.Edit("app", func(s *spec) { s.Stack, s.RequireApproval = "prod", holdfastv1.ApproveAlways })
	w.AwaitPlan("app")
	saved := w.Read("app")
	w.Vanish("app")
	w.Recreate(saved)
	w.RestoreStatus("app", saved)

	status := w.AwaitStatus("app", "to offer its plan again", func(s harness.Status) bool { return s.Plan != nil && s.Plan.Pending != "" })
	assert.Equal(t, "dev", status.Identity.Stack)
	w.Delete("app")
	w.AwaitReason("app", "SpecInvalid", "app/dev")
	w.Edit("app", func(s *spec) { s.Stack = "dev" })
	w.AwaitNoTrace("app")
	assert.Equal(t, []string{"create bucket", "delete bucket"}, w.Writes())
}

func testLostSecretsAndKey(t *testing.T, w *harness.World) {
	w.Declare("kept", harness.Unit{Things: things{"kept": "1"}})
	w.Declare("deleted", harness.Unit{Things: things{"deleted": "1"}})
	w.AwaitReady("kept")
	w.AwaitReady("deleted")
	w.Kill(w.Controller)
	require.NoError(t, w.Client.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(devenv.Namespace)))
	w.Delete("deleted")
	w.Revive(w.Controller)

	w.AwaitNoTrace("deleted")
	w.Await("the source to be retained again", func() error {
		kept := w.Kept("kept")
		return harness.Unless(slices.ContainsFunc(kept, func(name string) bool {
			return strings.HasPrefix(name, "retained-") && strings.Count(string(w.Get("kept").Status.Lifecycle.Raw), name) == 2
		}), "%v", kept)
	})
	w.AwaitRuns("kept", 1)
	w.DropSource("kept")
	w.Delete("kept")
	w.AwaitNoTrace("kept")
	assert.Empty(t, w.Names())
}

func testRebuiltCluster(t *testing.T, env *harness.Env) {
	empty, err := env.BackUpEtcd()
	require.NoError(t, err)
	w := env.World(t)
	aws := harness.StartMoto(t)
	aws.Bucket("state")
	names := []string{"site", tfApp, "cloudformationstack/queue"}
	applyFromGit := func() {
		w.Declare("site", harness.Unit{Things: things{"site": "1"}})
		w.Terraform("app", things{"app": "1"}.Module(), w.UseS3(aws, "state", "app.tfstate"))
		w.Declare("cloudformationstack/queue", harness.Unit{Things: things{"queue": "1"}})
		for _, name := range names {
			w.AwaitReady(name)
		}
	}
	applyFromGit()
	writes := w.Writes()

	w.Kill(w.Controller)
	w.Kill(w.Temporal)
	require.NoError(t, errors.Join(w.EmptyTemporal(), empty.Restore(t.Context())))
	require.NoError(t, w.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}}))
	w.Revive(w.Temporal)
	w.Revive(w.Controller)
	applyFromGit()
	assert.Equal(t, writes, w.Writes())

	w.Revise(tfApp, things{"app": "2"})
	w.AwaitValue(tfApp, "app", "2")
	w.Delete(names...)
	w.AwaitNoTrace(names...)
	assert.Empty(t, w.Names())
}
