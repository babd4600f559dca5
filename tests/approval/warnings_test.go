package approval

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

func TestThePlanNamesWarningsAndFailedChecks(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		s.files["main.tf"] = `variable "size" {}
variable "password" {}
resource "terraform_data" "a" {}
check "room" {
  assert {
    condition     = var.size > 10
    error_message = "The disk of ${var.password} is too small."
  }
}`
		s.variables, s.env["TF_VAR_password"] = map[string]string{"size": "1", "colour": "red"}, "pw-5f2c81"
		s.options.PlanJSON = true
		reviewed := s.plan()
		warnings := reviewed.Plan.Document.Warnings
		require.Len(t, warnings, 2)
		assert.Equal(t, 2, reviewed.Planned.Warnings)
		assert.Contains(t, warnings[0].Detail, `"colour"`)
		assert.Equal(t, plandoc.Warning{
			Summary: "Check failed", Address: "check.room", Detail: "The disk of [secret] is too small.", Location: "main.tf:6", FailedCheck: true,
		}, warnings[1])
		assert.Contains(t, reviewed.log, `"colour"`)
		shown, err := json.Marshal(reviewed.Plan)
		require.NoError(t, err)
		assert.NotContains(t, string(shown)+reviewed.log, "pw-5f2c81")
	})
}

func TestACheckThatBeginsToFailIsShownWithTheReviewedChanges(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = stamped
	reviewed := s.plan()
	s.files["checks.tf"] = "check \"late\" {\n assert {\n condition = localcloud_thing.stamp.name == \"\"\n error_message = \"No.\"\n}\n}"
	newer := s.replan(reviewed)
	require.Equal(t, reviewed.Planned.ID, newer.Planned.ID)
	assert.Equal(t, reviewed.Plan.Document.Changes, newer.Plan.Document.Changes)
	assert.Len(t, newer.Plan.Document.Warnings, 1)
}
