package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
)

// The doctor has only a kubeconfig, and reaches the controller by a port-forward.
func (c *cluster) testDoctor(t *testing.T) {
	w := c.tenant(t)
	w.AllowRunner()
	w.publish(`resource "terraform_data" "it" {}`)
	require.NoError(t, w.Client.Create(t.Context(), w.NewTerraform("module", func(s *terraformv1.TerraformSpec) { s.SourceRef.Name = "module" })))
	w.AwaitReady("terraform/module")

	output := w.holdfast("doctor")
	for _, check := range []string{"Temporal", "Pools", "Tools", "Sandbox", "Artifacts"} {
		assert.Regexp(t, "OK +"+check+":", output)
	}
	w.Delete("terraform/module")
	w.AwaitGone("terraform/module")
}
