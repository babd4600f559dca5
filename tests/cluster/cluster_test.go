// Package cluster tests the chart and the images on a cluster with a real kubelet.
// It runs only under `make test-cluster`.
package cluster

import (
	"context"
	"flag"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
)

const (
	system    = "holdfast-system"
	testImage = "holdfast/test-worker:0.2.0-dev"
)

var (
	images = flag.String("images", "", "the folder that `make images` wrote; without it the test is skipped")
	chart  = filepath.Join(harness.Root(), "deploy", "helm")
)

// cluster is the one in KUBECONFIG, with an S3 that its pods can reach.
type cluster struct {
	client client.WithWatch
	tools  toolchain.Tools
	// environ holds nothing of the user's but the kubeconfig that they named.
	environ []string
	nodeIP  string

	aws *harness.Moto
	// awsForPods is the same server, at an address of the node's.
	awsForPods *harness.Moto
}

func required(t *testing.T, name, meaning string) string {
	t.Helper()
	value := os.Getenv(name)
	require.NotEmpty(t, value, "set %s to %s", name, meaning)
	return value
}

func connect(t *testing.T) *cluster {
	t.Helper()
	ctrllog.SetLogger(logr.Discard())
	kubeconfig := required(t, "KUBECONFIG", "the kubeconfig of a cluster that can be thrown away")
	c := &cluster{
		nodeIP:  required(t, "NODE_IP", "the address at which pods reach this machine"),
		environ: []string{"KUBECONFIG=" + kubeconfig, "HOME=" + t.TempDir()},
	}

	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	scheme, err := harness.Scheme()
	require.NoError(t, err)
	c.client, err = client.NewWithWatch(config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	c.tools, err = toolchain.Ensure(t.Context(), os.Stderr, toolchain.Helm, toolchain.Kubectl)
	require.NoError(t, err)

	// Being the first write, this stops the test on a cluster that has Holdfast already.
	require.NoError(t, c.client.Create(t.Context(), restricted(metav1.ObjectMeta{Name: system})), "the test needs a fresh cluster")

	c.aws = harness.StartMoto(t)
	c.awsForPods = new(*c.aws)
	c.awsForPods.URL = c.expose(t, c.aws.URL)
	return c
}

func restricted(meta metav1.ObjectMeta) *corev1.Namespace {
	meta.Labels = map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	return &corev1.Namespace{ObjectMeta: meta}
}

// expose returns a URL at which pods reach a loopback server.
func (c *cluster) expose(t *testing.T, loopback string) string {
	t.Helper()
	target, err := url.Parse(loopback)
	require.NoError(t, err)
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	require.NoError(t, proxy.Listener.Close())
	proxy.Listener, err = net.Listen("tcp", net.JoinHostPort(c.nodeIP, "0"))
	require.NoError(t, err)
	proxy.Start()
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func (c *cluster) try(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience+time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.tools.Path(program), args...)
	cmd.Env = c.environ
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (c *cluster) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := c.try(program, args...)
	require.NoError(t, err, "%s %s\n%s", program, strings.Join(args, " "), output)
	return output
}

func (c *cluster) loadImages(t *testing.T) {
	t.Helper()
	load := strings.Fields(required(t, "IMAGE_LOAD", "a command that takes an image archive, such as kind load image-archive"))
	for _, name := range []string{"controller", "test-worker", "test-temporal"} {
		output, err := exec.Command(load[0], append(load[1:], filepath.Join(*images, name+".tar"))...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}

// installTemporal applies the trial manifest, with the same program in an image that needs no registry.
func (c *cluster) installTemporal(t *testing.T) {
	t.Helper()
	const official = "temporalio/temporal:1.7.0"
	manifest, err := os.ReadFile(filepath.Join(harness.Root(), "deploy", "temporal", "trial.yaml"))
	require.NoError(t, err)
	require.Contains(t, string(manifest), official)
	path := filepath.Join(t.TempDir(), "trial.yaml")
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(manifest), official, "holdfast/test-temporal:0.2.0-dev")), 0o600))
	c.run(t, "kubectl", "apply", "-f", path)
}

// release installs or upgrades the chart in dir, and waits for its new pods.
func (c *cluster) release(t *testing.T, dir string, args ...string) {
	t.Helper()
	c.run(t, "helm", append([]string{
		"upgrade", "--install", "holdfast", dir, "--namespace", system, "--values", "testdata/values.yaml",
		"--wait", "--timeout", harness.Patience.String(),
	}, args...)...)
}

// pods lists those of Holdfast's that have the labels, terminating or not.
func (c *cluster) pods(t *testing.T, labels client.MatchingLabels) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	require.NoError(t, c.client.List(t.Context(), &pods, client.InNamespace(system), labels))
	return pods.Items
}

// dumpOnFailure logs, if the test fails, what its reader would look at first.
func (c *cluster) dumpOnFailure(t *testing.T, namespace string) {
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		for _, command := range []string{
			"get pods -A", "get stacks -o wide -n " + namespace, "events -n " + namespace,
			"logs --prefix --tail=25 -l app.kubernetes.io/name=holdfast -n " + system,
		} {
			output, _ := c.try("kubectl", strings.Fields(command)...)
			t.Logf("kubectl %s\n%s", command, output)
		}
	})
}
