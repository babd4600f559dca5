package controller

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"holdfast.dev/holdfast/controller/internal/kind"
)

const shippedCRDs = "../deploy/helm/files/crds/"

func readCRD(t *testing.T, file string) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal(text, &crd))
	return &crd
}

// A write through a version with fewer fields would prune the rest.
func TestAllVersionsOfAKindShareOneSchema(t *testing.T) {
	files, err := filepath.Glob(shippedCRDs + "*.yaml")
	require.NoError(t, err)
	compared := 0
	for _, file := range files {
		versions := readCRD(t, file).Spec.Versions
		for _, version := range versions[1:] {
			assert.Equal(t, versions[0].Schema.OpenAPIV3Schema.Properties, version.Schema.OpenAPIV3Schema.Properties, file)
			compared++
		}
	}
	assert.Positive(t, compared)
}

// Flux's health checks take an object with no status at all to be ready.
func TestNewStackIsNotTakenForReady(t *testing.T) {
	for _, version := range readCRD(t, shippedCRDs+"pulumi.com_stacks.yaml").Spec.Versions {
		initial := version.Schema.OpenAPIV3Schema.Properties["status"].Default
		require.NotNil(t, initial, version.Name)
		assert.JSONEq(t, `{"observedGeneration": -1}`, string(initial.Raw))
	}
}

func TestOnlyKindsWithOurCRDAreServed(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, apiextensionsv1.AddToScheme(scheme))
	kinds := []kind.Kind{{Name: "Stack", CRD: "stacks.pulumi.com"}, {Name: "Absent", CRD: "absents.example.com"}}
	crd := readCRD(t, shippedCRDs+"pulumi.com_stacks.yaml")

	served, err := servedKinds(t.Context(), fake.NewClientBuilder().WithScheme(scheme).WithObjects(crd.DeepCopy()).Build(), kinds, logr.Discard())
	require.NoError(t, err)
	require.Len(t, served, 1)
	assert.Equal(t, "Stack", served[0].Name)

	delete(crd.Spec.Versions[1].Schema.OpenAPIV3Schema.Properties["status"].Properties, "lifecycle")
	_, err = servedKinds(t.Context(), fake.NewClientBuilder().WithScheme(scheme).WithObjects(crd).Build(), kinds, logr.Discard())
	require.ErrorContains(t, err, "lacks status.lifecycle in v1alpha1; apply Holdfast's CRDs")
}
