// Package lenient decodes all of a JSON value that fits its Go type, and names what does not.
// A list of objects is decoded as one value, so an error in one would keep every other from being read.
package lenient

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sjson "sigs.k8s.io/json"
)

// Decode fills in all that fits. Its error names the first value that does not, by its path beneath the given one.
func Decode[T any](path string, text []byte, into *T) error {
	return decode(path, text, reflect.ValueOf(into).Elem())
}

// decode tries the value as a whole, and takes it apart only if that fails or may not end.
func decode(path string, text []byte, into reflect.Value) error {
	if into.Kind() == reflect.Pointer && string(text) != "null" {
		into.Set(reflect.New(into.Type().Elem()))
		return decode(path, text, into.Elem())
	}
	target := into.Addr().Interface()
	_, opaque := target.(json.Unmarshaler)
	_, isQuantity := target.(*resource.Quantity)
	divisible := !opaque && dividedBy(into.Kind(), text)

	err := errSlowQuantity
	if !divisible && !isQuantity || !mayHoldSlowQuantity(text) {
		if err = k8sjson.UnmarshalCaseSensitivePreserveInts(text, target); err == nil {
			return nil
		}
	}
	into.SetZero()
	if divisible {
		return decodeParts(path, text, into)
	}
	// A zero time is encoded as null, and the API server refuses a status with that in a condition.
	if t, isTime := target.(*metav1.Time); isTime {
		t.Time = time.Unix(0, 0)
	}
	return fmt.Errorf("%s cannot be read: %.200s", path, explain(err, into.Type()))
}

// dividedBy reports whether the text has the parts that a value of the kind does.
func dividedBy(kind reflect.Kind, text []byte) bool {
	var first byte
	if len(text) > 0 {
		first = text[0]
	}
	return kind == reflect.Slice && first == '[' || (kind == reflect.Struct || kind == reflect.Map) && first == '{'
}

func decodeParts(path string, text []byte, into reflect.Value) (first error) {
	if into.Kind() == reflect.Slice {
		var items []json.RawMessage
		first = json.Unmarshal(text, &items)
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			first = cmp.Or(first, decode(fmt.Sprintf("%s[%d]", path, i), item, into.Index(i)))
		}
		return first
	}

	var entries map[string]json.RawMessage
	first = json.Unmarshal(text, &entries)
	if into.Kind() == reflect.Struct {
		eachField(into, func(name string, field reflect.Value) {
			if entry, given := entries[name]; given {
				first = cmp.Or(first, decode(child(path, name), entry, field))
			}
		})
		return first
	}
	into.Set(reflect.MakeMap(into.Type()))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := reflect.New(into.Type().Elem()).Elem()
		first = cmp.Or(first, decode(child(path, key), entries[key], value))
		into.SetMapIndex(reflect.ValueOf(key).Convert(into.Type().Key()), value)
	}
	return first
}

// eachField visits a struct's fields by their names in JSON, with those of the structs that it inlines.
func eachField(of reflect.Value, visit func(name string, field reflect.Value)) {
	for field, value := range of.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && value.Kind() == reflect.Struct:
			eachField(value, visit)
		case name != "-" && field.IsExported():
			visit(cmp.Or(name, field.Name), value)
		}
	}
}

func child(path, name string) string {
	return strings.TrimPrefix(fmt.Sprintf("%s.%.100s", path, name), ".")
}

func explain(err error, target reflect.Type) string {
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	if !isMismatch {
		return err.Error()
	}
	if mismatch.Type != nil {
		target = mismatch.Type
	}
	return fmt.Sprintf("the %s does not fit the type %s", mismatch.Value, target)
}
