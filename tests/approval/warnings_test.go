package approval

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
