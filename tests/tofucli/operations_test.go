package tofucli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
)

// odd is a key with all that a shell, a flag or HCL could misread, as the CLI writes it.
const odd = `["-a.b \"c\" 'd' \\ $${e}"]`

const siteModule = `
resource "terraform_data" "disk" { count = 2 }
resource "terraform_data" "mount" { input = terraform_data.disk[0].id }
output "disk" { value = terraform_data.disk[0].id }`

func TestReplaceAndTargetsWorkBesideAResourceThatFails(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		const site = "module.site" + odd
		s.files["site/main.tf"] = siteModule
		s.files["main.tf"] = `
module "site" {
  source   = "./site"
  for_each = toset(concat(["eu"], ` + odd + `))
}
locals { disk = ` + site + `.disk }
resource "terraform_data" "alarm" { input = local.disk }
resource "terraform_data" "other" { input = "before" }
resource "terraform_data" "migrate" {
  provisioner "local-exec" { command = "echo ROOT-$((1+1)); seq -f 'step %g of 600, with some more words' 600; echo LAST-$((1+1)); false" }
}
output "disk" { value = local.disk }`
		first := s.start()
		applied, err := first.Apply(t.Context())
		require.Error(t, err)
		assert.Regexp(t, `(?s)provisioner error.*ROOT-2\nstep 1 of.*see the run's log.*step 600 of 600, with some more words\nLAST-2`, err.Error())
		assert.Less(t, len(err.Error()), 4096, "the runner cuts a longer message")
		for i := range 600 {
			require.Contains(t, first.seen.log.String(), fmt.Sprintf("step %d of 600", i+1))
		}
		assert.Regexp(t, `Error: .*exit status 1`, first.seen.log.String())
		assert.Contains(t, first.seen.steps, engine.Step{Resource: "terraform_data.migrate", Action: "create", Done: true, Failed: true})
		assert.Regexp(t, `^1\.\d+\.\d+$`, first.seen.versions[string(s.options.CLI)])
		assert.Contains(t, applied.Managed.Addresses, site+".terraform_data.disk[1]")

		// None of these is the operation's to apply.
		s.edit("main.tf", "before", "after")
		s.edit("site/main.tf", "input = terraform_data.disk[0].id", `input = "at ${terraform_data.disk[0].id}"`)
		s.files["new.tf"] = `resource "terraform_data" "fresh" {}`
		s.options.Targets = []string{"terraform_data.other"}

		var consulted atomic.Int32
		policy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
			if plan, _ := io.ReadAll(request.Body); bytes.Contains(plan, []byte("replace_by_request")) {
				consulted.Add(1)
			}
			fmt.Fprint(out, "{}")
		}))
		defer policy.Close()
		s.options.Webhooks = []tofuopts.Webhook{{URL: policy.URL, WithPlan: true, Test: "true"}}

		s.refuses(ask(contract.ActionReplace, "terraform_data.alarn"), "nearest address is terraform_data.alarm.")
		replace := s.planned(ask(contract.ActionReplace, site+".terraform_data.disk[0]"),
			"replace "+site+".terraform_data.disk[0]", "update "+site+".terraform_data.mount", "update terraform_data.alarm", "update output.disk")
		assert.Contains(t, string(replace.planned.StateBackup), `"alarm"`)
		assert.NotEqual(t, applied.Outputs["disk"], replace.carryOut().Outputs["disk"])
		assert.EqualValues(t, 2, consulted.Load(), "for the plan, and before its apply")
		_, err = replace.prepare()
		require.ErrorContains(t, err, "is now another resource", "a second attempt replaces nothing")

		s.refuses(ask(contract.ActionTargets, "terraform_data.other", "terraform_data.frsh"), " terraform_data.fresh")
		s.planned(ask(contract.ActionTargets, "terraform_data.fresh", site), "create terraform_data.fresh").carryOut()

		s.options.Targets = nil
		own, err := s.start().Plan(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "update module.site[\"eu\"].terraform_data.mount\nreplace terraform_data.migrate\nupdate terraform_data.other\n",
			own.Document.Outline(), "the stack's own plan")
	})
}

func TestImportAndRefreshChangeOnlyTheState(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		const password = `-hunter2 "${x}" 'y'`
		state, file := s.useLocalState(), filepath.Join(t.TempDir(), "file")
		s.offer(toolchain.ProviderRandom, toolchain.ProviderLocal)
		s.files["main.tf"] = `
resource "random_password" "db" {
  for_each = toset(["main"])
  length   = 30
}
resource "random_integer" "port" {
  min = 1
  max = 9
}`
		s.refuses(importAs(`random_password.db["mian"]`, password), `nearest address is random_password.db["main"].`)
		s.refuses(importAs("random_integer.port", "-version"), "would take its id for a flag")
		wrong, err := s.tryToPlan(importAs("random_integer.port", password))
		require.ErrorContains(t, err, "Cannot import random_integer.port: ")
		assert.NotContains(t, err.Error()+wrong.last.seen.log.String(), "hunter2")

		take := s.planned(importAs(`random_password.db["main"]`, password),
			`import random_password.db["main"]`, `Warning: random_password.db["main"]: The stack's next apply would replace it`)
		assert.NoFileExists(t, state)
		assert.Empty(t, take.planned.StateBackup)
		assert.NotContains(t, take.planned.Document.Text()+take.last.seen.log.String(), "hunter2")
		assert.Equal(t, "3.9.0", take.last.seen.versions["registry."+map[tofuopts.CLI]string{
			tofuopts.OpenTofu: "opentofu.org", tofuopts.Terraform: "terraform.io",
		}[s.options.CLI]+"/hashicorp/random"])

		interrupted := contract.InterruptedCreate{Resource: "aws_vpc.main", Type: "aws_vpc", Progress: contract.CreateStarted}
		imported := take.carryOut(func(job *engine.Job) { job.Journal = []contract.JournalEntry{{InterruptedCreate: interrupted}} })
		assert.Equal(t, []string{`random_password.db["main"]`}, imported.Managed.Addresses)
		assert.Equal(t, []contract.InterruptedCreate{interrupted}, imported.State.Interrupted)
		assert.Contains(t, content(t, state), `-hunter2 \"${x}\" 'y'`, "the password is as it was, though the module wants a longer one")
		assert.NotContains(t, take.last.seen.log.String(), "hunter2")
		take.repeat()
		take.asked.ImportID = "another"
		_, err = take.prepare()
		assertRefused(t, err, "the state already has it")

		s.files["main.tf"] = fmt.Sprintf(`
resource "local_file" "motd" {
  filename = %q
  content  = "hello"
}`, file)
		_, err = s.start().Apply(t.Context())
		require.NoError(t, err)
		require.NoError(t, os.Remove(file))
		before := content(t, state)
		s.options.Destroy = true
		refresh := s.planned(ask(contract.ActionRefresh), "forget local_file.motd (gone from the cloud)")
		assert.Equal(t, before, content(t, state))
		assert.Contains(t, string(refresh.planned.StateBackup), "hello")
		assert.False(t, refresh.carryOut().State.Populated)
		assert.NoFileExists(t, file)
		refresh.repeat(func(job *engine.Job) { job.ResourcesExpected = true })
	})
}

func TestForgetAndMoveNeedOnlyTheBackend(t *testing.T) {
	t.Parallel()
	aws := harness.StartMoto(t)
	aws.Bucket("edits")
	for _, cli := range clis {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			s := newStack(t, cli)
			s.options.Workspace, s.options.CustomBackend = "blue", aws.S3Backend("edits", string(cli))
			for _, variable := range aws.Environ() {
				name, value, _ := strings.Cut(variable, "=")
				s.env[name] = value
			}
			forgetAndMove(t, s, aws, "edits/env:/blue/"+string(cli))
		})
	}
}

const encryption = `
variable "passphrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state {
      method   = method.aes_gcm.m
      enforced = true
    }
  }
}`

func forgetAndMove(t *testing.T, s *stack, aws *harness.Moto, object string) {
	s.files["site/main.tf"] = siteModule
	s.files["main.tf"] = `
module "site" {
  source   = "./site"
  for_each = toset(concat(["eu"], ` + odd + `))
}
output "kept" { value = "as it was" }`
	if s.options.CLI == tofuopts.OpenTofu {
		s.files["main.tf"] += encryption
		s.files["terraform.tfvars"] = `passphrase = "correct horse battery staple"`
	}
	_, err := s.start().Apply(t.Context())
	require.NoError(t, err)
	s.files["main.tf"] += "\nresource \"terraform_data\" \"broken\" { input = }\n"
	delete(s.files, "site/main.tf")

	var outline []string
	for _, key := range []string{odd, `["eu"]`} {
		for _, name := range []string{"disk[0]", "disk[1]", "mount"} {
			outline = append(outline, fmt.Sprintf("move module.web%[1]s (moved from module.site%[1]s)", key+".terraform_data."+name))
		}
	}
	stored := aws.S3(http.MethodGet, object, "")
	rename := s.planned(move("module.site", "module.web"), outline...)
	assert.Equal(t, stored, aws.S3(http.MethodGet, object, ""))
	assert.Equal(t, s.options.CLI == tofuopts.Terraform, bytes.Contains(rename.planned.StateBackup, []byte("as it was")), "it is in clear")
	assert.JSONEq(t, `"as it was"`, string(rename.carryOut().Outputs["kept"].Value))
	assert.Equal(t, s.options.CLI == tofuopts.Terraform, strings.Contains(aws.S3(http.MethodGet, object, ""), "module.web"), "it is in the clear")
	rename.repeat()
	s.refuses(rename.asked, "The stack has no resource module.site.")

	forget := s.planned(ask(contract.ActionForget, `module.web["eu"]`, "module.web"+odd+".terraform_data.disk"),
		"forget module.web"+odd+".terraform_data.disk[0] (stays in the cloud)",
		"forget module.web"+odd+".terraform_data.disk[1] (stays in the cloud)",
		`forget module.web["eu"].terraform_data.disk[0] (stays in the cloud)`,
		`forget module.web["eu"].terraform_data.disk[1] (stays in the cloud)`,
		`forget module.web["eu"].terraform_data.mount (stays in the cloud)`)
	assert.NotEqual(t, rename.planned.Config, forget.planned.Config)

	aws.S3(http.MethodPut, object+".tflock", `{"ID": "anns", "Who": "ann@laptop", "Created": "2020-01-02T03:04:05Z"}`)
	_, err = forget.last.Apply(t.Context())
	requireLocked(t, err, "anns", "locked by ann@laptop")
	left := forget.carryOut(func(job *engine.Job) { job.MayBreak = breakByID("anns") })
	assert.Equal(t, []string{"module.web" + odd + ".terraform_data.mount"}, left.Managed.Addresses)
	assert.Contains(t, forget.last.seen.steps, engine.Step{Resource: `module.web["eu"].terraform_data.mount`, Action: "forget", Done: true})
	assert.NoError(t, filepath.WalkDir(filepath.Dir(forget.last.job.Dir), func(path string, _ os.DirEntry, err error) error {
		assert.NotContains(t, filepath.Base(path), "backup")
		return err
	}))

	s.putBack(rename.planned.StateBackup)
	assert.Equal(t, s.options.CLI == tofuopts.Terraform, strings.Contains(aws.S3(http.MethodGet, object, ""), "as it was"), "it is in clear")
	s.planned(rename.asked, outline...)
}

// putBack takes the steps of docs/operations.md.
func (s *stack) putBack(backup []byte) {
	folder := s.t.TempDir()
	write := func(name, text string) {
		require.NoError(s.t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	run := func(workspace string, args ...string) string {
		cmd := exec.Command(map[tofuopts.CLI]string{tofuopts.OpenTofu: "tofu", tofuopts.Terraform: "terraform"}[s.options.CLI], args...)
		cmd.Dir, cmd.Env = folder, engine.Environ(s.env, map[string]string{"TF_WORKSPACE": workspace, "CHECKPOINT_DISABLE": "1"})
		printed, err := engine.Output(s.t.Context(), cmd)
		require.NoError(s.t, err)
		return string(printed)
	}
	state := string(backup)
	if s.options.CLI == tofuopts.OpenTofu {
		write("encryption.tf", encryption)
		write("terraform.tfvars", s.files["terraform.tfvars"])
		write("terraform.tfstate", state)
		state = run(tofuopts.DefaultWorkspace, "state", "pull")
		require.NoError(s.t, os.Remove(filepath.Join(folder, "terraform.tfstate")))
	}
	write("state.json", state)
	write("backend.tf", "terraform {\n"+s.options.CustomBackend+"\n}")
	run(s.options.Workspace, "init")
	run(s.options.Workspace, "state", "push", "-force", "state.json")
}

func TestAResourceWhoseProviderCannotBeHadIsForgotten(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		s.offer(toolchain.ProviderRandom)
		s.files["main.tf"] = `resource "random_pet" "a" {}`
		first := s.start()
		_, err := first.Apply(t.Context())
		require.NoError(t, err)
		s.files[".terraform.lock.hcl"] = content(t, filepath.Join(first.job.Dir, ".terraform.lock.hcl"))

		s.offer()
		s.cache = t.TempDir()
		forget := s.planned(ask(contract.ActionForget, "random_pet.a"), "forget random_pet.a (stays in the cloud)")
		assert.False(t, forget.carryOut().State.Populated)
	})
}
