package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/harness"
)

func onlyRecord(t *testing.T, w *harness.World, reason string) holdfastv1.OrphanRecord {
	t.Helper()
	w.Await("a record", func() error { return harness.Unless(len(w.Orphans()) > 0, "there is none") })
	records := w.Orphans()
	require.Len(t, records, 1)
	require.Equal(t, reason, records[0].Spec.Reason, records[0].Spec.Message)
	return records[0]
}

// deployAndCopy deploys the Stack app in a folder, and copies its state to another. It returns both as backends.
func deployAndCopy(t *testing.T, w *harness.World) (original, copied string) {
	t.Helper()
	first, second := filepath.Join(w.StateDir(w.Namespace), "first"), filepath.Join(w.StateDir(w.Namespace), "second")
	require.NoError(t, os.MkdirAll(first, 0o700))
	w.Deploy("app", things{"database": "rows"}, func(s *spec) { s.Backend = "file://" + first })
	require.NoError(t, os.CopyFS(second, os.DirFS(first)))
	return "file://" + first, "file://" + second
}

func TestAMovedStateIsAMove(t *testing.T) {
	w := harness.Shared(t)
	original, copied := deployAndCopy(t, w)
	w.Edit("app", func(s *spec) { s.Backend = copied })
	assert.Equal(t, copied, w.AwaitReady("app").Identity.Backend)
	w.AwaitEvent("app", "StateMoved", original, copied)
	assert.Empty(t, w.Orphans())
	assert.Equal(t, []string{"create database"}, w.Writes())
}

func TestAnObjectThatIsRenamedOntoACopyOfItsStateDestroysNothing(t *testing.T) {
	w := harness.Shared(t)
	_, copied := deployAndCopy(t, w)
	w.Stack("renamed", func(s *spec) { s.ProgramRef.Name, s.Backend, s.Preview = "app", copied, true })
	w.AwaitRuns("renamed", 1)

	w.Run("kubectl", "delete", "stack/app")
	require.Equal(t, []string{"database"}, w.Names())
	record := onlyRecord(t, w, "ManagedByAnother")
	assert.Contains(t, record.Spec.Message, "/renamed")
	said, _ := w.Try("holdfast", "orphans", "destroy", "--yes", record.Name)
	assert.Contains(t, said, "/renamed manages 1 of the 1 resources")

	t.Log("nor does its record, while a new object has yet to read its state")
	w.Run("kubectl", "delete", "stack/renamed")
	w.Stack("staged", func(s *spec) { s.ProgramRef.Name, s.Backend, s.Suspend = "app", copied, true })
	w.AwaitReason("staged", "Suspended")
	said, _ = w.Try("holdfast", "orphans", "destroy", "--yes", record.Name)
	assert.Contains(t, said, "/staged is suspended")
	assert.Equal(t, []string{"database"}, w.Names())
}

func TestARenameOntoACopyOfItsStateInOneCommitDestroysNothing(t *testing.T) {
	w := harness.Shared(t)
	_, copied := deployAndCopy(t, w)
	w.Stack("renamed", func(s *spec) { s.ProgramRef.Name, s.Backend = "app", copied })
	w.Run("kubectl", "delete", "stack/app")

	w.AwaitReady("renamed")
	require.Equal(t, []string{"create database"}, w.Writes())
	assert.Contains(t, onlyRecord(t, w, "ManagedByAnother").Spec.Message, "/renamed")
}

func TestNoRecordDestroysWhatALiveObjectManages(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"database": "rows", "cache": "keys"}.Module())
	w.AwaitReady(tfApp)
	w.EditTerraform("app", func(s *tfSpec) { s.Suspend = true })
	w.Run("kubectl", "delete", tfApp)
	record := onlyRecord(t, w, "Suspended")

	database := w.Cloud.Things()[0]
	if database.Name != "database" {
		database = w.Cloud.Things()[1]
	}
	w.Terraform("heir", things{"database": "rows"}.Module()+fmt.Sprintf("import {\n to = localcloud_thing.database\n id = %q\n}\n", database.ID))
	w.AwaitReady("terraform/heir")
	said, err := w.Try("holdfast", "orphans", "destroy", "--yes", record.Name)
	require.Error(t, err)
	assert.Contains(t, said, "/heir manages 1 of the 2 resources")
	assert.Equal(t, []string{"cache", "database"}, w.Names())
}

func TestASlipInABackendsSecretDeploysNothingUnasked(t *testing.T) {
	w := harness.Shared(t)
	serve := func(token string) map[string]string {
		server := httptest.NewServer(&stateServer{})
		t.Cleanup(server.Close)
		harness.AuditBeforeCleanup(t)
		w.Mark(token)
		return map[string]string{"address": server.URL + "/state/" + token + "?code=" + token}
	}
	w.Secret("backend", serve("first-9f8e7d6c5b"))
	w.Terraform("app", things{"a": "1"}.Module(), func(s *tfSpec) {
		s.BackendConfig = &terraformv1.BackendConfig{CustomConfiguration: `backend "http" {}`}
		s.BackendConfigsFrom = []terraformv1.BackendConfigsReference{{DataReference: terraformv1.DataReference{Kind: "Secret", Name: "backend"}}}
	})
	assert.Regexp(t, `^http://127\.0\.0\.1:\d+/sha256:[0-9a-f]{16}$`, w.AwaitReady(tfApp).Identity.Backend)

	w.Secret("backend", serve("second-1a2b3c4d5e"))
	plan := w.AwaitPlan(tfApp)
	assert.Equal(t, []string{"create a"}, w.Writes())
	assert.Empty(t, w.Orphans())

	w.Annotate(tfApp, holdfastv1.ApproveAnnotation, plan.Pending)
	w.AwaitRuns(tfApp, 2)
	w.Run("holdfast", "orphans", "destroy", "--yes", onlyRecord(t, w, "IdentityChanged").Name)
	assert.Equal(t, []string{"create a", "create a", "delete a"}, w.Writes())
}

func TestAnotherNamespacesStackIsTakenOnlyOnRequest(t *testing.T) {
	first := harness.Shared(t)
	second := first.World(t)
	backend := (&stateServer{}).asBackend(t)
	first.Terraform("app", things{"database": "rows"}.Module(), backend, func(s *tfSpec) { s.DestroyResourcesOnDeletion = false })
	first.AwaitReady(tfApp)
	second.Terraform("app", things{"queue": "jobs"}.Module(), backend, func(s *tfSpec) { s.RunnerPodTemplate = first.RunnerEnv() })
	second.AwaitReason(tfApp, "OwnedByAnother")

	first.Run("kubectl", "delete", tfApp)
	second.AwaitReason(tfApp, "OwnedByAnother", "was left in place", "holdfast.dev/take-over="+first.Namespace)
	assert.Equal(t, []string{"database"}, first.Names())

	second.Annotate(tfApp, holdfastv1.TakeOverAnnotation, first.Namespace)
	second.AwaitReady(tfApp)
	assert.Equal(t, []string{"queue"}, first.Names())
}

func TestAKeptStateOutlivesItsNamespaceAndIsGivenBack(t *testing.T) {
	for _, order := range []string{"with its object", "after its object"} {
		t.Run(order, func(t *testing.T) {
			w := harness.Shared(t)
			deploy := func() {
				w.Terraform("app", things{"database": "rows"}.Module(), func(s *tfSpec) { s.DestroyResourcesOnDeletion = false })
			}
			deploy()
			if w.AwaitReady(tfApp); order == "after its object" {
				w.Run("kubectl", "delete", tfApp)
				require.Empty(t, w.Orphans())
			}
			w.DeleteNamespace()
			w.AwaitNamespaceGone()
			record := onlyRecord(t, w, "StateKept")
			w.Await("its credentials to go", func() error { return harness.Unless(len(w.Kept(tfApp)) <= 2, "%v", w.Kept(tfApp)) })
			assert.Contains(t, w.Run("holdfast", "orphans", "state", record.Name), w.Cloud.Things()[0].ID)
			said, _ := w.Try("holdfast", "orphans", "destroy", "--yes", record.Name)
			assert.Contains(t, said, "asked for its resources to be kept")

			require.NoError(t, w.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: w.Meta(w.Namespace)}))
			deploy()
			w.Annotate(tfApp, holdfastv1.TakeOverAnnotation, w.Namespace) // It would find no state.
			w.AwaitReason(tfApp, "OwnedByAnother", "holdfast orphans restore "+record.Name)
			w.Run("holdfast", "orphans", "restore", "--yes", record.Name)
			w.AwaitReady(tfApp)
			assert.Equal(t, []string{"create database"}, w.Writes())
			assert.Empty(t, w.Orphans())
		})
	}
}

func TestAnObjectThatFoundResourcesDoesNotGoSilently(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"database": "rows"}.Module())
	w.AwaitReady(tfApp)
	w.Vanish(tfApp)
	w.Terraform("app", things{"database": "more rows"}.Module(), func(s *tfSpec) { s.ApprovePlan = "" })
	w.AwaitPlan(tfApp)

	w.Run("kubectl", "delete", tfApp)
	record := onlyRecord(t, w, "NeverApplied")
	assert.Equal(t, []string{"database"}, w.Names())
	w.Run("holdfast", "orphans", "destroy", "--yes", record.Name)
	assert.Empty(t, w.Names())
}

func TestAStateThatHasForgottenAResourceWaitsForApproval(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"a": "1"}.Module())
	w.AwaitReady(tfApp)
	older := w.SecretData(stateSecret)["tfstate"]
	w.Revise(tfApp, things{"a": "1", "b": "1"})
	w.AwaitValue(tfApp, "b", "1")
	newer := w.SecretData(stateSecret)["tfstate"]
	restore := func(state string) {
		secret := &corev1.Secret{ObjectMeta: w.Meta(stateSecret)}
		w.Put(secret, func() { secret.Data["tfstate"] = []byte(state) })
	}

	restore(older)
	w.Revise(tfApp, things{"a": "2", "b": "1"})
	w.AwaitReason(tfApp, "TerraformPlannedWithChanges", "no longer has 1 of the 2 resources")
	restore(newer)
	w.Annotate(tfApp, "reconcile.fluxcd.io/requestedAt", "now")
	w.AwaitValue(tfApp, "a", "2")
	assert.Equal(t, []string{"create a", "create b", "update a"}, w.Writes())
}
