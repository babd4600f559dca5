package plandoc

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"holdfast.dev/holdfast/internal/mask"
)

// Kind is the kind of a Value.
type Kind uint8

// The kinds.
const (
	// Absent is the value of what is not there, which differs from Null.
	Absent Kind = iota
	Null
	Bool
	Number
	String
	List
	Object
	// Unknown is a value that only the apply will give.
	Unknown
	// Secret is a value that is known, and is not shown in whole.
	Secret
)

// Value is a JSON value in which any part may be unknown or secret. The zero value is absent.
type Value struct {
	Kind Kind
	// Text is a string's content, a number's digits, or true or false. For a secret it is what may be shown:
	// mask.Placeholder, or a string with that in the place of each secret part.
	Text   string
	Items  []Value
	Fields map[string]Value

	// content is a secret's, and digest identifies that. Both are dropped when the document is masked or encoded.
	content *Value
	digest  string
}

// FromJSON converts what encoding/json decodes into an interface. Numbers should be json.Number, which keeps every digit.
func FromJSON(decoded any) Value {
	switch node := decoded.(type) {
	case bool:
		return Value{Kind: Bool, Text: strconv.FormatBool(node)}
	case json.Number:
		return Value{Kind: Number, Text: node.String()}
	case float64:
		return Value{Kind: Number, Text: strconv.FormatFloat(node, 'f', -1, 64)}
	case string:
		return Value{Kind: String, Text: node}
	case []any:
		list := Value{Kind: List, Items: make([]Value, len(node))}
		for i, item := range node {
			list.Items[i] = FromJSON(item)
		}
		return list
	case map[string]any:
		object := Value{Kind: Object, Fields: make(map[string]Value, len(node))}
		for key, field := range node {
			object.Fields[key] = FromJSON(field)
		}
		return object
	}
	return Value{Kind: Null}
}

// Concealed returns the value as a secret. What is absent, null or unknown has nothing to conceal, and stays as it is.
func (v Value) Concealed() Value {
	if v.Kind == Absent || v.Kind == Null || v.Kind == Unknown || v.Kind == Secret {
		return v
	}
	hash := sha256.New()
	v.writeTo(hash)
	return Value{Kind: Secret, Text: mask.Placeholder, content: &v, digest: string(hash.Sum(nil))}
}

// IsZero reports whether the value is absent.
func (v Value) IsZero() bool { return v.Kind == Absent }

// Equal reports whether two values are the same. Secrets of a document that has been encoded compare only by what they
// show, so there Change.Paths tells whether they change.
func (v Value) Equal(other Value) bool {
	return v.Kind == other.Kind && v.Text == other.Text && v.digest == other.digest &&
		slices.EqualFunc(v.Items, other.Items, Value.Equal) && maps.EqualFunc(v.Fields, other.Fields, Value.Equal)
}

// Item returns an item of a list, which is absent past the end.
func (v Value) Item(index int) Value {
	if index < len(v.Items) {
		return v.Items[index]
	}
	return Value{}
}

// Keys returns the keys that any of the objects has, sorted.
func Keys(objects ...Value) []string {
	var keys []string
	for _, object := range objects {
		keys = slices.AppendSeq(keys, maps.Keys(object.Fields))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// contains reports whether the value, or any part of it, is of the kind.
func (v Value) contains(kind Kind) bool {
	for _, field := range v.Fields {
		if field.contains(kind) {
			return true
		}
	}
	return v.Kind == kind || slices.ContainsFunc(v.Items, func(item Value) bool { return item.contains(kind) })
}

// writeTo writes bytes that differ for any two values that do.
func (v Value) writeTo(hash io.Writer) {
	_, _ = fmt.Fprintf(hash, "%d %q %x %d %d;", v.Kind, v.Text, v.digest, len(v.Items), len(v.Fields)) // A hash never fails.
	for _, item := range v.Items {
		item.writeTo(hash)
	}
	for _, key := range Keys(v) {
		_, _ = io.WriteString(hash, strconv.Quote(key))
		v.Fields[key].writeTo(hash)
	}
}

// shareSecrecy conceals each value that a secret replaces, or that replaces a secret. Most likely it is the same secret
// before a rotation, or before someone marked it.
func shareSecrecy(before, after Value) (Value, Value) {
	switch {
	case before.Kind == Secret || after.Kind == Secret:
		return before.Concealed(), after.Concealed()
	case !before.contains(Secret) && !after.contains(Secret):
	case before.Kind == Object && after.Kind == Object:
		before.Fields, after.Fields = maps.Clone(before.Fields), maps.Clone(after.Fields)
		for key, old := range before.Fields {
			if now, both := after.Fields[key]; both {
				before.Fields[key], after.Fields[key] = shareSecrecy(old, now)
			}
		}
	case before.Kind == List && after.Kind == List:
		before.Items, after.Items = slices.Clone(before.Items), slices.Clone(after.Items)
		for i := range min(len(before.Items), len(after.Items)) {
			before.Items[i], after.Items[i] = shareSecrecy(before.Items[i], after.Items[i])
		}
	}
	return before, after
}
