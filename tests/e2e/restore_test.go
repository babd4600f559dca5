package e2e

import (
	"fmt"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// The stores go back one at a time, under a controller and a worker that keep running.
func TestOlderStores(t *testing.T) {
	t.Parallel()
	env := harness.Start(t, devenv.Options{})
	t.Run("Temporal", func(t *testing.T) { testOlderTemporal(t, env.World(t)) })
	t.Run("etcd", func(t *testing.T) { testOlderEtcd(t, env.World(t)) })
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
			answer := w.Query(name)
			return harness.Unless(answer["desiredRevision"] == revision && answer["succeededRevision"] == revision && answer["phase"] == "Ready", "%v", answer)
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
	w.Revise(tfApp, grown[tfApp])
	assert.Equal(t, 1, w.AwaitPlan(tfApp).Summary.Create)
	w.Delete(tfApp)
	w.AwaitGone(tfApp)
	require.Len(t, w.Orphans(), 1)
	assert.Contains(t, w.Orphans()[0].Spec.Message, "older copy")

	w.Delete("edited", "grown", "revived")
	w.AwaitNoTrace("edited", "grown", "revived")
	assert.Equal(t, []string{"table"}, w.Names())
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
