package modules

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/toolchain"
)

// apartVariable marks the copy of a test that runs in namespaces of its own.
const apartVariable = "HOLDFAST_TEST_APART"

// runApart runs the test again with a network of its own, and an empty folder where a service account would be.
func runApart(t *testing.T) {
	unshare := []string{"--map-root-user", "--net", "--mount"}
	if output, err := exec.Command("unshare", append(unshare, "ip", "link")...).CombinedOutput(); err != nil {
		t.Skipf("The test needs a network namespace: %v: %s", err, output)
	}
	const script = `ip link set lo up && mount -t tmpfs tmpfs /var/run && mkdir -p "$0" && exec "$@"`
	cmd := exec.Command("unshare", append(unshare, "sh", "-c", script, layout.Account, os.Args[0], "-test.run=^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), apartVariable+"=1")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// With no configuration and no service account, the provider would ask localhost, and take a 404 for a deleted resource.
func TestADestroyWithNoAccountDoesNotAskLocalhost(t *testing.T) {
	t.Parallel()
	mirrors, err := toolchain.Mirrors(t.Context(), t.Output(), toolchain.ProviderKubernetes)
	require.NoError(t, err)
	if os.Getenv(apartVariable) == "" {
		runApart(t)
		return
	}
	var asked atomic.Bool
	listener, err := net.Listen("tcp", "127.0.0.1:80")
	require.NoError(t, err)
	localhost := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		asked.Store(true)
		http.NotFound(out, in)
	})}}
	localhost.Start()
	defer localhost.Close()

	deployed := func(provider string) *object {
		o := newObject(t, files{"main.tf": provider + `
resource "kubernetes_config_map_v1" "it" {
  metadata { name = "it" }
}`})
		o.mirror, o.inputs.Placement.ServiceAccount = mirrors[0], "tf-runner"
		require.NoError(t, os.WriteFile(o.stateFile, []byte(`{"version": 4, "serial": 2, "lineage": "it", "resources": [{
			"mode": "managed", "type": "kubernetes_config_map_v1", "name": "it", "provider": "provider[\"registry.opentofu.org/hashicorp/kubernetes\"]",
			"instances": [{"attributes": {"id": "default/it", "metadata": [{"name": "it", "namespace": "default"}]}}]
		}]}`), 0o600))
		return o
	}
	_, err = deployed("").engine().Destroy(t.Context())
	assert.False(t, asked.Load())
	assert.ErrorContains(t, err, "no-service-account")

	_, err = deployed(`provider "kubernetes" { host = "http://127.0.0.1:80" }`).engine().Destroy(t.Context())
	require.NoError(t, err)
	assert.True(t, asked.Load(), "a provider with a host of its own needs no account")
}
