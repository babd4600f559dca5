package v1

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Extra contains the keys of a Program's object that its Go type has no field for, or whose value
// does not fit that field, such as an expression in place of a list. A key here overrides the field.
type Extra map[string]apiextensionsv1.JSON

// encodeOpen encodes a struct with its extra keys.
func encodeOpen(typed any, extra Extra) ([]byte, error) {
	data, err := json.Marshal(typed)
	if err != nil || len(extra) == 0 {
		return data, err
	}
	var object Extra
	if err := json.Unmarshal(data, &object); err != nil {
		return nil, err
	}
	maps.Copy(object, extra)
	return json.Marshal(object)
}

// decodeOpen decodes an object into a struct, and what does not fit into its extra keys.
// Any object decodes, so that no Program can break the listing of the others.
func decodeOpen[T any](data []byte, into *T, extra *Extra) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return err
	}
	*into = *new(T)
	fields := map[string]reflect.Value{}
	for field, value := range reflect.ValueOf(into).Elem().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
			fields[name] = value
		}
	}
	for key, raw := range object {
		if field, known := fields[key]; isNull(raw) || known && decodeField(raw, field) {
			continue
		}
		if *extra == nil {
			*extra = Extra{}
		}
		(*extra)[key] = apiextensionsv1.JSON{Raw: raw}
	}
	return nil
}

// decodeField sets a field if the value fits it. A map's null entries are left out, as the API
// server leaves them out under a schema: a Program renders alike whichever CRD stored it.
func decodeField(raw json.RawMessage, field reflect.Value) bool {
	value := reflect.New(field.Type())
	if json.Unmarshal(raw, value.Interface()) != nil {
		return false
	}
	field.Set(value.Elem())
	if field.Kind() == reflect.Map {
		var entries map[string]json.RawMessage
		_ = json.Unmarshal(raw, &entries) // It has just decoded as a map.
		for key, entry := range entries {
			if isNull(entry) {
				field.SetMapIndex(reflect.ValueOf(key), reflect.Value{})
			}
		}
	}
	return true
}

func isNull(raw json.RawMessage) bool { return string(raw) == "null" }

// MarshalJSON implements json.Marshaler.
func (p ProgramSpec) MarshalJSON() ([]byte, error) {
	type plain ProgramSpec
	return encodeOpen(plain(p), p.Extra)
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *ProgramSpec) UnmarshalJSON(data []byte) error { return decodeOpen(data, p, &p.Extra) }

// MarshalJSON implements json.Marshaler.
func (c Configuration) MarshalJSON() ([]byte, error) {
	type plain Configuration
	return encodeOpen(plain(c), c.Extra)
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Configuration) UnmarshalJSON(data []byte) error { return decodeOpen(data, c, &c.Extra) }

// MarshalJSON implements json.Marshaler.
func (r Resource) MarshalJSON() ([]byte, error) {
	type plain Resource
	return encodeOpen(plain(r), r.Extra)
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Resource) UnmarshalJSON(data []byte) error { return decodeOpen(data, r, &r.Extra) }

// MarshalJSON implements json.Marshaler.
func (o ResourceOptions) MarshalJSON() ([]byte, error) {
	type plain ResourceOptions
	return encodeOpen(plain(o), o.Extra)
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *ResourceOptions) UnmarshalJSON(data []byte) error { return decodeOpen(data, o, &o.Extra) }

// MarshalJSON implements json.Marshaler.
func (t CustomTimeouts) MarshalJSON() ([]byte, error) {
	type plain CustomTimeouts
	return encodeOpen(plain(t), t.Extra)
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *CustomTimeouts) UnmarshalJSON(data []byte) error { return decodeOpen(data, t, &t.Extra) }

// MarshalJSON implements json.Marshaler.
func (g Getter) MarshalJSON() ([]byte, error) {
	type plain Getter
	return encodeOpen(plain(g), g.Extra)
}

// UnmarshalJSON implements json.Unmarshaler.
func (g *Getter) UnmarshalJSON(data []byte) error { return decodeOpen(data, g, &g.Extra) }
