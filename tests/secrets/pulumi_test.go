package secrets

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/toolchain"
)

func TestPlainOutputsAreWholeAndHoldNoSecret(t *testing.T) {
	s := pulumiStack(t, `
outputs:
  url: https://files.eu-west-1.example.test
  replicas: {eu-west-1: 3}
  engine: postgres
  public: "true"
  echoed: {login: "postgres:pw-7f3a9", part: k3y-91bd4}`)
	s.job.Inputs.Env = append(s.job.Inputs.Env, secret("", map[string]string{
		"AWS_REGION": "eu-west-1", "DB_USER": "postgres", "DEBUG": "true", "DB": "pw-7f3a9\n", "ACCOUNT_JSON": `{"region": "eu-west-1", "private_key": "k3y-91bd4"}`,
	}))
	shown := map[string]string{}
	for name, output := range s.succeed(contract.Apply).OutputValues {
		shown[name] = string(output.Shown)
	}
	assert.Equal(t, map[string]string{
		"url": `"https://files.eu-west-1.example.test"`, "replicas": `{"eu-west-1":3}`, "engine": `"postgres"`, "public": `"true"`,
		"echoed": `{"login":"postgres:[secret]","part":"[secret]"}`,
	}, shown)
}

func TestPulumiHidesPartsOfSecretsAndThoseOfTheState(t *testing.T) {
	file := filepath.Join(t.TempDir(), "generated")
	require.NoError(t, os.WriteFile(file, []byte("made-55e01"), 0o600))
	s := pulumiStack(t, `
resources:
  password: {type: "pulumi:index:Stash", properties: {input: {fn::secret: {fn::readFile: `+file+`}}}}
  user: {type: "pulumi:index:Stash", properties: {input: {fn::readFile: "/absent/pw-7f3a9/${password.output}"}}}`)
	s.job.Inputs.Env = append(s.job.Inputs.Env, secret("", map[string]string{"LOGIN": `{"user": "app", "password": "pw-7f3a9"}`}))
	h := s.run(contract.Apply)
	assert.Contains(t, h.Message, "/absent/[secret]/[secret]")
	assert.Equal(t, contract.Failed, h.Outcome, "the CLI exits with 0 after an error that came of a resource's output")
	assert.Contains(t, strings.Join(h.log, "\n"), "/absent/[secret]/[secret]")
	assert.NotRegexp(t, "7f3a9|55e01", h.open)

	s.program(`variables: {fails: {fn::readFile: /absent/pw-7f3a9/made-55e01}}`)
	h = s.run(contract.Plan)
	assert.Contains(t, h.Message, "/absent/[secret]/[secret]")
	assert.Contains(t, strings.Join(h.log, "\n"), "/absent/[secret]/[secret]")
	assert.NotRegexp(t, "7f3a9|55e01", h.open)
}

func TestPulumiLogsNoValueOfAPlan(t *testing.T) {
	s := pulumiStack(t, `
config: {size: {type: string}}
resources:
  bucket: {type: "pulumi:index:Stash", properties: {input: "${size}"}}
outputs:
  size: ${size}`)
	s.job.Inputs.Config = []snapshot.Binding{snapshot.Literal("", "size", "enormous")}
	h := s.succeed(contract.Plan)
	assert.Contains(t, h.Plan.Document.Text(), "enormous")
	assert.Equal(t, "create pulumi:index:Stash bucket\ncreate output.size\n", h.Plan.Document.Outline())
	assert.NotContains(t, h.open, "enormous")

	h = s.succeed(contract.Preview)
	assert.Contains(t, strings.Join(h.log, "\n"), "bucket")
	assert.NotContains(t, h.open, "enormous")
}

func TestANewSecretIsMaskedInAPlanWithASteadyID(t *testing.T) {
	s := pulumiStack(t, "")
	plan := func(password string) heard {
		s.program(`resources: {login: {type: "pulumi:index:Stash", properties: {input: {fn::secret: {password: {fn::secret: ` + password + `}}}}},
  copy: {type: "pulumi:index:Stash", properties: {input: "app:` + password + `"}}}`)
		return s.succeed(contract.Plan)
	}
	h := plan("pw-7f3a9")
	assert.Contains(t, h.Plan.Document.Text(), "app:[secret]")
	assert.NotContains(t, h.open+h.Plan.Document.Text(), "7f3a9")
	assert.Equal(t, h.Planned.ID, plan("pw-7f3a9").Planned.ID)
}

func TestPulumiSettlesAnInterruptedCreateByItsMaskedName(t *testing.T) {
	s := pulumiStack(t, "outputs: {a: b}")
	s.job.Inputs.Env = append(s.job.Inputs.Env, secret("", map[string]string{"TENANT_KEY": "k3y-91bd4"}))
	s.succeed(contract.Apply)
	file := filepath.Join(strings.TrimPrefix(s.identity.Backend, "file://"), ".pulumi/stacks/app/dev.json")
	state, err := os.ReadFile(file)
	require.NoError(t, err)
	const pending = `"pending_operations": [{"type": "creating", "resource": {"urn": "urn:pulumi:dev::app::cloud:index:User::k3y-91bd4, b", "type": "cloud:index:User", "custom": true}}],`
	require.NoError(t, os.WriteFile(file, bytes.Replace(state, []byte(`"resources":`), []byte(pending+`"resources":`), 1), 0o600))

	commands := s.recordCommands("pulumi")
	h := s.succeed(contract.Resolve, contract.Resolution{Resource: "urn:pulumi:dev::app::cloud:index:User::[secret], b"})
	assert.Empty(t, h.State.Interrupted)
	assert.NotContains(t, h.open+commands(), "91bd4")
}

// warnOf has the CLI's warnings repeat a text: it says in which folder of PATH it found the language host.
func (s *stack) warnOf(text string) {
	tools, err := toolchain.Ensure(s.t.Context(), s.t.Output(), toolchain.PulumiLanguageYAML)
	require.NoError(s.t, err)
	folder := filepath.Join(s.t.TempDir(), text)
	require.NoError(s.t, os.MkdirAll(folder, 0o700))
	require.NoError(s.t, os.Symlink(tools.Path(toolchain.PulumiLanguageYAML), filepath.Join(folder, "pulumi-language-yaml")))
	s.env[0] = strings.Replace(s.env[0], "=", "="+folder+string(os.PathListSeparator), 1)
}

func TestPulumisWarningsHideTheStatesSecretsOldAndNew(t *testing.T) {
	stash := func(name, value string) string {
		return `resources: {` + name + `: {type: "pulumi:index:Stash", properties: {input: {fn::secret: ` + value + `}}}}`
	}
	s := pulumiStack(t, stash("first", "old-7f3a9"))
	check := func(operation contract.Operation, want string) {
		t.Helper()
		h := s.succeed(operation)
		assert.Regexp(t, want, strings.Join(h.log, "\n"))
		assert.NotRegexp(t, "7f3a9|91bd4", h.open)
	}
	s.warnOf("old-7f3a9")
	check(contract.Apply, `(?s)first created.*warning.*\[secret\]`)
	check(contract.Plan, `warning.*\[secret\]`)

	s.program(stash("second", "new-91bd4"))
	s.warnOf("old-7f3a9/new-91bd4")
	s.job.Inputs.Env = append(s.job.Inputs.Env, snapshot.Literal("", "PULUMI_DIY_BACKEND_GZIP", "true"))
	check(contract.Apply, `\[secret\]/\[secret\]`)

	// A compressed state, like a remote one, is not looked at before an object's first update.
	s.program(stash("third", "other"))
	s.warnOf("new-91bd4")
	check(contract.Apply, `(?s)second deleted.*left out`)
}

func TestAStackWithNoSecretsIsNotReadForItsLog(t *testing.T) {
	s := pulumiStack(t, `resources: {bucket: {type: "pulumi:index:Stash", properties: {input: a}}}`)
	s.warnOf("harmless")
	commands := s.recordCommands("pulumi")
	for _, operation := range []contract.Operation{contract.Apply, contract.Plan, contract.Apply} {
		assert.Contains(t, strings.Join(s.succeed(operation).log, "\n"), "harmless")
	}
	assert.NotContains(t, commands(), "export")
}

func TestAnOutputThatVariesLeavesAPulumiPlanItsID(t *testing.T) {
	s := pulumiStack(t, "")
	run := func(operation contract.Operation, size string) heard {
		s.program(`resources: {a: {type: "pulumi:index:Stash", properties: {input: ` + size + `}}}
outputs: {deployedAt: {fn::readFile: /proc/uptime}}`)
		return s.succeed(operation)
	}
	run(contract.Apply, "small")
	reviewed := run(contract.Plan, "large")
	require.Equal(t, 1, reviewed.Changes.Update)
	assert.Equal(t, reviewed.Planned.ID, run(contract.Plan, "large").Planned.ID)
}
