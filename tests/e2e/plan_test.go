package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/tests/harness"
)

func TestAPlanOnlyTerraformShowsItsPlanAndItsFailedCheck(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", `
locals { size = "enormous" }
resource "terraform_data" "app" { input = { size = local.size, policy = jsonencode({ allow = ["get"] }), login = sensitive("pw-7f3a9") } }
check "size" {
  assert {
    condition     = local.size == "small"
    error_message = "${local.size} costs too much."
  }
}`, func(s *tfSpec) { s.PlanOnly = true })
	w.Run("holdfast", "watch", tfApp, "--timeout=3m")

	shown := w.Run("holdfast", "plan", tfApp)
	t.Log(shown)
	assert.Contains(t, shown, "+ create terraform_data.app\n")
	assert.Contains(t, shown, "+ login  = [secret]\n")
	assert.Regexp(t, `Failed check: check.size: .*\n +at main.tf:\d+\n +\| enormous costs too much.`, shown)
	assert.NotContains(t, shown, "holdfast approve")
	why, _ := w.Try("holdfast", "why", tfApp)
	assert.Contains(t, why, "which has 1 warning or failed check:\n  holdfast plan")

	var asJSON struct{ Document plandoc.Document }
	require.NoError(t, json.Unmarshal([]byte(w.Run("holdfast", "plan", tfApp, "-ojson")), &asJSON))
	assert.Equal(t, "enormous", asJSON.Document.Changes[0].After.Fields["input"].Fields["size"].Text)

	outline := planText(t, w, *w.GetTerraform("app").Status.Plan)
	assert.Regexp(t, `^create terraform_data.app\nFailed check: check.size: .*\n$`, outline)
	assert.NotContains(t, outline, "enormous")
}
