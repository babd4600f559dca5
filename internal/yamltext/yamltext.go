// Package yamltext writes JSON as YAML without changing a value. The usual
// converters pass numbers through floats, and pick styles that mangle some strings.
package yamltext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"holdfast.dev/holdfast/internal/jsonshape"
)

// Node converts a value.
func Node(text []byte) (*yaml.Node, error) {
	decoder, err := newDecoder(text)
	if err != nil {
		return nil, err
	}
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return nodeOf(value), nil
}

// newDecoder refuses great depth, as the YAML's indentation grows with the square of that.
func newDecoder(text []byte) (*json.Decoder, error) {
	if jsonshape.Of(text).Depth > jsonshape.MaxDepth {
		return nil, fmt.Errorf("it is nested more than %d levels deep", jsonshape.MaxDepth)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder, nil
}

// String is text in double quotes, the one style that can hold any.
func String(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}

func nodeOf(value any) *yaml.Node {
	switch v := value.(type) {
	case string:
		return String(v)
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v {
			node.Content = append(node.Content, nodeOf(item))
		}
		return node
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			node.Content = append(node.Content, String(key), nodeOf(v[key]))
		}
		return node
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}
