package view

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"holdfast.dev/holdfast/internal/lenient"
	"holdfast.dev/holdfast/internal/mask"
)

// decodePlain decodes a Kubernetes object and removes terminal escapes from its text. Every read goes through it, so
// that no front end can forget to. It skips a value that does not fit its field, which the controller reports.
func decodePlain[T any](raw *unstructured.Unstructured) (*T, error) {
	decoded := new(T)
	encoded, err := json.Marshal(plain(raw.Object))
	if err == nil {
		_, err = lenient.Object(encoded, decoded)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s %s: %w", raw.GetKind(), raw.GetName(), err)
	}
	return decoded, nil
}

// PlainCopy removes terminal escapes from the text of a value that was not read through a Reader.
func PlainCopy[T any](value T) (copied T, err error) {
	var generic any
	encoded, err := json.Marshal(value)
	if err == nil {
		err = utiljson.Unmarshal(encoded, &generic) // This keeps large integers exact.
	}
	if err == nil {
		encoded, err = json.Marshal(plain(generic))
	}
	if err == nil {
		err = json.Unmarshal(encoded, &copied)
	}
	return copied, err
}

// plain copies a JSON value, with mask.Plain applied to every string in it.
func plain(value any) any {
	switch value := value.(type) {
	case string:
		return mask.Plain(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = plain(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, field := range value {
			fields[name] = plain(field)
		}
		return fields
	}
	return value
}
