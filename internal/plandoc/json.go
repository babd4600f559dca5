package plandoc

import (
	"bytes"
	"encoding/json"
	"strings"
)

// An unknown or a secret value is encoded as an object with one of these keys. A key of the user's own that begins with
// the same sign gets a second one, so that no data can pass for either.
const (
	markSign    = "$"
	unknownMark = markSign + "unknown"
	secretMark  = markSign + "secret"
)

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.encodable()) }

func (v Value) encodable() any {
	switch v.Kind {
	case Bool, Number:
		return json.RawMessage(v.Text)
	case String:
		return v.Text
	case List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.encodable()
		}
		return items
	case Object:
		fields := make(map[string]any, len(v.Fields))
		for key, field := range v.Fields {
			if strings.HasPrefix(key, markSign) {
				key = markSign + key
			}
			if field.Kind != Absent {
				fields[key] = field.encodable()
			}
		}
		return fields
	case Unknown:
		return map[string]bool{unknownMark: true}
	case Secret:
		return map[string]string{secretMark: v.Text}
	case Absent, Null:
	}
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return err
	}
	*v = FromJSON(decoded).unmarked()
	return nil
}

// unmarked turns the marks of an encoded value into the kinds that they stand for.
func (v Value) unmarked() Value {
	if shown, is := v.Fields[secretMark]; is {
		return Value{Kind: Secret, Text: shown.Text}
	}
	if _, is := v.Fields[unknownMark]; is {
		return Value{Kind: Unknown}
	}
	for i, item := range v.Items {
		v.Items[i] = item.unmarked()
	}
	if v.Kind == Object {
		fields := make(map[string]Value, len(v.Fields))
		for key, field := range v.Fields {
			fields[strings.TrimPrefix(key, markSign)] = field.unmarked()
		}
		v.Fields = fields
	}
	return v
}
