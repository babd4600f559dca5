package cluster

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/source/tarball"
	"holdfast.dev/holdfast/tests/harness"
)

// sourceCRD stands in for Flux's, since the cluster has no network to get that with.
const sourceCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gitrepositories.source.toolkit.fluxcd.io
spec:
  group: source.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: GitRepository, plural: gitrepositories}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// publish serves a module where pods reach it, as the source "module".
func (w *tenant) publish(module string) {
	crd := &unstructured.Unstructured{}
	require.NoError(w.t, yaml.Unmarshal([]byte(sourceCRD), crd))
	require.NoError(w.t, client.IgnoreAlreadyExists(w.Client.Create(w.t.Context(), crd)))

	archive, err := tarball.PackFiles(map[string][]byte{"main.tf": []byte(module)})
	require.NoError(w.t, err)
	listener, err := new(net.ListenConfig).Listen(w.t.Context(), "tcp", net.JoinHostPort(w.cluster.nodeIP, "0"))
	require.NoError(w.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = out.Write(archive) })}}
	server.Start()
	w.t.Cleanup(server.Close)

	w.Await("the source's kind to be served", func() error {
		return client.IgnoreAlreadyExists(w.Client.Create(w.t.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": harness.FluxAPIVersion, "kind": "GitRepository", "metadata": map[string]any{"namespace": w.Namespace, "name": "module"},
			"status": map[string]any{"artifact": map[string]any{"url": server.URL, "revision": "v1", "digest": fmt.Sprintf("sha256:%x", sha256.Sum256(archive))}},
		}}))
	})
}

// Both keep their state in a Secret: the one through a token, and the other as its pod's account.
func (c *cluster) testTerraform(t *testing.T) {
	t.Parallel()
	w := c.tenant(t)
	w.AllowRunner()
	w.Secret("files", map[string]string{"note": "a note at home"})
	w.publish(`variable "note" {}
resource "terraform_data" "it" { input = file(var.note) }
output "note" { value = terraform_data.it.output }`)

	env := []corev1.EnvVar{{Name: "TF_VAR_note", Value: "/home/runner/note"}}
	for name, pod := range map[string]map[string]any{
		"sandboxed": {"env": env},
		"podded":    {"env": env, "image": testImage, "resources": map[string]any{"limits": map[string]string{"memory": "1Gi"}}},
	} {
		require.NoError(t, w.Client.Create(t.Context(), w.NewTerraform(name, func(s *terraformv1.TerraformSpec) {
			s.SourceRef.Name, s.RunnerPodTemplate.Spec = "module", harness.JSON(pod)
			s.FileMappings = []terraformv1.FileMapping{{SecretRef: terraformv1.SecretKeyReference{Name: "files", Key: "note"}, Location: "home", Path: "note"}}
			s.WriteOutputsToSecret = &holdfastv1.OutputsSecret{Name: name}
		})))
		w.AwaitReady("terraform/" + name)
		assert.Equal(t, "a note at home", w.SecretData(name)["note"])
		assert.Contains(t, w.State("tfstate-default-"+name), "terraform_data")

		w.Delete("terraform/" + name)
		w.AwaitGone("terraform/" + name)
		assert.NotContains(t, w.State("tfstate-default-"+name), "terraform_data")
	}
	w.awaitNoPods()
}
