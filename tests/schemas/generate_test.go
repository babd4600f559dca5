package schemas

import (
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"pgregory.net/rapid"
)

// The values at which a schema and a Go type are most likely to disagree.
var (
	edgeNumbers = []any{
		int64(0), int64(1), int64(-1), int64(math.MaxInt32), int64(math.MaxInt32 + 1), int64(math.MinInt32), int64(math.MinInt32 - 1),
		int64(9999999999), int64(math.MaxInt64), int64(math.MinInt64), 1.0, 1.5, 3e9, 1e18, 1e19, -1e19, 1e21, 1e300, 1e-300,
	}
	edgeTexts = []any{
		"", "a", "null", "1", "50%", "\x00", "日本\n", strings.Repeat("9", 300),
		"1s", "1h30m", "1d", "-1s", "1.5µs", "2562048h", "9999999999999999999s", "Never",
		"1Mi", "1e1.5", "1e.5", "1e3", "1e-99", "1e-999999999", "1e999999999", "1e99999999999999999999", ".", "+.5Ki",
		"2030-01-02T03:04:05Z", "2030-01-02t03:04:05z", "2030-01-02T03:04:05.123456789012+01:00", "2030-01-02T03:04:05x5Z", "2030-01-02T03:04:05+99:99",
		"2030-01-02T03:04:05ZTx", "2030-01-02T03:04:05", "2030-02-30T03:04:05Z", "2030-01-02T23:59:60Z", "0000-01-01T00:00:00Z", "2030-01-02",
	}
	edges = slices.Concat(edgeNumbers, edgeTexts, []any{nil, true, []any{}, []any{nil}, map[string]any{}, map[string]any{"a": nil}})
)

// dateTimes is wider than the format date-time, which is wider than RFC 3339.
const dateTimes = `^[0-9]{4}-0[1-9]-[01][1-9][Tt][01][0-9]:[0-5][0-9]:[0-5][0-9]([.,x][0-9]{1,12})?([Zz]|[+-][0-9]{2}:[0-9]{2})$`

// accepts is the API server's validation, less its CEL rules: those can only refuse more.
func accepts(schema *spec.Schema, value any) bool {
	return validate.NewSchemaValidator(schema, nil, "", strfmt.Default).Validate(value).IsValid()
}

// valuesOf generates values that the schema is likely to accept. It filters each leaf by
// itself, as hardly any whole object would pass otherwise.
func valuesOf(schema *spec.Schema) *rapid.Generator[any] {
	switch {
	case schema.Items != nil:
		return listsOf(schema)
	case len(schema.Properties) > 0:
		return objectsOf(schema)
	case schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
		return rapid.MapOfN(rapid.StringN(0, 3, -1), valuesOf(schema.AdditionalProperties.Schema), 0, 2).AsAny()
	case len(schema.Enum) > 0:
		return rapid.SampledFrom(schema.Enum)
	}
	var choices []*rapid.Generator[any]
	if accepted := acceptedEdges(schema); len(accepted) > 0 {
		choices = append(choices, rapid.SampledFrom(accepted))
	}
	switch {
	case schema.Pattern != "":
		choices = append(choices, rapid.StringMatching(schema.Pattern).AsAny())
	case schema.Format == "date-time":
		choices = append(choices, rapid.StringMatching(dateTimes).AsAny())
	case schema.Type.Contains("string"):
		choices = append(choices, rapid.StringN(0, 8, -1).AsAny())
	case schema.Type.Contains("integer"):
		choices = append(choices, rapid.Int64().AsAny())
	case keepsUnknownFields(schema):
		choices = append(choices, anyJSON(3))
	}
	return rapid.Custom(func(t *rapid.T) any {
		if value := rapid.OneOf(choices...).Draw(t, ""); accepts(schema, value) {
			return value
		}
		return choices[0].Draw(t, "")
	})
}

func acceptedEdges(schema *spec.Schema) []any {
	return slices.DeleteFunc(slices.Clone(edges), func(value any) bool { return !accepts(schema, value) })
}

func keepsUnknownFields(schema *spec.Schema) bool {
	keeps, _ := schema.Extensions.GetBool("x-kubernetes-preserve-unknown-fields")
	return keeps
}

func listsOf(schema *spec.Schema) *rapid.Generator[any] {
	least := 0
	if schema.MinItems != nil {
		least = int(*schema.MinItems)
	}
	return rapid.SliceOfN(valuesOf(schema.Items.Schema), least, least+2).AsAny()
}

func objectsOf(schema *spec.Schema) *rapid.Generator[any] {
	names, fields := slices.Sorted(maps.Keys(schema.Properties)), map[string]*rapid.Generator[any]{}
	for name, field := range schema.Properties {
		fields[name] = valuesOf(&field)
	}
	return rapid.Custom(func(t *rapid.T) any {
		object := map[string]any{}
		if keepsUnknownFields(schema) {
			object = rapid.MapOfN(anyKey, anyJSON(2), 0, 2).Draw(t, "")
		}
		for _, name := range names {
			delete(object, name)
			full := schema.MaxProperties != nil && len(object) >= int(*schema.MaxProperties)
			if wanted := rapid.Bool().Draw(t, ""); slices.Contains(schema.Required, name) || !full && (wanted || schema.MinProperties != nil) {
				object[name] = fields[name].Draw(t, "")
			}
		}
		return object
	})
}

// anyKey has names that Go types beneath schemaless fields give a meaning to.
var anyKey = rapid.SampledFrom([]string{"", "a", "type", "default", "protect", "aliases", "customTimeouts", "create", "providers", "spec", "limits"})

func anyJSON(depth int) *rapid.Generator[any] {
	if depth == 0 {
		return rapid.SampledFrom(edges)
	}
	inner := anyJSON(depth - 1)
	return rapid.OneOf(rapid.SampledFrom(edges), rapid.SliceOfN(inner, 0, 2).AsAny(), rapid.MapOfN(anyKey, inner, 0, 2).AsAny())
}

// eachEdge calls visit with every edge that any leaf accepts, alone in an otherwise empty value.
func eachEdge(schema *spec.Schema, visit func(value any)) {
	switch {
	case schema.Items != nil:
		eachEdge(schema.Items.Schema, func(value any) { visit([]any{value}) })
	case len(schema.Properties) > 0:
		for name, field := range schema.Properties {
			eachEdge(&field, func(value any) { visit(map[string]any{name: value}) })
		}
	case schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
		eachEdge(schema.AdditionalProperties.Schema, func(value any) { visit(map[string]any{"a": value}) })
	default:
		for _, value := range acceptedEdges(schema) {
			visit(value)
		}
	}
}
