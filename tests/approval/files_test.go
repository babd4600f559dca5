package approval

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/mirror"
)

func TestAPlanThatReplacesAnotherKeepsWhatPlanningWrote(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.offer(toolchain.ProviderExternal)
	s.files["build.sh"] = `[ -f package ] || date +%s%N > package; echo "{\"build\": \"$(cat package)\"}"`
	module := useLocalCloud + thing("function", "data.external.build.result.build") + `
data "external" "build" { program = ["sh", "build.sh"] }
resource "terraform_data" "upload" {
  provisioner "local-exec" { command = "echo uploaded $(cat package)" }
}
`
	s.files["main.tf"] = module + thing("size", `"small"`)
	first := s.plan()
	s.files["main.tf"] = module + thing("size", `"large"`)
	reviewed := s.replan(first)
	applied := s.succeeded(s.approve(reviewed))
	assert.Regexp(t, "uploaded "+reviewed.planned(t, "localcloud_thing.function", "value"), applied.log)
}

func TestTheSpecMayAskForAnotherProviderWhileAPlanWaits(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.offer(toolchain.ProviderNullOlder, toolchain.ProviderNull)
	s.files["main.tf"] = `resource "null_resource" "a" {}`
	backend := s.options.CustomBackend
	pin := func(version string) {
		s.options.CustomBackend = backend + "\nrequired_providers {\n null = { source = \"hashicorp/null\", version = \"" + version + "\" }\n}"
	}
	pin("3.2.4")
	waiting := s.plan()
	pin("3.3.0")
	s.replan(waiting)
}

func TestAFileThatPlanningWroteKeepsItsMode(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.offer(toolchain.ProviderExternal)
	s.files["main.tf"] = `data "external" "key" { program = ["sh", "-c", "umask 077; echo key > id; echo {}"] }
resource "terraform_data" "login" {
  provisioner "local-exec" { command = "stat -c mode-%a id" }
}`
	assert.Regexp(t, "mode-600", s.succeeded(s.approve(s.plan())).log)
}

func TestANewerCommitMayAskForAnotherProvider(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.offer(toolchain.ProviderNullOlder, toolchain.ProviderNull)
	pin := func(version string) {
		s.files["child/main.tf"] = "terraform {\n required_providers {\n null = { version = \"" + version + "\" }\n}\n}\nresource \"null_resource\" \"a\" {}"
	}
	s.files["main.tf"] = `module "child" { source = "./child" }`
	pin("3.2.4")
	waiting := s.plan()
	pin("3.3.0")
	assert.Contains(t, s.replan(waiting).Message, "is 3.3.0, and was 3.2.4")
}

func TestACommitElsewhereKeepsAPlanWhoseValueMovesSlowly(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.offer(toolchain.ProviderExternal)
	s.dir = "module"
	s.files["module/main.tf"] = useLocalCloud + lookUp("today", "TODAY") + thing("a", "data.external.today.result.value")
	s.runnerEnv = append(s.runnerEnv, "TODAY=monday")
	reviewed := s.plan()
	s.runnerEnv[len(s.runnerEnv)-1] = "TODAY=friday"
	s.files["terraform.yaml"] = "approvePlan: " + reviewed.Planned.ID
	assert.Equal(t, reviewed.Planned.ID, s.replan(reviewed).Planned.ID)
	s.files["module/notes"] = "A file that the module may read."
	assert.NotEqual(t, reviewed.Planned.ID, s.replan(reviewed).Planned.ID)
}

func TestAnotherBuildOfTheReviewedProviderIsRefused(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		s.files["main.tf"] = stamped
		reviewed := s.plan()
		rebuilt := t.TempDir()
		require.NoError(t, os.CopyFS(rebuilt, os.DirFS(localMirror)))
		packages, err := filepath.Glob(filepath.Join(rebuilt, "*/*/*/*/*"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(packages[0], "extra"), nil, 0o600))
		s.providers = mirror.Mirror{rebuilt}
		assert.Contains(t, s.approve(reviewed).Message, "checksums")
		assert.Empty(t, s.values())
	})
}
