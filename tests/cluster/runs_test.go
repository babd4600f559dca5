package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func (c *cluster) testSandbox(t *testing.T) {
	t.Parallel()
	w := c.tenant(t)
	gate := w.Cloud.Hold(localcloud.Create, "app")
	w.create("app")
	w.AwaitGate(gate)
	assert.Empty(t, w.pods())
	gate.Release()

	w.AwaitReady("app")
	assert.Equal(t, "v1", w.Value("app"))
	w.destroy("app")
}

func (c *cluster) testPod(t *testing.T) {
	t.Parallel()
	w := c.tenant(t)
	require.NoError(t, c.client.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: w.Meta("deployer")}))
	gate := w.Cloud.Hold(localcloud.Create, "app")
	w.create("app", inPod, func(s *spec) { s.ServiceAccountName = "deployer" })
	w.AwaitGate(gate)
	pods := w.pods()
	require.NotEmpty(t, pods)
	for _, pod := range pods {
		assert.Equal(t, "deployer", pod.Spec.ServiceAccountName)
		assert.NotContains(t, string(harness.JSON(pod.Spec).Raw), "TEMPORAL")
	}
	gate.Release()

	w.AwaitReady("app")
	assert.Equal(t, "v1", w.Value("app"))
	w.awaitNoPods()
	assert.Contains(t, w.holdfast("logs", "app"), "app created", "the log outlives the pod")
	w.destroy("app")
	w.awaitNoPods()
}

// The program is in a volume, and only an init container knows where the cloud is.
func (c *cluster) testPodTemplate(t *testing.T) {
	t.Parallel()
	w := c.tenant(t)
	w.ConfigMap("project", map[string]string{"Pulumi.yaml": things{"local": "from a volume"}.ProjectFile("local")})
	pod := corev1.PodSpec{
		Volumes: []corev1.Volume{{Name: "project", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "project"}},
		}}},
		InitContainers: []corev1.Container{{
			Name: "export", Image: testImage, Command: []string{"put", "$(PULUMI_ENV)", "LOCALCLOUD_ENDPOINT=" + w.Cloud.URL},
			VolumeMounts:    []corev1.VolumeMount{{Name: "share", MountPath: "/share"}},
			SecurityContext: restrictedContainer,
		}},
		Containers: []corev1.Container{{Name: "pulumi", VolumeMounts: []corev1.VolumeMount{{Name: "project", MountPath: "/project"}}}},
	}
	w.create("app", func(s *spec) {
		delete(s.EnvRefs, "LOCALCLOUD_ENDPOINT")
		s.ProgramRef = nil
		s.WorkspaceTemplate = &pulumiv1.WorkspaceTemplate{Spec: pulumiv1.WorkspaceSpec{
			Local: &pulumiv1.LocalSource{Dir: "/project"}, PodTemplate: harness.JSON(map[string]any{"spec": pod}),
		}}
	})

	w.AwaitReady("app")
	assert.Equal(t, "from a volume", w.Value("local"))
	w.destroy("app")
}

func (c *cluster) testBadImage(t *testing.T) {
	t.Parallel()
	w := c.tenant(t)
	w.create("app", func(s *spec) {
		// The policy keeps the kubelet from asking a registry.
		s.WorkspaceTemplate = &pulumiv1.WorkspaceTemplate{Spec: pulumiv1.WorkspaceSpec{Image: "holdfast/missing:1", ImagePullPolicy: "Never"}}
	})
	w.awaitMessage("app", "holdfast/missing:1")
	w.destroy("app")
}

func (c *cluster) testQuota(t *testing.T) {
	t.Parallel()
	w := c.tenant(t)
	quota := &corev1.ResourceQuota{ObjectMeta: w.Meta("no-pods"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}}}
	require.NoError(t, c.client.Create(t.Context(), quota))
	w.Await("the quota to count", func() error {
		require.NoError(t, c.client.Get(t.Context(), client.ObjectKeyFromObject(quota), quota))
		return harness.Unless(len(quota.Status.Used) > 0, "it has no status")
	})
	for _, name := range []string{"deleted", "patient"} {
		w.create(name, inPod)
		w.awaitMessage(name, "exceeded quota: no-pods")
	}
	w.destroy("deleted")

	require.NoError(t, c.client.Delete(t.Context(), quota))
	w.AwaitReady("patient")
}
