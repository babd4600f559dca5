package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestADestroyGoesToTheAccountThatWasDeployedTo(t *testing.T) {
	endpoint := func(url string) map[string]string { return map[string]string{"endpoint": url} }
	terraform := func(from *corev1.EnvVarSource) func(*harness.World) {
		return func(w *harness.World) {
			w.Terraform("app", things{"a": "1"}.Module(), func(s *tfSpec) {
				s.RunnerPodTemplate.Spec = harness.JSON(map[string]any{"env": []corev1.EnvVar{{Name: "LOCALCLOUD_ENDPOINT", ValueFrom: from}}})
			})
		}
	}
	configMap := &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "account"}, Key: "endpoint"}}
	for name, test := range map[string]struct {
		object string
		deploy func(*harness.World)
	}{
		"a Terraform's ConfigMap": {tfApp, terraform(configMap)},
		"a Terraform's Secret":    {tfApp, terraform(harness.SecretKey("account", "endpoint"))},
		"a Stack's Secret": {"stack/app", func(w *harness.World) {
			w.Program("app", things{"a": "1"})
			w.Stack("app", quickRetry, func(s *spec) {
				s.EnvRefs["LOCALCLOUD_ENDPOINT"] = harness.FromSecret("account", "endpoint")
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.Shared(t)
			other, err := localcloud.Start()
			require.NoError(t, err)
			t.Cleanup(other.Close)
			w.Secret("account", endpoint(w.Cloud.URL))
			w.ConfigMap("account", endpoint(w.Cloud.URL))
			test.deploy(w)
			w.AwaitReady(test.object)

			// With no source, the edits reach no apply.
			w.DropSource(test.object)
			w.AwaitStatus(test.object, "to miss its source", func(s harness.Status) bool { return !s.Ready() })
			w.Secret("account", endpoint(other.URL))
			w.ConfigMap("account", endpoint(other.URL))
			w.Delete(test.object)
			w.AwaitGone(test.object)
			assert.Empty(t, w.Names())
			assert.Empty(t, other.Writes())
			assert.Empty(t, w.Orphans())
		})
	}
}
