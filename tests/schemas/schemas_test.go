// Package schemas tests that the Go types can hold all that the CRDs accept.
package schemas

import (
	"encoding/json"
	"flag"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/deploy"
)

// TestMain fixes the seed. The flags -rapid.seed and -rapid.checks still win.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")
	m.Run()
}

// served is one version of a kind, with the type that the controller reads it into.
type served struct {
	schema *spec.Schema
	goType reflect.Type
}

func eachServed(t *testing.T, test func(*testing.T, served)) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(holdfastv1.AddToScheme, pulumiv1.AddToScheme, terraformv1.AddToScheme, cfnv1.AddToScheme)
	require.NoError(t, builder.AddToScheme(scheme))
	require.NotEmpty(t, deploy.CRDs())
	for _, file := range deploy.CRDs() {
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, yaml.Unmarshal(file, &crd))
		var goType reflect.Type
		for _, version := range crd.Spec.Versions {
			if version.Storage {
				goType = scheme.AllKnownTypes()[schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}]
			}
		}
		require.NotNil(t, goType, crd.Name)
		for _, version := range crd.Spec.Versions {
			t.Run(crd.Spec.Names.Kind+"."+version.Name, func(t *testing.T) { test(t, served{schemaOf(t, version), goType}) })
		}
	}
}

func schemaOf(t *testing.T, version apiextensionsv1.CustomResourceDefinitionVersion) *spec.Schema {
	var props apiextensions.JSONSchemaProps
	require.NoError(t, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &props, nil))
	structural, err := structuralschema.NewStructural(&props)
	require.NoError(t, err)
	require.Empty(t, structuralschema.ValidateStructural(nil, structural))

	// The library enforces the formats of integers, but the API servers that Holdfast supports do not all.
	visitor := structuralschema.Visitor{Structural: func(s *structuralschema.Structural) bool {
		if s.Type == "integer" && s.ValueValidation != nil {
			s.ValueValidation.Format = ""
		}
		return true
	}}
	visitor.Visit(structural)
	// The API server decodes these into Go types itself.
	for _, name := range []string{"apiVersion", "kind", "metadata"} {
		delete(structural.Properties, name)
	}
	return structural.ToKubeOpenAPI()
}

// undecoded says what of a value does not fit the Go type.
func (s served) undecoded(t require.TestingT, value any) holdfastv1.Undecoded {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	object := reflect.New(s.goType)
	require.NoError(t, json.Unmarshal(text, object.Interface()), "%s", text)
	return object.Elem().FieldByName("Undecoded").Interface().(holdfastv1.Undecoded)
}

func TestAllThatASchemaAcceptsDecodes(t *testing.T) {
	eachServed(t, func(t *testing.T, s served) {
		objects := valuesOf(s.schema).Filter(func(value any) bool { return accepts(s.schema, value) })
		rapid.Check(t, func(t *rapid.T) { require.Zero(t, s.undecoded(t, objects.Draw(t, "object"))) })
	})
}

// Chance seldom reaches a deep field with just the value that breaks it.
func TestEveryFieldDecodesAtItsEdges(t *testing.T) {
	eachServed(t, func(t *testing.T, s served) {
		tried := 0
		eachEdge(s.schema, func(value any) {
			tried++
			assert.Zero(t, s.undecoded(t, value))
		})
		assert.Greater(t, tried, len(edges))
	})
}

func TestSchemasAcceptWhatPeopleWrite(t *testing.T) {
	wanted := map[string][]any{
		"divisor":            {int64(1), int64(1 << 40), "1", "1m", "1Mi", "1Gi", "1k", "1e3", "1E6", "0.001", "0"},
		"parallel":           {int64(0), int64(-1), int64(2147483647)},
		"parallelism":        {int64(0), int64(256)},
		"lastTransitionTime": {"2030-01-02T03:04:05Z", "2030-01-02T03:04:05.123456789-07:00"},
		"stuckAfter":         {"1h0m0s", "87600h0m0s", "1m30.5s", "500ms"},
		"maxConcurrency":     {int64(1), int64(2147483647)},
	}
	seen := map[string]bool{}
	var check func(t *testing.T, name string, schema *spec.Schema)
	check = func(t *testing.T, name string, schema *spec.Schema) {
		for _, value := range wanted[name] {
			seen[name] = true
			assert.True(t, accepts(schema, value), "%s: %v", name, value)
		}
		if schema.Items != nil {
			check(t, "", schema.Items.Schema)
		}
		for name, field := range schema.Properties {
			check(t, name, &field)
		}
	}
	eachServed(t, func(t *testing.T, s served) { check(t, "", s.schema) })
	assert.Len(t, seen, len(wanted))
}
