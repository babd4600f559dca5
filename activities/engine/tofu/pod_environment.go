package tofu

import (
	"cmp"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"holdfast.dev/holdfast/internal/layout"
)

// addPodEnvironment adds to env what a module could count on in a pod of tofu-controller's.
func (e *tofuEngine) addPodEnvironment(env map[string]string) {
	env["POD_NAMESPACE"] = cmp.Or(env["POD_NAMESPACE"], e.options.Namespace)

	// A destroy may have to go without its service account. A Kubernetes client with no configuration would then ask
	// localhost, and take any 404 from there for a deleted resource. Given this address, which is not valid, it fails
	// before it connects. It looks at the address only if there is a token.
	if e.job.Inputs.Placement.ServiceAccount == "" || e.job.Kubeconfig != "" || env["KUBERNETES_SERVICE_HOST"] != "" {
		return
	}
	token := filepath.Join(layout.Account, corev1.ServiceAccountTokenKey)
	if _, err := os.Stat(token); err == nil || os.WriteFile(token, []byte("none"), 0o600) == nil {
		env["KUBERNETES_SERVICE_HOST"], env["KUBERNETES_SERVICE_PORT"] = "this-run-has-no-service-account", "none"
	}
}
