package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
)

func TestAWorkerWithBothCLIs(t *testing.T) {
	t.Parallel()
	tools, err := toolchain.Ensure(t.Context(), os.Stderr, toolchain.Terraform, toolchain.Tofu)
	require.NoError(t, err)
	env := harness.Start(t, devenv.Options{
		WorkerEnv:      []string{"PATH=" + harness.BinDir() + ":" + filepath.Dir(tools.Path(toolchain.Terraform)) + ":" + filepath.Dir(tools.Path(toolchain.Tofu))},
		ControllerArgs: []string{"--pool=terraform=*"},
	})
	use := func(cli string) func(*tfSpec) { return func(s *tfSpec) { s.CLI = cli } }

	t.Run("a state is converted only if the spec says so", func(t *testing.T) {
		w := env.World(t)
		w.Terraform("app", things{"a": "1"}.Module(), use("Terraform"), func(s *tfSpec) { s.DestroyResourcesOnDeletion = false })
		w.AwaitReady(tfApp)
		assert.Regexp(t, `^Terraform 1\.`, w.GetTerraform("app").Status.CLI)
		written := w.State(stateSecret)

		w.Run("kubectl", "delete", tfApp)
		w.Terraform("app", things{"a": "2"}.Module())
		w.AwaitReason(tfApp, "SpecInvalid", "Set spec.cli to OpenTofu to convert")
		assert.Equal(t, written, w.State(stateSecret))

		w.EditTerraform("app", use("OpenTofu"))
		w.AwaitValue(tfApp, "a", "2")
		assert.Regexp(t, `^OpenTofu 1\.`, w.GetTerraform("app").Status.CLI)
	})

	t.Run("a pool chooses the CLI", func(t *testing.T) {
		w := env.World(t)
		_, err := w.AddWorker(t.Context(), "--pool=terraform", "--terraform-cli=Terraform")
		require.NoError(t, err)
		w.Terraform("app", things{"a": "1"}.Module(), func(s *tfSpec) { s.WorkerPool = "terraform" })
		w.AwaitReady(tfApp)
		assert.Regexp(t, `^Terraform 1\.`, w.GetTerraform("app").Status.CLI)
	})

	t.Run("a state in several Secrets is copied, destroyed and given back whole", func(t *testing.T) {
		w := env.World(t)
		noise := make([]byte, 1200<<10)
		_, _ = rand.Read(noise)
		module := map[string]string{
			"noise":   base64.StdEncoding.EncodeToString(noise),
			"main.tf": things{"a": "1"}.Module() + `resource "terraform_data" "large" { triggers_replace = sensitive(file("noise")) }`,
		}
		deploy := func(destroy bool) {
			w.Source("app", module)
			w.Terraform("app", "", use("Terraform"), func(s *tfSpec) { s.DestroyResourcesOnDeletion = destroy })
			w.AwaitReady(tfApp)
			require.NotEmpty(t, w.SecretData(stateSecret+"-part-1"))
			w.DeleteNamespace()
			w.AwaitNamespaceGone()
		}
		deploy(false)
		record := onlyRecord(t, w, "StateKept")
		w.Run("kubectl", "create", "namespace", w.Namespace)
		w.Run("holdfast", "orphans", "restore", "--yes", record.Name)
		deploy(true)
		assert.Equal(t, []string{"create a", "delete a"}, w.Writes())
		assert.Empty(t, w.Orphans())
	})
}
