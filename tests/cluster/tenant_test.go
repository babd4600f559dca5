package cluster

import (
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

type (
	spec   = pulumiv1.StackSpec
	things = harness.Things
)

// tenant is a namespace at the restricted level, with a cloud and a bucket of its own.
// Of World's methods, only those that need no more than Kubernetes work.
type tenant struct {
	*harness.World

	cluster *cluster
	backend string
	t       *testing.T
}

func (c *cluster) tenant(t *testing.T) *tenant {
	t.Helper()
	cloud, err := localcloud.Listen(net.JoinHostPort(c.nodeIP, "0"))
	require.NoError(t, err)
	t.Cleanup(cloud.Close)
	namespace := restricted(metav1.ObjectMeta{GenerateName: "tenant-"})
	require.NoError(t, c.client.Create(t.Context(), namespace))
	c.dumpOnFailure(t, namespace.Name)

	world := &harness.World{Env: &harness.Env{Client: c.client}, Namespace: namespace.Name, Cloud: cloud}
	backend := strings.Replace(c.aws.Bucket(namespace.Name), c.aws.URL, c.awsForPods.URL, 1)
	return &tenant{World: world.With(t), cluster: c, backend: backend, t: t}
}

// holdfast runs a command of the CLI in the tenant's namespace, which must succeed.
func (w *tenant) holdfast(args ...string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), filepath.Join(*images, "bin", "holdfast"), append(args, "-n", w.Namespace)...)
	cmd.Env = w.cluster.environ
	output, err := cmd.CombinedOutput()
	require.NoError(w.t, err, "%s", output)
	return string(output)
}

func inPod(s *spec) { s.Isolation = holdfastv1.PodIsolation }

// create makes a Stack whose Program has one thing of the same name, with the value "v1".
func (w *tenant) create(name string, edits ...func(*spec)) {
	w.t.Helper()
	w.Program(name, things{name: "v1"})
	w.stack(name, edits...)
}

// stack makes a Stack whose state is in the tenant's bucket.
func (w *tenant) stack(name string, edits ...func(*spec)) {
	w.t.Helper()
	w.Stack(name, append(edits, w.cluster.awsForPods.Use, func(s *spec) {
		s.Backend, s.RetryMaxBackoffDurationSeconds = w.backend, 5
		s.EnvRefs["PULUMI_SKIP_UPDATE_CHECK"] = harness.Literal("true")
		s.EnvRefs["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = harness.Literal("true")
	})...)
}

// holdUpdates changes each Stack's thing to "v2", and returns once all the updates are in flight.
func (w *tenant) holdUpdates(names ...string) *localcloud.Gate {
	w.t.Helper()
	for _, name := range names {
		w.AwaitReady(name)
	}
	gate := w.Cloud.Hold(localcloud.Update, "")
	for _, name := range names {
		w.Program(name, things{name: "v2"})
	}
	for _, name := range names {
		w.Await(name+" to begin its update", func() error { return harness.Unless(len(w.updates(name)) > 0, "%v", w.Writes()) })
	}
	return gate
}

func (w *tenant) updates(name string) []localcloud.Write {
	return slices.DeleteFunc(w.Cloud.Writes(), func(write localcloud.Write) bool { return write.Op != localcloud.Update || write.Name != name })
}

// assertUndisturbed checks that each held update went through at its first attempt.
func (w *tenant) assertUndisturbed(names ...string) {
	w.t.Helper()
	for _, name := range names {
		for _, run := range w.AwaitRuns(name, 2).History {
			assert.Equal(w.t, "succeeded", run.Outcome, name)
		}
		assert.Equal(w.t, "v2", w.Value(name))
		assert.Len(w.t, w.updates(name), 1, name)
		for _, event := range w.Events(name) {
			assert.Equal(w.t, corev1.EventTypeNormal, event.Type, "%s: %s", name, event.Message)
		}
	}
	w.assertUnlocked()
}

func (w *tenant) assertUnlocked() {
	w.t.Helper()
	keys := w.cluster.aws.S3(http.MethodGet, w.Namespace+"?list-type=2", "")
	assert.Contains(w.t, keys, ".pulumi/stacks/")
	assert.NotContains(w.t, keys, ".pulumi/locks/")
}

func (w *tenant) pods() []corev1.Pod {
	w.t.Helper()
	var pods corev1.PodList
	require.NoError(w.t, w.Client.List(w.t.Context(), &pods, client.InNamespace(w.Namespace)))
	return pods.Items
}

func (w *tenant) awaitNoPods() {
	w.t.Helper()
	w.Await("the runs' pods to go", func() error { return harness.Unless(len(w.pods()) == 0, "some are left") })
}

// destroy deletes the Stacks, which must be all that the tenant has deployed.
func (w *tenant) destroy(names ...string) {
	w.t.Helper()
	w.Delete(names...)
	w.AwaitGone(names...)
	assert.Empty(w.t, w.Names())
	assert.Empty(w.t, w.Orphans())
}

func (w *tenant) awaitMessage(name, phrase string) {
	w.t.Helper()
	w.AwaitStatus(name, "to say "+phrase, func(s harness.Status) bool {
		return slices.ContainsFunc(s.Conditions, func(c metav1.Condition) bool { return strings.Contains(c.Message, phrase) })
	})
}
