package modules

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

func TestAMappedFileOfVariablesIsRead(t *testing.T) {
	t.Parallel()
	const module = "variable \"tier\" {}\noutput \"tier\" { value = var.tier }"
	for name, test := range map[string]struct {
		source, links files
		listed        string
	}{
		"not in the source":  {files{"shop/main.tf": module}, nil, "shop/private.tfvars"},
		"over a stand-in":    {files{"shop/main.tf": module, "shop/private.tfvars": `tier = "changeme"`}, nil, "shop/private.tfvars"},
		"in a linked folder": {files{"shop/main.tf": module}, files{"current": "shop"}, "current/private.tfvars"},
		"behind a link":      {files{"shop/main.tf": module}, files{"prod.tfvars": "shop/private.tfvars"}, "prod.tfvars"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newObject(t, test.source)
			o.links, o.inputs.Dir, o.options.VarFiles = test.links, "shop", []string{test.listed}
			o.fromSecret(tofuopts.ModuleFile, files{"private.tfvars": `tier = "gold"`})
			assert.Equal(t, "gold", o.apply()["tier"])
		})
	}
}

func TestAFileOfVariablesIsNeverReadFromOutsideTheSource(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.tfvars")
	require.NoError(t, os.WriteFile(outside, []byte(`tier = "gold"`), 0o600))
	for _, target := range []string{outside, "../../../../../../../../.." + outside, "linked.tfvars"} {
		o := newObject(t, files{"main.tf": ""})
		o.links, o.options.VarFiles = files{"linked.tfvars": target}, []string{"linked.tfvars"}
		_, err := o.newEngine()
		assert.ErrorContains(t, err, "spec.tfVarsFiles", target)
	}
}

func TestInspectSeesMappedFilesAndWritesNone(t *testing.T) {
	o := newObject(t, files{"app/main.tf.tpl": "# a stand-in", "modules/net/main.tf": "", "policy.json": "{}"})
	o.inputs.Dir, o.options.CustomBackend, o.options.VarFiles = "app", "", []string{"app/env/prod.tfvars"}
	o.options.Values = []byte(`{"module": "net"}`)
	o.fromSecret(tofuopts.ModuleFile, files{
		"main.tf.tpl": `module "it" { source = "../modules/{{ .Values.module }}" }
module "mapped" { source = "./mapped" }
variable "state" {}
variable "pin" { sensitive = true }
terraform {
  backend "http" { address = "https://states.test/${var.state}" }
}`,
		"mapped/main.tf":  `output "policy" { value = file("${path.module}/../../policy.json") }`,
		"env/prod.tfvars": "state = \"prod\"\npin = \"91bd4\"",
	})
	project := o.inspect()
	assert.Equal(t, "http://states.test/prod", project.Identity.Backend)
	assert.Subset(t, project.Needs, []string{filepath.Join(o.job.Root, "modules/net"), filepath.Join(o.job.Root, "policy.json")})
	assert.Equal(t, "[secret]", o.job.Observer.Masker().Hide("91bd4"))

	written, err := fs.Glob(os.DirFS(o.job.Dir), "*")
	require.NoError(t, err)
	assert.Equal(t, []string{".keep", "main.tf.tpl"}, written)
}

func TestOnlyOpenTofuReadsTofuFiles(t *testing.T) {
	t.Parallel()
	for cli, want := range map[tofuopts.CLI]string{tofuopts.OpenTofu: "of-tofu", tofuopts.Terraform: "of-terraform"} {
		folder := t.TempDir()
		module := func(state string) string {
			return terraformBlock(localBackend(filepath.Join(folder, state))) + `output "it" { value = 1 }`
		}
		o := newObject(t, files{"net.tfe.tf": module("of-terraform"), "net.tfe.tofu": module("of-tofu")})
		o.options.CLI, o.options.CustomBackend = cli, ""
		assert.Equal(t, want, o.inspect().Identity.Project)
		o.apply()
		assert.FileExists(t, filepath.Join(folder, want))
	}
}
