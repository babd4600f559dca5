package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/harness"
)

func TestPlainOutputsStayPlainInTheStackThatReadsThem(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("network", `
output "vpc" { value = "vpc-0a1b2c" }
output "login" {
  value     = "made-by-the-network"
  sensitive = true
}`, func(s *terraformv1.TerraformSpec) {
		s.WriteOutputsToSecret = &holdfastv1.OutputsSecret{Name: "network"}
	})
	w.AwaitReady("terraform/network")
	w.Terraform("app", `
variable "vpc" {}
variable "login" {}
resource "terraform_data" "app" { input = [var.vpc, var.login] }`, func(s *terraformv1.TerraformSpec) {
		s.ApprovePlan, s.VarsFrom = "", []terraformv1.VarsReference{{DataReference: terraformv1.DataReference{Kind: "Secret", Name: "network"}}}
	})
	plan := w.AwaitPlan(tfApp)
	require.Regexp(t, `"vpc-0a1b2c"\s+\+ \[secret\]`, w.Run("holdfast", "plan", tfApp))
	assert.Equal(t, "create terraform_data.app\n", planText(t, w, plan))
	w.Run("holdfast", "approve", tfApp, plan.Pending)
	runs := len(w.AwaitReady(tfApp).History)

	// An earlier release's Secret lacks the mark. Gaining it starts no run, so the next is the one that is asked for.
	w.Run("kubectl", "annotate", "secret/network", "holdfast.dev/plain-keys-")
	w.Await("the mark to be back", func() error {
		return harness.Unless(w.Run("kubectl", "get", "secret/network", `-ojsonpath={.metadata.annotations.holdfast\.dev/plain-keys}`) != "", "it is not")
	})
	w.Run("holdfast", "retry", tfApp)
	history := w.AwaitStatus(tfApp, "to run again", func(s harness.Status) bool { return s.Ready() && len(s.History) > runs }).History
	assert.Len(t, history, runs+1)
}
