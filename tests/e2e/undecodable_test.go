package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/deploy"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

const wideStrategy = `
apiVersion: holdfast.dev/v1alpha1
kind: RolloutStrategy
metadata: {name: wide}
spec: {stages: [{name: all, labelSelector: {}, maxConcurrency: 9999999999}]}
`

const wideTerraform = `
apiVersion: infra.contrib.fluxcd.io/v1alpha2
kind: Terraform
metadata: {name: wide}
spec: {sourceRef: {kind: GitRepository, name: wide}, interval: 1h, suspend: true, parallelism: 3000000000}
`

// withLooseSchemas calls store while the CRDs lack their bounds, as an earlier release's did.
func withLooseSchemas(w *harness.World, store func()) {
	bounds := regexp.MustCompile(`(?m)^ +(maximum|pattern): \S+\n`)
	install := func(loose bool) {
		var manifests []byte
		for _, crd := range deploy.CRDs() {
			if loose {
				crd = bounds.ReplaceAll(crd, nil)
			}
			manifests = append(manifests, crd...)
		}
		w.Run("kubectl", "apply", "--server-side", "--field-manager=holdfast-dev", "-f", w.File("crds.yaml", string(manifests)))
		// The Stack's is the last to be applied.
		probe := w.File("probe.yaml", `{apiVersion: pulumi.com/v1, kind: Stack, metadata: {name: probe}, spec: {stack: dev, updateTemplate: {spec: {parallel: 3000000000}}}}`)
		w.Await("the schemas to take effect", func() error {
			output, err := w.Try("kubectl", "create", "--dry-run=server", "-f", probe)
			return harness.Unless(loose && err == nil || !loose && strings.Contains(output, "spec.updateTemplate.spec.parallel"), "%s", output)
		})
	}
	install(true)
	store()
	install(false)
}

func TestAStoredObjectThatDoesNotDecodeHarmsNoOther(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	patch := func(name, patch string, flags ...string) {
		w.Run("kubectl", append([]string{"patch", name, "--type=merge", "-p", patch}, flags...)...)
	}
	field := func(name, path string) string { return w.Run("kubectl", "get", name, "-o", "jsonpath={"+path+"}") }
	w.Program("app", things{"bucket": "v1"})
	w.Stack("app")
	w.Deploy("doomed", things{"queue": "v1"})
	w.AwaitReady("app")

	w.Kill(w.Controller)
	withLooseSchemas(w, func() {
		w.Program("app", things{"bucket": "v2"})
		patch("stack/app", `{"spec": {"updateTemplate": {"spec": {"parallel": 3000000000}}}}`)
		patch("stack/doomed", `{"spec": {"workspaceTemplate": {"spec": {"env": [{"name": "A", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "1e-999999999"}}}]}}}}`)
		w.Apply(wideTerraform + "---" + wideStrategy + `---
{apiVersion: holdfast.dev/v1alpha1, kind: StackRollout, metadata: {name: wide}, spec: {strategyRef: {name: wide}, selector: {}}}
---
{apiVersion: holdfast.dev/v1alpha1, kind: StackRollout, metadata: {name: stuck}, spec: {strategyRef: {name: absent}, selector: {}}}
---
apiVersion: cloudformation.contrib.fluxcd.io/v1alpha1
kind: CloudFormationStack
metadata: {name: late}
spec: {stackName: late, sourceRef: {kind: GitRepository, name: late}, interval: 1h}
`)
		patch("stackrollout/stuck", `{"status": {"stages": [{"name": "all", "phase": "Pending", "maxConcurrency": 1, "stuckAfter": "1 day"}]}}`, "--subresource=status")
		patch("cloudformationstack/late", `{"status": {"conditions": [{"type": "Ready", "status": "False", "reason": "Old", "message": "", "lastTransitionTime": "2030-01-02t03:04:05z"}]}}`, "--subresource=status")
	})
	// The API server takes JSON to a depth of 10,000, as Go does, and then puts it two levels down in a list.
	deepest := strings.Repeat("[", 9997) + strings.Repeat("]", 9997)
	create := func(resource, fields string) {
		w.Run("kubectl", "create", "--raw", "/apis/pulumi.com/v1/namespaces/"+w.Namespace+"/"+resource, "-f", w.File("deep.json", `{"apiVersion": "pulumi.com/v1", `+fields+`}`))
	}
	create("programs", `"kind": "Program", "metadata": {"name": "deep"}, "program": {"variables": {"a": `+deepest+`}}`)
	create("stacks", `"kind": "Stack", "metadata": {"name": "nested"}, "spec": {"stack": "other", "config": {"a": `+deepest+`}}`)
	w.Stack("deep")
	w.Revive(w.Controller)

	w.AwaitReason("app", "SpecInvalid", "spec.updateTemplate.spec.parallel", "3000000000")
	w.AwaitReason("doomed", "SpecInvalid", "spec.workspaceTemplate.spec.env[0].valueFrom.resourceFieldRef.divisor")
	w.AwaitReason("terraform/wide", "SpecInvalid", "spec.parallelism")
	w.AwaitReason("deep", "SpecInvalid", `the Program "deep"`, "program.variables is nested more than 100 levels deep")
	w.AwaitReason("nested", "SpecInvalid", "spec.config is nested more than 100 levels deep")
	w.AwaitReason("cloudformationstack/late", "ArtifactFailed")
	w.AwaitRollout("wide", contract.RolloutInitializing, `RolloutStrategy "wide"`, "spec.stages[0].maxConcurrency")
	w.Await("the run to name its field", func() error {
		message := field("stackrollout/stuck", `.status.conditions[?(@.reason=="SpecInvalid")].message`)
		return harness.Unless(strings.Contains(message, "status.stages[0].stuckAfter"), "%q", message)
	})
	assert.Equal(t, "1 day", field("stackrollout/stuck", ".status.stages[0].stuckAfter"))
	assert.Equal(t, "3000000000", field("stack/app", ".spec.updateTemplate.spec.parallel"))
	assert.Equal(t, "3000000000", field("terraform/wide", ".spec.parallelism"))
	assert.Equal(t, terraformv1.Finalizer, field("terraform/wide", ".metadata.finalizers[0]"))

	assert.Contains(t, w.Run("holdfast", "list"), "SpecInvalid")
	why, _ := w.Try("holdfast", "why", "app")
	assert.Contains(t, why, "spec.updateTemplate.spec.parallel")
	status, _ := w.Try("holdfast", "rollout", "status", "stuck")
	assert.Contains(t, status, "status.stages[0].stuckAfter")

	// Others are served, and the stack is still its owner's.
	w.Stack("twin", func(s *spec) { s.ProgramRef.Name = "app" })
	w.AwaitReason("twin", string(contract.ReasonOwnedByAnother), "app")
	w.Delete("twin")
	w.AwaitGone("twin")
	assert.Equal(t, "v1", w.Value("bucket"))

	patch("stack/app", `{"spec": {"updateTemplate": null}}`)
	w.AwaitRuns("app", 2)
	assert.Equal(t, "v2", w.Value("bucket"))
	patch("rolloutstrategy/wide", `{"spec": {"stages": [{"name": "all", "labelSelector": {}}]}}`)
	w.AwaitRollout("wide", contract.RolloutInitializationFailed, "matches no stack")
	patch("stackrollout/stuck", `{"status": {"stages": null}}`, "--subresource=status")
	w.AwaitRollout("stuck", contract.RolloutInitializing, `"absent" does not exist`)

	w.Delete("doomed", "terraform/wide", "deep", "nested")
	w.AwaitGone("doomed", "terraform/wide", "deep", "nested")
	assert.Equal(t, []string{"bucket", "queue"}, w.Names())
	orphans := w.Orphans()
	require.Len(t, orphans, 1)
	assert.Equal(t, "SpecInvalid", orphans[0].Spec.Reason)
	assert.Contains(t, orphans[0].Spec.Message, "divisor")
}
