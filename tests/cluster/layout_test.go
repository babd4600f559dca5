package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// script creates a Terraform that runs a shell script, and whose output "printed" is what that printed.
func (w *tenant) script(name, script string, edits ...func(*terraformv1.TerraformSpec)) {
	w.t.Helper()
	w.AllowRunner()
	w.publish(`variable "script" {}
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "{\n${var.script}\n} >printed 2>&1" }
}
output "printed" { value = terraform_data.it.id == "" ? "" : try(file("printed${substr(terraform_data.it.id, 0, 0)}"), "") }`)
	require.NoError(w.t, w.Client.Create(w.t.Context(), w.NewTerraform(name, append([]func(*terraformv1.TerraformSpec){func(s *terraformv1.TerraformSpec) {
		s.SourceRef.Name, s.RetryInterval, s.DestroyResourcesOnDeletion = "module", "1h", false
		s.Vars = []terraformv1.Variable{{Name: "script", Value: harness.JSON(script)}}
		s.WriteOutputsToSecret = &holdfastv1.OutputsSecret{Name: name}
	}}, edits...)...)))
}

func (w *tenant) printed(name string) string {
	w.t.Helper()
	w.AwaitReady("terraform/" + name)
	return w.SecretData(name)["printed"]
}

// One tenant leaves all that it can, and the next one on the same worker looks for it.
func (c *cluster) testLayout(t *testing.T) {
	const listen = `node -e 'require("net").createServer().listen(15432, "127.0.0.1", () => { console.log("listening"); %s })'`
	first, second := c.tenant(t), c.tenant(t)
	first.script("leaves", `for dir in /tmp /dev/shm /share /home/runner ~/.cache ~/.mounted; do echo canary >$dir/left; done
echo changed >~/.baked; mkdir /tmp/locked && touch /tmp/locked/left && chmod 0 /tmp/locked
(setsid `+fmt.Sprintf(listen, "")+` left-behind >/tmp/daemon 2>&1 &)
until grep -s listening /tmp/daemon; do sleep 0.1; done; ls /home/pulumi/left`)
	assert.Equal(t, "listening\n/home/pulumi/left\n", first.printed("leaves"))

	const looks = `echo "$PWD $HOME $(cat ~/.baked) $(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace)"
test "$(grep ":$(id -u):" /etc/passwd | cut -d: -f6)" -ef ~ && echo "passwd agrees"
(exec 3<>/dev/ptmx) && touch /dev/shm/own && echo "terminals and shared memory"
`
	second.script("looks", looks+`ls -d /tmp/left /tmp/locked /dev/shm/left /share/left ~/left ~/.cache/left ~/.mounted/left 2>/dev/null
grep -L CERTIFICATE /home/runner/.mounted/ca.crt /home/pulumi/.mounted/ca.crt
cat /proc/[0-9]*/cmdline | grep -a 'left-behin[d]' | grep -av cmdline
cat /var/run/holdfast/kubernetes/token 2>/dev/null; ls /var/lib/holdfast/cache 2>/dev/null; cat /proc/1/environ 2>/dev/null
`+fmt.Sprintf(listen, "process.exit()"))
	const common = "/tmp/%[1]s-%[2]s /home/runner baked %[1]s\npasswd agrees\nterminals and shared memory\n"
	assert.Equal(t, fmt.Sprintf(common, second.Namespace, "looks")+"listening\n", second.printed("looks"))

	first.script("returns", "cat ~/.cache/left")
	assert.Equal(t, "canary\n", first.printed("returns"), "a namespace keeps its cache")

	second.script("apart", looks, func(s *terraformv1.TerraformSpec) { s.Isolation = holdfastv1.PodIsolation })
	assert.Equal(t, fmt.Sprintf(common, second.Namespace, "apart"), second.printed("apart"))
}

// A worker's loopback and memory are one run's alone, and runs in pods do not wait for them.
func (c *cluster) testOneSandbox(t *testing.T) {
	first, second := c.tenant(t), c.tenant(t)
	gate := first.Cloud.Hold(localcloud.Create, "app")
	first.create("app")
	first.AwaitGate(gate)

	second.create("waits")
	second.create("apart", inPod)
	second.AwaitReady("apart")
	assert.Equal(t, []string{"apart"}, second.Names())
	gate.Release()
	second.AwaitReady("waits")
}

func (c *cluster) testOutOfMemory(t *testing.T) {
	const hog = `node -e 'for (const kept = [];;) kept.push(Buffer.alloc(1 << 24, 1))'`
	w, bystander := c.tenant(t), c.tenant(t)
	bystander.create("apart", inPod)
	gate := bystander.holdUpdates("apart")
	before := c.worker(t)

	w.script("sandboxed", hog)
	w.AwaitReason("terraform/sandboxed", "OutOfMemory", "the limit of its worker is 2Gi", "worker.resources.limits.memory")
	w.script("limited", hog, func(s *terraformv1.TerraformSpec) {
		s.RunnerPodTemplate.Spec = harness.JSON(map[string]any{"resources": map[string]any{"limits": map[corev1.ResourceName]string{corev1.ResourceMemory: "600Mi"}}})
	})
	w.AwaitReason("terraform/limited", "OutOfMemory", "the limit of its pod is 600Mi")

	gate.Release()
	bystander.assertUndisturbed("apart")
	after := c.worker(t)
	assert.Equal(t, before.UID, after.UID)
	assert.Zero(t, after.Status.ContainerStatuses[0].RestartCount)
}
