package modules

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

func terraformBlock(content string) string { return "terraform {\n" + content + "\n}\n" }

// The identity must name the state that the CLI then writes.
func TestCustomConfigurationIsMergedAsTheCLIMergesIt(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	in := func(state string) string { return localBackend(filepath.Join(folder, state)) }
	const cloud = "cloud {\n  hostname = \"tfe.invalid\"\n  organization = \"org\"\n  workspaces { name = \"app\" }\n}"
	for want, test := range map[string]struct {
		source files
		custom string
	}{
		"comment":   {files{"state.tf": terraformBlock(in("comment"))}, "# The module has a backend."},
		"setting":   {files{"a_override.tf": terraformBlock(in("setting")), "state.tf": terraformBlock(cloud)}, `required_version = ">= 1.0"`},
		"spec":      {files{"state.tf": terraformBlock(cloud), "state_override.tf": terraformBlock(in("other"))}, in("spec")},
		"lookalike": {files{"a_override.tf": terraformBlock(in("lookalike")), "b_override.old.tf": terraformBlock(in("other"))}, "#"},
	} {
		t.Run(want, func(t *testing.T) {
			o := newObject(t, test.source)
			o.source["main.tf"], o.options.CustomBackend = `output "it" { value = 1 }`, test.custom
			require.Equal(t, want, o.inspect().Identity.Project)
			o.apply()
			assert.FileExists(t, filepath.Join(folder, want))
		})
	}

	o := newObject(t, files{"main.tf": terraformBlock(in("other"))})
	o.options.CustomBackend = cloud
	assert.Equal(t, "cloud://tfe.invalid/org/app", o.inspect().Identity.Backend)
}

const encryption = `encryption {
  key_provider "pbkdf2" "key" {
    passphrase = "a-passphrase-for-the-state"
    iterations = 200000
  }
  method "aes_gcm" "it" { keys = key_provider.pbkdf2.key }
  state { method = method.aes_gcm.it }
}
`

func TestACopyOfTheStateKeepsTheRestOfCustomConfiguration(t *testing.T) {
	t.Parallel()
	o := newObject(t, files{"main.tf": `resource "terraform_data" "it" {}`})
	o.options.CustomBackend += encryption
	o.apply()

	o.options.CustomBackend = localBackend(filepath.Join(t.TempDir(), "gone")) + encryption
	o.edit = func(job *engine.Job) { job.StateCopy, job.StateExpected = o.stateFile, true }
	outcome, err := o.engine().Destroy(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, outcome.Changes.Delete)
}

func TestASuffixThatTerraformRefusesNamesItsField(t *testing.T) {
	t.Parallel()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{
		"apiVersion": "v1", "kind": "Config", "current-context": "it",
		"clusters": [{"name": "it", "cluster": {"server": %q}}], "contexts": [{"name": "it", "context": {"cluster": "it"}}]
	}`, refuser(t)), 0o600))
	o := newObject(t, files{"main.tf": ""})
	o.options.CLI, o.options.CustomBackend = tofuopts.Terraform, ""
	o.options.Kubernetes = &tofuopts.Kubernetes{Suffix: "vpc-us-east-1", ConfigPath: kubeconfig}
	assertInvalid(t, o.failure(), "spec.backendConfig.secretSuffix")
}

func assertInvalid(t *testing.T, err error, phrase string) {
	t.Helper()
	var problem *contract.Problem
	require.ErrorAs(t, err, &problem)
	assert.Equal(t, contract.ReasonSpecInvalid, problem.Reason)
	assert.Contains(t, problem.Message, phrase)
}
