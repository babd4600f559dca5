package secrets

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestTofuPlanHidesWhatTheModuleMakesOfASecret(t *testing.T) {
	s := tofuStack(t, `
variable "token" {}
variable "url" {}
resource "terraform_data" "app" {
  input = { header = base64encode("deploy:${var.token}"), password = regex(":([^:@]*)@", var.url)[0], size = "small" }
}`)
	s.job.Inputs.Config = []snapshot.Binding{secret(tofuopts.Variable, map[string]string{"token": "t0ken-91bd4", "url": "postgres://app:pw-7f3a9@db/app"})}
	h := s.succeed(contract.Plan)
	assert.NotContains(t, h.Plan.Document.Text(), base64.StdEncoding.EncodeToString([]byte("deploy:t0ken-91bd4"))[10:22])
	assert.NotContains(t, h.Plan.Document.Text(), "pw-7f3a9")
	assert.Contains(t, h.Plan.Document.Text(), `"small"`)
	assert.NotContains(t, h.open, "small")
}

func TestTofuHidesAValueThatTheApplyMadeAndMarkedSensitive(t *testing.T) {
	s := tofuStack(t, `
resource "terraform_data" "seed" {}
resource "terraform_data" "password" { input = sensitive("made-${terraform_data.seed.id}") }
resource "terraform_data" "user" {
  provisioner "local-exec" { command = "false ${terraform_data.password.input}" }
}`)
	h := s.run(contract.Apply)
	assert.Contains(t, h.Message, "false [secret]")
	assert.NotContains(t, h.open, "made-")
}

func TestTofuHidesASensitiveVariableInAPlanThatFails(t *testing.T) {
	s := tofuStack(t, `
variable "login" {
  sensitive = true
  default   = { password = "checked-in-4c1e" }
}
output "file" { value = file(nonsensitive(var.login.password)) }`)
	h := s.run(contract.Plan)
	assert.Contains(t, h.Message, "[secret]")
	assert.NotContains(t, h.open, "checked-in-4c1e")
}

func TestASecretThatIsWrappedOverLinesOfTheLogIsHidden(t *testing.T) {
	s := tofuStack(t, `
resource "terraform_data" "app" {
  provisioner "local-exec" { command = "echo $DEPLOY | fold -w 14; echo finished" }
}`)
	s.job.Inputs.Env = []snapshot.Binding{secret("", map[string]string{"DEPLOY": "first-7f3a9-91bd4-55e01-second"})}
	h := s.succeed(contract.Apply)
	assert.NotContains(t, h.open, "7f3a9")
	assert.NotContains(t, h.open, "55e01")
	assert.Contains(t, strings.Join(h.log, "\n"), "\n    [secret]\n    finished\n")
}

func TestEveryPassedVariableIsHiddenUnlessItIsPlain(t *testing.T) {
	s := tofuStack(t, `
resource "terraform_data" "app" {
  provisioner "local-exec" { command = "echo got $SLACK_WEBHOOK $DB_PASSWORD $${DATABASE_URL##*=} $AWS_REGION $TEAM; false" }
}`)
	s.env = append(s.env, "SLACK_WEBHOOK=https://hooks.test/T0/7f3a9", "DB_PASSWORD=ten-chars0", "DATABASE_URL=host=db password=91bd4", "AWS_REGION=eu-west-1", "TEAM=payments")
	s.job.Settings.PassEnv, s.job.Settings.PlainEnv = []string{"SLACK_WEBHOOK", "DB_PASSWORD", "DATABASE_URL", "AWS_REGION", "TEAM"}, []string{"TEAM"}
	assert.Contains(t, s.run(contract.Apply).Message, "got [secret] [secret] [secret] eu-west-1 payments")
}

func TestOnlyACredentialLosesItsLastNewline(t *testing.T) {
	s := tofuStack(t, `
resource "terraform_data" "app" {
  provisioner "local-exec" { command = "echo lengths $${#AWS_SECRET_ACCESS_KEY} $${#TF_VAR_pem} $${#PULUMI_CONFIG_PASSPHRASE}; false" }
}`)
	s.job.Inputs.Env = []snapshot.Binding{secret("", map[string]string{"AWS_SECRET_ACCESS_KEY": "dummy\r\n", "TF_VAR_pem": "12345\n", "PULUMI_CONFIG_PASSPHRASE": "12345\n"})}
	assert.Contains(t, s.run(contract.Apply).Message, "lengths 5 6 6")
}

func TestInterruptedCreatesThatMaskAlikeAreSettledApart(t *testing.T) {
	s := tofuStack(t, `
variable "a" {}
variable "b" {}
resource "terraform_data" "user" { for_each = toset([var.a, var.b]) }`)
	s.job.Inputs.Config = []snapshot.Binding{secret(tofuopts.Variable, map[string]string{"a": "alice-7f3a9", "b": "bob's $x `y` (z); 91bd4"})}
	for _, key := range []string{"bob's $x `y` (z); 91bd4", "alice-7f3a9"} {
		// A type that exists only in the state would be settled unaided.
		create := contract.InterruptedCreate{Resource: `terraform_data.user["` + key + `"]`, Type: "cloud_user", Progress: contract.CreateCompleted, ID: "users/" + key}
		s.job.Journal = append(s.job.Journal, contract.JournalEntry{InterruptedCreate: create})
	}
	h := s.succeed(contract.ReadState) // A resolve would import both, as their ids are known.
	assert.NotRegexp(t, "7f3a9|91bd4", h.open)
	bob, alice := h.State.Interrupted[0], h.State.Interrupted[1]
	require.Equal(t, `terraform_data.user["[secret]"]#2/2`, bob.Resource)

	commands := s.recordCommands("tofu")
	h = s.succeed(contract.Resolve, contract.Resolution{Resource: bob.Resource, ImportID: bob.ID})
	assert.NotRegexp(t, "7f3a9|91bd4", h.open+commands())
	require.Len(t, s.job.Journal, 1)
	assert.Contains(t, s.job.Journal[0].Resource, "alice-7f3a9")
	assert.Contains(t, s.run(contract.Resolve, contract.Resolution{Resource: bob.Resource}).Message, "not an interrupted create")

	require.Equal(t, `terraform_data.user["[secret]"]`, h.State.Interrupted[0].Resource, alice)
	assert.Empty(t, s.succeed(contract.Resolve, contract.Resolution{Resource: h.State.Interrupted[0].Resource}).State.Interrupted)
	assert.Equal(t, contract.Counts{Create: 1}, s.succeed(contract.Plan).Changes)
}

func TestPlainOutputsOfAnotherStackAreShown(t *testing.T) {
	s := tofuStack(t, `
variable "vpc" {}
variable "password" {}
variable "public" {}
resource "terraform_data" "app" { input = { vpc = var.vpc, password = var.password, force = true } }`)
	s.job.Inputs.Config = []snapshot.Binding{secret(tofuopts.Variable, map[string]string{"vpc": "vpc-0a1b2c", "password": "pw-7f3a9", "public": "true"})}
	s.job.Source.Plain = []string{"vpc-0a1b2c"}
	assert.Regexp(t, `force += true\s+\+ password += \[secret\]\s+\+ vpc += "vpc-0a1b2c"`, s.succeed(contract.Plan).Plan.Document.Text())
}

func TestASensitiveObjectLeavesPlainOutputsOfItsFieldsWhole(t *testing.T) {
	s := tofuStack(t, `
locals { db = { arn = "arn:aws:rds:db/orders", password = "pw-7f3a9" } }
output "db" {
  value     = local.db
  sensitive = true
}
output "codes" {
  value     = ["first-91bd4"]
  sensitive = true
}
output "plain" { value = [local.db.arn, local.db.password, "first-91bd4"] }`)
	assert.JSONEq(t, `["arn:aws:rds:db/orders","[secret]","[secret]"]`, string(s.succeed(contract.Apply).OutputValues["plain"].Shown))
}
