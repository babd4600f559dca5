package approval

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/toolchain"
)

func thing(name, value string) string {
	return fmt.Sprintf("resource \"localcloud_thing\" %[1]q {\n  name = %[1]q\n  value = %s\n}\n", name, value)
}

var stamped = useLocalCloud + thing("stamp", "plantimestamp()")

func TestAnAttributeThatMovesByItselfVoidsNoPlan(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		const database = "resource \"localcloud_clocked_thing\" %q {\n  name = %q\n  value = %q\n}\n"
		s.module(useLocalCloud+database+database+database, "updated", "a", "small", "replaced", "b", "small", "deleted", "c", "small")
		s.deploy()
		s.module(useLocalCloud+database+database, "updated", "a", "large", "replaced", "renamed", "small")
		reviewed := s.plan()
		assert.Equal(t, contract.Counts{Update: 1, Replace: 1, Delete: 1}, reviewed.Changes)
		assert.Equal(t, reviewed.Planned.ID, s.plan().Planned.ID)
		s.succeeded(s.approve(reviewed))
		assert.Equal(t, map[string]string{"a": "large", "renamed": "small"}, s.values())
	})
}

func TestTheReviewedPlanIsAppliedWithTheFilesThatPlanningWrote(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		s.offer(toolchain.ProviderExternal)
		s.files["build.sh"] = `n=$(date +%s%N); mkdir -p builds; echo $n > builds/package; echo $n > "$TMPDIR/package"; echo "{\"build\": \"$n\"}"`
		s.files["main.tf"] = stamped + thing("function", "data.external.build.result.build") + `
data "external" "build" { program = ["sh", "build.sh"] }
resource "terraform_data" "upload" {
  provisioner "local-exec" { command = "echo uploaded $(cat builds/package $TMPDIR/package)" }
}`
		reviewed := s.plan()
		build, stamp := reviewed.planned(t, "localcloud_thing.function", "value"), reviewed.planned(t, "localcloud_thing.stamp", "value")

		s.files["terraform.yaml"] = "approvePlan: " + reviewed.Planned.ID
		assert.Equal(t, reviewed.Planned.ID, s.replan(reviewed).Planned.ID, "the commit that approves the plan")
		applied := s.succeeded(s.approve(reviewed))
		assert.Equal(t, map[string]string{"function": build, "stamp": stamp}, s.values())
		assert.Contains(t, applied.log, "uploaded "+build+" "+build)
	})
}

func TestATimestampHidesNoRealChange(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = stamped + thing("size", `"small"`)
	reviewed := s.plan()
	s.files["main.tf"] = stamped + thing("size", `"large"`)
	newer := s.replan(reviewed)
	assert.NotEqual(t, reviewed.Planned.ID, newer.Planned.ID)
	assert.Contains(t, newer.Message, "value of localcloud_thing.size would get another value")
}

func TestTheReviewedProvidersAndModulesAreUsed(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		repository := t.TempDir()
		publish := func(version string) {
			module := fmt.Sprintf("resource \"null_resource\" \"a\" {\n  provisioner \"local-exec\" { command = \"echo module-$((0+%s))\" }\n}", version)
			require.NoError(t, os.WriteFile(filepath.Join(repository, "main.tf"), []byte(module), 0o600))
			git := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=test -c user.email=test@example.test commit -qm next")
			git.Dir = repository
			printed, err := git.CombinedOutput()
			require.NoError(t, err, "%s", printed)
		}
		publish("1")
		s.offer(toolchain.ProviderNullOlder)
		s.module(`module "shared" { source = "git::file://%s" }`, repository)
		reviewed := s.plan()

		publish("2")
		s.offer(toolchain.ProviderNull)
		assert.Equal(t, reviewed.Planned.ID, s.replan(reviewed).Planned.ID)
		requested := s.succeeded(s.run(contract.RunRequest{Operation: contract.Plan, Reselect: true}, &reviewed))
		assert.NotEqual(t, reviewed.Planned.ID, requested.Planned.ID)
		assert.Equal(t, reviewed.Planned.Fingerprint, requested.Planned.Fingerprint)
		assert.Contains(t, requested.Message, "hashicorp/null is 3.3.0, and was 3.2.4")

		lost := reviewed
		lost.SavedPlan = nil
		assert.Contains(t, s.refused(lost), "hashicorp/null is 3.3.0, and was 3.2.4")
		s.approvals--

		applied := s.succeeded(s.approve(reviewed))
		assert.Contains(t, applied.log, "v3.2.4")
		assert.NotContains(t, applied.log, "3.3.0")
		assert.Contains(t, applied.log, "module-1")
	})
}

func TestARotatedCredentialVoidsNoPlan(t *testing.T) {
	const fromVariable = "variable \"token\" {}\nlocals { token = var.token }\nprovider \"localcloud\" { token = local.token }\n"
	for name, test := range map[string]struct {
		module string
		rotate func(s *stack, token string)
	}{
		"in the environment":  {"", func(s *stack, token string) { s.env["LOCALCLOUD_TOKEN"] = token }},
		"in a variable":       {fromVariable, func(s *stack, token string) { s.variables["token"], s.variables["unused"] = token, token }},
		"in a TF_VAR":         {fromVariable, func(s *stack, token string) { s.env["TF_VAR_token"] = token }},
		"of the backend, too": {"", func(s *stack, token string) { s.env["LOCALCLOUD_TOKEN"], s.backend["workspace_dir"] = token, token }},
		"from a data source": {
			`data "external" "login" { program = ["sh", "-c", "echo \"{\\\"token\\\": \\\"$ISSUED\\\"}\""] }
provider "localcloud" { token = data.external.login.result.token }
`, func(s *stack, token string) { s.offer(toolchain.ProviderExternal); s.env["ISSUED"] = token },
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t, tofuopts.OpenTofu)
			rotate := func(token string) {
				test.rotate(s, token)
				s.cloud.RequireToken(token)
			}
			s.files["main.tf"] = stamped + test.module
			rotate("first-t0ken")
			reviewed := s.plan()
			rotate("second-t0ken")
			assert.Equal(t, reviewed.Planned.ID, s.replan(reviewed).Planned.ID)
			s.succeeded(s.approve(reviewed))
			assert.Len(t, s.values(), 1)
		})
	}
}

func TestAVariableThatSaysWhereOrWhatToDeployIsNoCredential(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = useLocalCloud + thing("a", `"1"`) + `
variable "region" {}
variable "token" {}
provider "localcloud" { token = "${var.region}${var.token}" }
resource "terraform_data" "login" {
  provisioner "local-exec" { command = "echo ${var.token}" }
}`
	s.variables = map[string]string{"region": "north", "token": "first"}
	reviewed := s.plan()
	for _, variables := range []map[string]string{{"region": "south", "token": "first"}, {"region": "north", "token": "second"}} {
		s.variables = variables
		newer := s.replan(reviewed)
		assert.NotEqual(t, reviewed.Planned.ID, newer.Planned.ID, variables)
		assert.Contains(t, newer.Message, "its config")
	}
}

func TestOnlyWhatThePlanChangesMustNotMoveInTheCloud(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		s.files["main.tf"] = useLocalCloud + thing("a", `"1"`) + thing("other", `"1"`) + thing("old", `"1"`)
		s.deploy()
		s.files["main.tf"] = useLocalCloud + thing("a", `"2"`) + thing("other", `"1"`)

		reviewed := s.plan()
		s.cloud.Tamper("a", "by hand")
		assert.Contains(t, s.refused(reviewed), "The cloud has moved: value of localcloud_thing.a has changed in the cloud.")

		reviewed = s.plan()
		s.cloud.Tamper("a", "1") // The state has this value, so the CLI reports no drift.
		s.cloud.Remove("old")
		message := s.refused(reviewed)
		assert.Contains(t, message, "value of localcloud_thing.a has changed")
		assert.Contains(t, message, "localcloud_thing.old no longer exists")

		reviewed = s.plan()
		s.cloud.Tamper("other", "by hand")
		applied := s.succeeded(s.approve(reviewed))
		assert.Equal(t, map[string]string{"a": "2", "other": "by hand"}, s.values())
		assert.Equal(t, []int{1, 0}, []int{applied.calls["plan"], applied.calls["show"]})
		assert.Equal(t, []int{1, 1}, []int{reviewed.calls["plan"], reviewed.calls["show"]})
	})
}

func TestAMovedStateVoidsThePlanUnlessANewOneDoesTheSame(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		wanted := stamped + thing("a", `"1"`)
		s.files["main.tf"] = wanted
		reviewed := s.plan()
		s.files["main.tf"] = useLocalCloud + thing("a", `"1"`)
		s.deploy()
		s.files["main.tf"] = wanted
		assert.Regexp(t, `The state has moved from serial 0 to \d\. A new plan differs: localcloud_thing.a is no longer to be created`, s.refused(reviewed))

		reviewed = s.plan()
		text, err := os.ReadFile(s.stateFile)
		require.NoError(t, err)
		var state map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(text, &state))
		state["serial"] = json.RawMessage("77")
		text, err = json.Marshal(state)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(s.stateFile, text, 0o600))
		s.succeeded(s.approve(reviewed))
		assert.Len(t, s.values(), 2)
	})
}

func TestAPlanThatIsTooLargeToKeepIsMadeAgain(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"], s.maxSaved = stamped, 100
	reviewed := s.plan()
	require.Nil(t, reviewed.SavedPlan.Archive)
	assert.Contains(t, reviewed.Events[0].Message, "the apply will plan again")
	s.succeeded(s.approve(reviewed))
	assert.Len(t, s.values(), 1)
}

func TestAnEncryptedPlanIsApplied(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.env["TF_ENCRYPTION"] = `key_provider "pbkdf2" "k" {
  passphrase = "a passphrase of some length"
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
plan { method = method.aes_gcm.m }`
	s.files["main.tf"] = useLocalCloud + thing("a", `"1"`)
	s.deploy()
	s.files["main.tf"] = useLocalCloud + thing("a", "plantimestamp()")
	reviewed := s.plan()
	s.cloud.Tamper("a", "by hand")
	s.refused(reviewed)
	s.approvals--
	s.cloud.Tamper("a", "1")
	s.succeeded(s.approve(reviewed))
	assert.Equal(t, reviewed.planned(t, "localcloud_thing.a", "value"), s.values()["a"])
}

func TestAChangeThatNeedsNoApprovalCostsOnePlan(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = useLocalCloud + thing("a", `"1"`) + `output "a" { value = localcloud_thing.a.value }`
	for _, changes := range []contract.Counts{{Create: 1, Other: 1}, {}} {
		planned := s.plan()
		applied := s.succeeded(s.run(contract.RunRequest{Operation: contract.Apply}, &planned))
		assert.Equal(t, changes, applied.Changes)
		assert.Zero(t, applied.calls["plan"]+applied.calls["show"])
		assert.JSONEq(t, `"1"`, string(applied.OutputValues["a"].Value))
	}
}

// A worker whose cache is cold learns more checksums than one that links a provider from its cache, and the CLI refuses
// a plan whose lock file differs in any.
func TestMoreChecksumsOnAnotherWorkerVoidNoPlan(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = stamped
	reviewed := s.plan()
	wrapper := strings.Split(strings.TrimPrefix(s.runnerEnv[0], "PATH="), string(os.PathListSeparator))[0] + "/tofu"
	script, err := os.ReadFile(wrapper)
	require.NoError(t, err)
	learning := strings.Replace(string(script), " exec ", " ", 1) +
		`status=$?; [ $1 != init ] || sed -i 's/hashes = \[/&\n"zh:00",/' .terraform.lock.hcl; exit $status`
	syscall.ForkLock.RLock() // No fork may have the script open for writing as it is run.
	err = os.WriteFile(wrapper, []byte(learning), 0o700)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	s.succeeded(s.approve(reviewed))
	assert.Equal(t, reviewed.planned(t, "localcloud_thing.stamp", "value"), s.values()["stamp"])
}
