package kinds

import (
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"holdfast.dev/holdfast/deploy"
)

func shippedCRDs(t *testing.T) map[string]apiextensionsv1.CustomResourceDefinitionSpec {
	t.Helper()
	specs := map[string]apiextensionsv1.CustomResourceDefinitionSpec{}
	for _, text := range deploy.CRDs() {
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, yaml.Unmarshal(text, &crd))
		specs[crd.Name] = crd.Spec
	}
	return specs
}

func TestEveryRowIsComplete(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, AddToScheme(scheme))
	for _, k := range All() {
		for field, value := range reflect.ValueOf(k).Fields() {
			require.False(t, value.IsZero() && field.Name != "ShortName", "%s lacks %s", k.Name, field.Name)
		}
		types := scheme.KnownTypes(k.Resource.GroupVersion())
		assert.Equal(t, types[k.Name], reflect.TypeOf(k.New()).Elem())
		assert.Equal(t, types[k.Name+"List"], reflect.TypeOf(k.NewList()).Elem())
	}
}

func TestEveryRowMatchesItsCRD(t *testing.T) {
	crds := shippedCRDs(t)
	var quotedNames []string
	for _, k := range All() {
		quotedNames = append(quotedNames, strconv.Quote(k.Name))
	}
	for _, k := range All() {
		t.Run(k.Name, func(t *testing.T) {
			crd, shipped := crds[k.CRD()]
			require.True(t, shipped, "the chart has no CRD %s; run make generate", k.CRD())
			assert.Equal(t, k.Name, crd.Names.Kind)
			assert.ElementsMatch(t, crd.Names.ShortNames, slices.DeleteFunc([]string{k.ShortName}, func(name string) bool { return name == "" }))

			i := slices.IndexFunc(crd.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })
			require.Equal(t, k.Resource.Version, crd.Versions[i].Name)
			prerequisites := crd.Versions[i].Schema.OpenAPIV3Schema.Properties["spec"].Properties[k.PrerequisitesField]
			require.NotNil(t, prerequisites.Items, "spec.%s is not a list", k.PrerequisitesField)
			var enum []string
			for _, value := range prerequisites.Items.Schema.Properties["kind"].Enum {
				enum = append(enum, string(value.Raw))
			}
			assert.ElementsMatch(t, quotedNames, enum, "the enum of KindName, in api/holdfast/v1alpha1, must list every row")
		})
	}
}

func TestEveryCRDWithALifecycleHasARow(t *testing.T) {
	for name, crd := range shippedCRDs(t) {
		_, hasLifecycle := crd.Versions[0].Schema.OpenAPIV3Schema.Properties["status"].Properties["lifecycle"]
		_, hasRow := Named(crd.Names.Kind)
		assert.Equal(t, hasLifecycle, hasRow, name)
	}
}

// Manifests cannot read the table, so each repeats the kinds.
func TestManifestsNameEveryKind(t *testing.T) {
	for _, k := range All() {
		for file, want := range map[string]string{
			"helm/files/rbac/controller.yaml": "- " + k.Resource.Resource + "/status\n",
			"helm/templates/rbac.yaml":        `"` + k.Resource.Resource + `" "` + k.Resource.Resource + `/status"`,
			"argocd/health.yaml":              k.Resource.Group + "_" + k.Name + ":",
		} {
			text, err := os.ReadFile("../../deploy/" + file)
			require.NoError(t, err)
			assert.Contains(t, string(text), want, "deploy/%s lacks %s", file, k.Name)
		}
	}
}
