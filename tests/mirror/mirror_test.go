package mirror_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/mirror"
)

func TestBothCLIsFindJustTheChosenProviders(t *testing.T) {
	for _, cli := range []string{toolchain.Tofu, toolchain.Terraform} {
		t.Run(cli, func(t *testing.T) {
			tools, err := toolchain.Ensure(t.Context(), os.Stderr, cli)
			require.NoError(t, err)
			initWith := func(m mirror.Mirror) (string, error) {
				cmd := exec.CommandContext(t.Context(), tools.Path(cli), "init", "-no-color")
				cmd.Dir = t.TempDir()
				cmd.Env = []string{"HOME=" + t.TempDir(), "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + m.File(t)}
				require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, "main.tf"), []byte(`resource "null_resource" "a" {}`), 0o600))
				printed, err := cmd.CombinedOutput()
				return string(printed), err
			}

			printed, err := initWith(mirror.Of(t, toolchain.ProviderNullOlder))
			require.NoError(t, err, printed)
			assert.Contains(t, printed, "Installed hashicorp/null v3.2.4")

			printed, err = initWith(mirror.Of(t, toolchain.ProviderNullOlder, toolchain.ProviderNull))
			require.NoError(t, err, printed)
			assert.Contains(t, printed, "Installed hashicorp/null v3.3.0")

			printed, err = initWith(mirror.Of(t, toolchain.ProviderTime))
			require.Error(t, err, printed)
			assert.Regexp(t, `not\s+found\s+in\s+any\s+of\s+the\s+search\s+locations`, printed)
		})
	}
}
