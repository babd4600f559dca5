package mask

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
)

// Path leads to a node of decoded JSON. A list's index is in decimal.
type Path []string

// Name is the last step that is no index.
func (p Path) Name() string {
	for _, step := range slices.Backward(p) {
		if _, err := strconv.Atoi(step); err != nil {
			return step
		}
	}
	return ""
}

// In returns the node at the path, or nil.
func (p Path) In(value any) any {
	for _, step := range p {
		switch node := value.(type) {
		case map[string]any:
			value = node[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(node) {
				return nil
			}
			value = node[i]
		default:
			return nil
		}
	}
	return value
}

// Visitor returns what takes a node's place, and whether to go on into that. It must not keep the path.
type Visitor func(path Path, node any) (replacement any, descend bool)

// Walk returns a copy of decoded JSON as the visitor makes it, from the top down.
func Walk(value any, visit Visitor) any { return walk(nil, value, visit) }

func walk(path Path, value any, visit Visitor) any {
	value, descend := visit(path, value)
	if !descend {
		return value
	}
	switch node := value.(type) {
	case []any:
		list := make([]any, len(node))
		for i := range node {
			list[i] = walk(append(path, strconv.Itoa(i)), node[i], visit)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(node))
		for key := range node {
			object[key] = walk(append(path, key), node[key], visit)
		}
		return object
	}
	return value
}

// HideOutput masks the secrets that a program has put into a JSON value without marking them. Settings stay.
func (m *Masker) HideOutput(value json.RawMessage) json.RawMessage {
	hidden := Walk(decode(value), func(_ Path, node any) (any, bool) { return m.hideNode(node), true })
	encoded, _ := json.Marshal(hidden) // It was decoded from JSON.
	return encoded
}

func (m *Masker) hideNode(value any) any {
	switch node := value.(type) {
	case string:
		return m.hide(node, everywhere)
	case json.Number:
		if m.hide(node.String(), everywhere) == Placeholder {
			return Placeholder
		}
	case map[string]any:
		object := make(map[string]any, len(node))
		for key, child := range node {
			object[m.hide(key, everywhere)] = child
		}
		return object
	}
	return value
}

func scalar(node any) (text string, is bool) {
	switch node := node.(type) {
	case string:
		return node, true
	case json.Number:
		return node.String(), true
	}
	return "", false
}

// decode keeps every digit of a number. What is not JSON is null.
func decode(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}
