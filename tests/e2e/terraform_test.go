package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

type tfSpec = terraformv1.TerraformSpec

const tfApp = "terraform/app"

func manual(s *tfSpec) { s.ApprovePlan = "" }

func condition(t *testing.T, conditions []metav1.Condition, name string) string {
	t.Helper()
	found := meta.FindStatusCondition(conditions, name)
	require.NotNil(t, found, "%s in %+v", name, conditions)
	return string(found.Status) + " " + found.Reason
}

func TestTerraformManualApprovalAndDrift(t *testing.T) {
	w := harness.Shared(t)
	w.AllowRunner()
	revision := w.Source("app", map[string]string{"main.tf": things{"a": "1"}.Module()}).Revision
	w.Terraform("app", "", manual, func(s *tfSpec) { s.Interval, s.StoreReadablePlan, s.EnableInventory = "3s", "human", true })
	id := w.AwaitPlan(tfApp).Pending
	waiting := w.GetTerraform("app").Status
	assert.Equal(t, "Unknown TerraformPlannedWithChanges", condition(t, waiting.Conditions, "Ready"))
	assert.Regexp(t, `^Plan generated.*set approvePlan: "`+id+`"`, meta.FindStatusCondition(waiting.Conditions, "Ready").Message)
	assert.Contains(t, w.Run("kubectl", "get", "configmap", "-l", "infra.contrib.fluxcd.io/plan-name=app", "-o", "jsonpath={.items[0].data.tfplan}"), "+ create localcloud_thing.a\n")
	assert.Contains(t, w.Run("holdfast", "list"), "AwaitingApproval")
	w.AwaitEvent(tfApp, "TerraformPlanSucceed", id)

	w.EditTerraform("app", func(s *tfSpec) { s.ApprovePlan = id[:10] })
	w.AwaitEvent(tfApp, "ApprovalRefused", "whole id")
	assert.Empty(t, w.Writes())

	w.EditTerraform("app", func(s *tfSpec) { s.ApprovePlan = id })
	w.AwaitReady(tfApp)
	applied := w.GetTerraform("app").Status
	assert.Equal(t, holdfastv1.Plan{LastApplied: id}, *applied.Plan)
	assert.Equal(t, revision, applied.LastAppliedRevision)
	assert.Equal(t, []string{"a"}, applied.AvailableOutputs)
	assert.Equal(t, []terraformv1.InventoryEntry{{Name: "a", Type: "localcloud_thing", ID: w.Cloud.Things()[0].ID}}, applied.Inventory.Entries)
	assert.Equal(t, "True TerraformAppliedSucceed", condition(t, applied.Conditions, "Apply"))
	w.Record(tfApp, "terraform-applied")
	w.AwaitReason(tfApp, "NoDrift", "No drift: "+revision)

	// The same plan as the first, which the id that is still in the spec must not approve.
	w.Cloud.Remove("a")
	repair := w.AwaitPlan(tfApp, id)
	assert.True(t, repair.IsDriftDetectionPlan)
	assert.Empty(t, w.Names())
	w.EditTerraform("app", func(s *tfSpec) { s.ApprovePlan = repair.Pending })
	w.AwaitValue(tfApp, "a", "1")

	w.EditTerraform("app", func(s *tfSpec) { s.Destroy = true })
	destroy := w.AwaitPlan(tfApp, repair.Pending)
	assert.True(t, destroy.IsDestroyPlan)
	w.EditTerraform("app", func(s *tfSpec) { s.ApprovePlan = destroy.Pending })
	w.AwaitReady(tfApp)
	assert.Empty(t, w.Names())
	assert.Nil(t, w.GetTerraform("app").Status.Inventory)
	w.Replay(tfApp)
}

func TestTerraformModesThatApplyNothing(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"a": "1"}.Module(), func(s *tfSpec) { s.PlanOnly, s.Force = true, true })
	w.AwaitReason(tfApp, "TerraformPlannedWithChanges", "create 1", "planOnly")
	w.AwaitEvent(tfApp, "FieldIgnored", "spec.force")
	assert.Empty(t, w.Writes())

	w.EditTerraform("app", func(s *tfSpec) { s.PlanOnly, s.ApprovePlan = false, "" })
	w.AwaitValue(tfApp, "a", "1")

	w.EditTerraform("app", func(s *tfSpec) { s.ApprovePlan, s.Force, s.Interval = "disable", false, "2s" })
	w.AwaitReason(tfApp, "NoDrift")
	w.Cloud.Tamper("a", "by hand")
	w.AwaitReason(tfApp, "DriftDetected", "update 1")
	w.Await("the plan that would correct it", func() error {
		shown, _ := w.Try("holdfast", "plan", tfApp)
		return harness.Unless(strings.Contains(shown, `"by hand" -> "1"`), "it is: %s", shown)
	})

	w.Delete(tfApp)
	w.AwaitGone(tfApp)
	assert.Equal(t, []string{"create a"}, w.Writes())
	assert.Len(t, w.Orphans(), 1)
}

func TestTerraformVariablesAreData(t *testing.T) {
	w := harness.Shared(t)
	const nasty = "q\"uote ${file(\"/etc/passwd\")} %{ if x }\nsecond-line-of-it ${{ .x }} \\ end\n"
	var payload atomic.Value
	hook := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		payload.Store(string(body))
		_, _ = fmt.Fprint(out, `{"passed": true}`)
	}))
	defer hook.Close()

	w.Secret("vars", map[string]string{"raw": nasty, "unused": "unused-value"})
	w.Secret("upstream", map[string]string{"zones": `["east-1","west-2"]`, "zones__type": `["list","string"]`, "text": nasty})
	w.Secret("files", map[string]string{"blob": "\x00\xffbinary", "note": "note-at-home", "phrase": "a-passphrase-for-the-state"})
	w.ConfigMap("plain", map[string]string{"layered": "from the ConfigMap", "filed": "from the ConfigMap"})
	w.Source("app", map[string]string{
		"env/prod.tfvars":    "\ufefffiled = \"from the file\"\r\n",
		"module/main.tf.tpl": `output "rendered" { value = "{{ .Values.size | upper }}" }`,
		"module/module.tf": harness.RequireProvider + `
variable "secret" {}
variable "keyed" {}
variable "values" {}
variable "layered" {}
variable "filed" {}
variable "big" {}
variable "note" {}
variable "phrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.phrase
      iterations = 200000
    }
    method "aes_gcm" "it" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.it }
  }
}
resource "localcloud_thing" "a" {
  name  = "a"
  value = var.secret
}
output "keyed" {
  value     = var.keyed
  sensitive = true
}
output "values" { value = var.values }
output "layers" { value = [var.layered, var.filed, terraform.workspace] }
output "big" { value = var.big }
output "files" { value = "${filebase64("certs/blob")} ${file(var.note)}" }
`})
	w.Terraform("app", "", manual, func(s *tfSpec) {
		s.Path, s.Workspace, s.StoreReadablePlan, s.TfVarsFiles = "./module/", "prod", "json", []string{"env/prod.tfvars"}
		s.Values = harness.JSON(map[string]string{"size": "large", "zone": "${{ index .up.zones 1 }}", "text": "${{ .up.text }}"})
		s.ReadInputsFromSecrets = []terraformv1.InputsSecret{{Name: "upstream", As: "up"}}
		s.Vars = []terraformv1.Variable{
			{Name: "layered", Value: harness.JSON("from vars")}, {Name: "big", Value: harness.JSON(int64(9007199254740993))},
			{Name: "keyed", ValueFrom: harness.SecretKey("vars", "raw")},
		}
		s.VarsFrom = []terraformv1.VarsReference{
			{DataReference: terraformv1.DataReference{Kind: "Secret", Name: "vars"}, VarsKeys: []string{"raw:secret"}},
			{DataReference: terraformv1.DataReference{Kind: "ConfigMap", Name: "plain"}},
			{DataReference: terraformv1.DataReference{Kind: "Secret", Name: "absent", Optional: true}},
		}
		s.FileMappings = []terraformv1.FileMapping{
			{SecretRef: terraformv1.SecretKeyReference{Name: "files", Key: "blob"}, Location: "workspace", Path: "certs/blob"},
			{SecretRef: terraformv1.SecretKeyReference{Name: "files", Key: "note"}, Location: "home", Path: ".config/note"},
		}
		s.RunnerPodTemplate = w.RunnerEnv(
			corev1.EnvVar{Name: "TF_VAR_note", Value: "/home/runner/.config/note"}, corev1.EnvVar{Name: "TF_VAR_phrase", ValueFrom: harness.SecretKey("files", "phrase")})
		s.Webhooks = []terraformv1.Webhook{{Stage: "post-planning", URL: hook.URL, TestExpression: "${{ .passed }}"}}
		s.WriteOutputsToSecret = &holdfastv1.OutputsSecret{Name: "outputs"}
	})
	id := w.AwaitPlan(tfApp).Pending
	zip, err := gzip.NewReader(strings.NewReader(w.SecretData("tfplan-prod-app.json")["tfplan"]))
	require.NoError(t, err)
	stored, err := io.ReadAll(zip)
	require.NoError(t, err)
	for what, shown := range map[string]string{"text": w.Run("holdfast", "plan", tfApp), "JSON": string(stored), "webhook": payload.Load().(string)} {
		assert.Contains(t, shown, "localcloud_thing.a", what)
		assert.NotContains(t, shown, "second-line-of-it", what)
		assert.NotContains(t, shown, "/etc/passwd", what)
	}
	assert.Contains(t, payload.Load(), `"status":{"tfplan":`)

	w.Run("holdfast", "approve", tfApp, id)
	w.AwaitValue(tfApp, "a", nasty)
	outputs := w.SecretData("outputs")
	assert.JSONEq(t, string(harness.JSON(map[string]string{"size": "large", "zone": "west-2", "text": nasty}).Raw), outputs["values"])
	delete(outputs, "values")
	assert.Equal(t, map[string]string{
		"keyed": nasty, "rendered": "LARGE", "files": "AP9iaW5hcnk= note-at-home",
		"big": "9007199254740993", "big__type": `"number"`,
		"layers": `["from the ConfigMap","from the file","prod"]`, "layers__type": `["tuple",["string","string","string"]]`,
		"values__type": `["object",{"size":"string","text":"string","zone":"string"}]`,
	}, outputs)
	assert.Contains(t, w.State("tfstate-prod-app"), "encrypted_data")
	assert.NotContains(t, w.HistoryText(tfApp)+w.Run("kubectl", "describe", tfApp), "second-line-of-it")

	// The copy of the state goes under the same workspace.
	w.DeleteNamespace()
	w.AwaitNamespaceGone()
	assert.Empty(t, w.Names())
}

func TestTerraformBadInput(t *testing.T) {
	w := harness.Shared(t)
	refuser := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(out, `{"ok": false, "why": "too dear"}`)
	}))
	defer refuser.Close()
	good := things{"a": "1"}.Module()
	w.Secret("vars", map[string]string{"other": "x"})

	cases := map[string]struct {
		module         string
		edit           func(*tfSpec)
		reason, phrase string
	}{
		"syntax":   {"resource {", func(*tfSpec) {}, "TFExecInitFailed", "main.tf"},
		"variable": {`variable "needed" {}`, func(*tfSpec) {}, "TFExecPlanFailed", "needed"},
		"limit":    {`variable "needed" {}`, func(s *tfSpec) { s.Remediation = &terraformv1.Remediation{} }, "RetryLimitReached", "needed"},
		"source":   {"", func(*tfSpec) {}, "ArtifactFailed", "does not exist"},
		"foreign":  {good, func(s *tfSpec) { s.SourceRef.Namespace = "flux-system" }, "AccessDenied", "--allow-cross-namespace-refs"},
		"glass":    {good, func(s *tfSpec) { s.BreakTheGlass = true }, "SpecInvalid", "not supported"},
		"local":    {good, func(s *tfSpec) { s.BackendConfig = &terraformv1.BackendConfig{Disable: true} }, "SpecInvalid", "vanish"},
		"account":  {good, func(s *tfSpec) { s.ServiceAccountName = "powerless" }, "StateForbidden", "tfstate-default-account"},
		"values":   {good, func(s *tfSpec) { s.Values = harness.JSON("${{ .no.such }}") }, "VarsGenerationFailed", "spec.values"},
		"files":    {good, func(s *tfSpec) { s.TfVarsFiles = []string{"absent.tfvars"} }, "VarsGenerationFailed", "absent.tfvars"},
		"depends":  {good, func(s *tfSpec) { s.DependsOn = []holdfastv1.Dependency{{Name: "nobody"}} }, "DependencyNotReady", "nobody"},
		"key": {good, func(s *tfSpec) {
			s.VarsFrom = []terraformv1.VarsReference{{DataReference: terraformv1.DataReference{Kind: "Secret", Name: "vars"}, VarsKeys: []string{"typo"}}}
		}, "SpecInvalid", `no key "typo"`},
		"webhook": {good, func(s *tfSpec) {
			s.Webhooks = []terraformv1.Webhook{{Stage: "post-planning", URL: refuser.URL, TestExpression: "${{ .ok }}", ErrorMessageTemplate: "It is ${{ .why }}"}}
		}, "PostPlanningWebhookFailed", "It is too dear"},
	}
	w.Put(&corev1.ServiceAccount{ObjectMeta: w.Meta("powerless")}, func() {})
	for name, c := range cases {
		w.Terraform(name, c.module, c.edit, func(s *tfSpec) { s.RetryInterval = "1h" })
	}
	for name, c := range cases {
		w.AwaitReason("terraform/"+name, c.reason, c.phrase)
		w.Delete("terraform/" + name)
	}
	w.AwaitEvent("terraform/variable", "ReconciliationFailed", "needed")
	for name := range cases {
		w.AwaitGone("terraform/" + name)
	}
	assert.Empty(t, w.Writes())
	assert.Empty(t, w.Orphans())
}

func TestTerraformCRDIsOptional(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	w.Kill(w.Controller)
	w.Run("kubectl", "delete", "crd", "terraforms.infra.contrib.fluxcd.io")
	w.Revive(w.Controller)
	w.Deploy("app", things{"a": "1"})
	assert.Contains(t, w.Run("holdfast", "list"), "app")
}
