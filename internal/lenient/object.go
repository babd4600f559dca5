package lenient

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	k8sjson "sigs.k8s.io/json"

	"holdfast.dev/holdfast/internal/jsonshape"
)

// Faults name the first value that was left out of an object's status, and of the rest of it.
type Faults struct{ Spec, Status string }

// Object decodes a Kubernetes object, and fails only if the text is no JSON object. It
// leaves out what does not fit, and what puts the spec past the limits of jsonshape.
func Object[T any](text []byte, into *T) (Faults, error) {
	if jsonshape.Of(text).Check() == nil && !mayHoldSlowQuantity(text) && k8sjson.UnmarshalCaseSensitivePreserveInts(text, into) == nil {
		return Faults{}, nil
	}
	var sections map[string]json.RawMessage
	if err := json.Unmarshal(text, &sections); err != nil {
		return Faults{}, err
	}

	var spec, status error
	eachField(reflect.ValueOf(into).Elem(), func(name string, field reflect.Value) {
		switch section, given := sections[name]; {
		case !given:
		case name == "status":
			status = decode(name, section, field)
		case name == "metadata": // Its managed fields are as large as all the rest.
			spec = cmp.Or(spec, decode(name, section, field))
		default:
			spec = cmp.Or(spec, decodeBounded(name, section, field))
		}
	})
	return Faults{Spec: textOf(spec), Status: textOf(status)}, nil
}

// decodeBounded reads only the small fields of a section that is past the limits. A deletion still needs those.
func decodeBounded(path string, text []byte, into reflect.Value) error {
	const smallField, mostFields = 1000, 1000
	excess := jsonshape.Of(text).Check()
	if excess == nil {
		return decode(path, text, into)
	}

	var fields map[string]json.RawMessage
	_ = json.Unmarshal(text, &fields) // Anything but an object has none.
	culprit, small := path, map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch shape := jsonshape.Of(fields[name]); {
		case shape.Depth >= jsonshape.MaxDepth:
			culprit = child(path, name)
		case shape.Values <= smallField && len(fields) <= mostFields:
			small[name] = fields[name]
		}
	}
	text, _ = json.Marshal(small) // It was decoded from JSON.
	_ = decode(path, text, into)  // The excess comes first.
	return fmt.Errorf("%s %w", culprit, excess)
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
