package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestAnInterruptedCreateWhoseAddressHoldsASecretIsSettledByItsMaskedName(t *testing.T) {
	w := harness.Shared(t)
	w.Secret("vars", map[string]string{"token": "t0ken-91bd4"})
	gate := w.Cloud.Hold(localcloud.Create, "user")
	w.Terraform("app", harness.RequireProvider+`
variable "token" {}
resource "localcloud_thing" "user" {
  for_each = toset([var.token])
  name     = "user"
  value    = "1"
}`, func(s *terraformv1.TerraformSpec) {
		s.OnInterruptedCreate = holdfastv1.HoldOnInterruptedCreates
		s.VarsFrom = []terraformv1.VarsReference{{DataReference: terraformv1.DataReference{Kind: "Secret", Name: "vars"}}}
	})
	w.AwaitGate(gate)
	w.AwaitLog("worker", w.Namespace, ": Creating")
	require.NoError(t, w.RunnerOf(tfApp).KillSession())
	gate.Release()

	const masked = `localcloud_thing.user["[secret]"]`
	w.AwaitReason(tfApp, "InterruptedCreates", masked)
	assert.Contains(t, w.Run("holdfast", "resolve", tfApp, "--import", masked+"="+w.Cloud.Things()[0].ID), "settled 1; 0 remain")
	w.AwaitReady(tfApp)
	assert.Equal(t, []string{"create user"}, w.Writes())
}
