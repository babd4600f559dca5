package activities

import (
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
)

func TestATokenRefreshThatIsNotPositiveIsRefused(t *testing.T) {
	var o Options
	o.WorkDir = t.TempDir()
	_, err := New(t.Context(), nil, nil, o, logr.Discard())
	assert.ErrorContains(t, err, "--token-refresh")
}

func TestAnUnknownTerraformCLIIsRefused(t *testing.T) {
	var o Options
	o.WorkDir, o.Policy.TokenRefresh, o.Runner.TerraformCLI = t.TempDir(), 1, "tofu"
	_, err := New(t.Context(), nil, nil, o, logr.Discard())
	assert.EqualError(t, err, `--terraform-cli is "tofu", and must be OpenTofu or Terraform`)
}
