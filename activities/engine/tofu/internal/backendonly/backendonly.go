// Package backendonly cuts a module's files down to what the CLI needs in order to reach and decrypt the state.
package backendonly

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// settings are the blocks to keep within a terraform block.
type settings []string

var (
	stateSettings = settings{"backend", "cloud", "encryption"}
	// inputs are the blocks that OpenTofu lets settings refer to.
	inputs = []string{"variable", "locals"}

	// topLevelBlock matches a block of interest that is laid out as usual: on one line, or up to a brace that begins a line.
	topLevelBlock = regexp.MustCompile(`(?m)^(?:terraform|variable|locals)\b(?:.*\}[\t\r ]*$|(?s:.*?)^\})`)
)

// Cut returns the part of a configuration file that says where the state is and how it is encrypted. It leaves out any
// block that has a syntax error.
func Cut(name string, content []byte) []byte { return stateSettings.cut(name, content) }

func (s settings) cut(name string, content []byte) []byte {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if strings.HasSuffix(name, ".json") {
		return s.cutJSON(content)
	}
	if blocks, valid := parse(content); valid {
		return s.keep(blocks, content)
	}
	// The parser may skip all that follows an error, so each block is parsed on its own.
	var kept []byte
	for _, text := range topLevelBlock.FindAll(content, -1) {
		if blocks, valid := parse(text); valid {
			kept = append(kept, s.keep(blocks, text)...)
		}
	}
	return kept
}

func parse(content []byte) (blocks hclsyntax.Blocks, valid bool) {
	file, diagnostics := hclsyntax.ParseConfig(content, "", hcl.InitialPos)
	body, _ := file.Body.(*hclsyntax.Body)
	return body.Blocks, !diagnostics.HasErrors()
}

func (s settings) keep(blocks hclsyntax.Blocks, content []byte) (kept []byte) {
	for _, block := range blocks {
		if slices.Contains(inputs, block.Type) {
			kept = fmt.Appendf(kept, "%s\n", block.Range().SliceBytes(content))
		}
		for _, inner := range block.Body.Blocks {
			if block.Type == "terraform" && slices.Contains(s, inner.Type) {
				kept = fmt.Appendf(kept, "terraform {\n%s\n}\n", inner.Range().SliceBytes(content))
			}
		}
	}
	return kept
}

func (s settings) cutJSON(content []byte) []byte {
	blocks := map[string]json.RawMessage{}
	_ = json.Unmarshal(content, &blocks) // Nothing is kept of a file that is no JSON.
	maps.DeleteFunc(blocks, func(kind string, _ json.RawMessage) bool {
		return kind != "terraform" && !slices.Contains(inputs, kind)
	})
	if blocks["terraform"] != nil {
		blocks["terraform"] = s.keepJSON(blocks["terraform"])
	}
	kept, _ := json.Marshal(blocks) // It was decoded from JSON.
	return kept
}

// keepJSON cuts a terraform block, or a list of them.
func (s settings) keepJSON(block json.RawMessage) (kept json.RawMessage) {
	var list []json.RawMessage
	if json.Unmarshal(block, &list) == nil {
		for i := range list {
			list[i] = s.keepJSON(list[i])
		}
		kept, _ = json.Marshal(list) // It was decoded from JSON.
		return kept
	}
	inner := map[string]json.RawMessage{}
	_ = json.Unmarshal(block, &inner) // Nothing is kept of a block that is no object.
	maps.DeleteFunc(inner, func(kind string, _ json.RawMessage) bool { return !slices.Contains(s, kind) })
	kept, _ = json.Marshal(inner) // It was decoded from JSON.
	return kept
}
