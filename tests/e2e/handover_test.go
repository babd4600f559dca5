package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestInterruptedCreatesFollowTheirStack(t *testing.T) {
	w := harness.Shared(t)
	hold := func(s *tfSpec) {
		s.SourceRef.Name, s.OnInterruptedCreate, s.BackendConfig = "app", holdfastv1.HoldOnInterruptedCreates, &terraformv1.BackendConfig{SecretSuffix: "fixed"}
	}
	gate := w.Cloud.Hold(localcloud.Create, "a")
	w.Terraform("app", things{"a": "1"}.Module(), hold)
	w.AwaitGate(gate)
	w.AwaitLog("worker", w.Namespace, "localcloud_thing.a: Creating")
	require.NoError(t, w.RunnerOf(tfApp).KillSession())
	gate.Release()
	w.AwaitReason(tfApp, "InterruptedCreates")

	t.Log("through a rename")
	w.Terraform("renamed", "", hold, func(s *tfSpec) { s.DestroyResourcesOnDeletion = false })
	w.Delete(tfApp)
	w.AwaitGone(tfApp)
	settledOrHeld := func(s harness.Status) bool { return s.Ready() || len(s.InterruptedCreates) > 0 }
	require.NotEmpty(t, w.AwaitStatus("terraform/renamed", "to run or hold", settledOrHeld).InterruptedCreates)
	w.AwaitReason("terraform/renamed", "InterruptedCreates", "localcloud_thing.a")

	t.Log("and to an object that is made after the last has gone")
	w.Delete("terraform/renamed")
	w.AwaitGone("terraform/renamed")
	w.Terraform("app", "", hold)
	require.NotEmpty(t, w.AwaitStatus(tfApp, "to run or hold", settledOrHeld).InterruptedCreates)
	imports := map[string]string{"localcloud_thing.a": w.Cloud.Things()[0].ID}
	w.Annotate(tfApp, holdfastv1.ResolveAnnotation, string(harness.JSON(holdfastv1.ResolveRequest{Import: imports}).Raw))
	assert.Empty(t, w.AwaitReady(tfApp).InterruptedCreates)
	assert.Equal(t, []string{"a"}, w.Names())

	w.Delete(tfApp)
	w.AwaitGone(tfApp)
	assert.Empty(t, w.Names())
	require.Len(t, w.Orphans(), 1, "only the object that went with no successor left a record")
	assert.Equal(t, "renamed", w.Orphans()[0].Spec.Object.Name)
}

func TestABrokenNeighbourHoldsUpNoDestroy(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"a": "1"}.Module(), func(s *tfSpec) { s.FinalizeTimeout = "1s" })
	w.AwaitReady(tfApp)
	w.Terraform("deep", "locals { a = "+strings.Repeat("(", 300_000))
	w.AwaitStatus("terraform/deep", "to be looked into", func(harness.Status) bool { return true })
	w.Delete(tfApp)
	w.AwaitGone(tfApp)
	assert.Empty(t, w.Orphans())
	assert.Empty(t, w.Names())
}

func TestAnObjectThatMayNeverHaveDeployedDestroysNothing(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"a": "1"}.Module(), func(s *tfSpec) { s.DestroyResourcesOnDeletion = false })
	w.AwaitReady(tfApp)
	w.Delete(tfApp)
	w.AwaitGone(tfApp)

	// Its runner dies while it is still planning, and so cannot say that it has changed nothing.
	gate := w.Cloud.Hold(localcloud.Read, "a")
	w.Terraform("app", "")
	runner := w.RunnerAt(gate, tfApp)
	w.Delete(tfApp)
	w.AwaitReason(tfApp, "Progressing", "The deletion goes on")
	require.NoError(t, runner.KillSession())
	gate.Release()
	w.AwaitGone(tfApp)
	assert.Equal(t, []string{"create a"}, w.Writes())
	require.Len(t, w.Orphans(), 1)
	assert.Equal(t, "MayNeverHaveDeployed", w.Orphans()[0].Spec.Reason)
}
