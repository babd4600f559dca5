package approval

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/toolchain"
)

// lookUp is a data source whose result.value is an environment variable's.
func lookUp(name, variable string) string {
	return `data "external" "` + name + `" { program = ["sh", "-c", "echo \"{\\\"value\\\": \\\"$` + variable + `\\\"}\""] }` + "\n"
}

func TestAChangeBesideATimestampIsNotAppliedUnreviewed(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.offer(toolchain.ProviderExternal)
	s.files["main.tf"] = useLocalCloud + lookUp("login", "ISSUED") + lookUp("latest", "LATEST") +
		"provider \"localcloud\" { token = data.external.login.result.value }\n" +
		thing("task", `jsonencode({image = data.external.latest.result.value, at = plantimestamp()})`)
	s.env["ISSUED"] = "first-t0ken"
	s.runnerEnv = append(s.runnerEnv, "LATEST=reviewed")
	reviewed := s.plan()
	require.Contains(t, reviewed.planned(t, "localcloud_thing.task", "value"), "reviewed")
	s.runnerEnv[len(s.runnerEnv)-1] = "LATEST=never-seen"
	s.succeeded(s.approve(reviewed))
	assert.Equal(t, reviewed.planned(t, "localcloud_thing.task", "value"), s.values()["task"])
}

func TestAChangeByHandUnderAnUnknownValueVoidsThePlan(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = useLocalCloud + thing("a", `"1"`)
	s.deploy()
	s.files["main.tf"] = useLocalCloud + thing("a", "localcloud_thing.b.id") + thing("b", `"1"`)
	reviewed := s.plan()
	s.cloud.Tamper("a", "by hand")
	s.refused(reviewed)
}

func TestAVariableInTheEnvironmentIsPartOfWhatWasApproved(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = `variable "target" {}
resource "terraform_data" "migrate" {
  provisioner "local-exec" { command = "touch migrated-${var.target}; ls migrated-* | tr a-z A-Z" }
}`
	s.env["TF_VAR_target"] = "staging"
	reviewed := s.plan()
	s.env["TF_VAR_target"] = "production"
	assert.NotEqual(t, reviewed.Planned.ID, s.replan(reviewed).Planned.ID)
	assert.NotContains(t, s.approve(reviewed).log, "MIGRATED-PRODUCTION")
}

func TestAPlanThatNeededNoApprovalIsCheckedOnceItIsOld(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = useLocalCloud + thing("a", `"1"`)
	s.deploy()
	s.files["main.tf"] = useLocalCloud + thing("a", `"2"`)
	planned := s.plan()
	s.cloud.Tamper("a", "by hand")
	assert.Equal(t, contract.ReasonPlanChanged, s.run(contract.RunRequest{Operation: contract.Apply, ApplyInterrupted: true}, &planned).Reason)
	planned.SavedPlan.Details = regexp.MustCompile(`"madeAt":"\d+`).ReplaceAll(planned.SavedPlan.Details, []byte(`"madeAt":"2001`))
	assert.Equal(t, contract.ReasonPlanChanged, s.run(contract.RunRequest{Operation: contract.Apply}, &planned).Reason)
}

func TestAPlansFileIsNotUsedWithAnotherStateCLIOrTarget(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = useLocalCloud + thing("a", `"1"`)
	s.deploy()
	s.files["main.tf"] = useLocalCloud + thing("a", `"1"`) + thing("b", `"1"`) + thing("c", `"1"`)
	reviewed := s.plan()

	s.options.Targets = []string{"localcloud_thing.b"}
	assert.Contains(t, s.refused(reviewed), "targets have changed. A new plan differs: localcloud_thing.c is no longer to be created.")
	s.options.Targets = nil

	state, err := os.ReadFile(s.stateFile)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(s.stateFile, bytes.Replace(state, []byte(`"name":"a"`), []byte(`"name":"was"`), 1), 0o600))
	assert.Contains(t, s.refused(reviewed), "The state has been replaced.")
	require.NoError(t, os.WriteFile(s.stateFile, state, 0o600))

	s.approvals = 0
	reviewed.SavedPlan.Details = bytes.Replace(reviewed.SavedPlan.Details, []byte(`"tool":"OpenTofu `), []byte(`"tool":"OpenTofu 0`), 1)
	assert.Equal(t, 1, s.succeeded(s.approve(reviewed)).calls["show"], "a new plan is read")
}

func TestAPlainVariableOfTheEnvironmentIsPartOfWhatWasApproved(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"], s.plainEnv = stamped, map[string]string{"REGION": "north"}
	reviewed := s.plan()
	s.plainEnv["REGION"] = "south"
	assert.Contains(t, s.refused(reviewed), "environment")
}

func TestAChangeByHandToWhatIsDeletedVoidsThePlan(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		s.files["main.tf"] = useLocalCloud + thing("a", `"1"`)
		s.deploy()
		s.files["main.tf"] = useLocalCloud
		reviewed := s.plan()
		s.cloud.Tamper("a", "precious")
		assert.Contains(t, s.refused(reviewed), "value of localcloud_thing.a has changed in the cloud")
	})
}

func TestAnInterruptedApplyIsNotSaidToHaveDoneNothing(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.files["main.tf"] = useLocalCloud + thing("a", `"1"`)
	reviewed := s.plan()
	s.deploy()
	resumed := s.run(contract.RunRequest{Operation: contract.Apply, Approved: true, ApplyInterrupted: true}, &reviewed)
	assert.Contains(t, resumed.Message, "may have carried out")
	assert.NotContains(t, resumed.Message, "nothing was applied")
}
