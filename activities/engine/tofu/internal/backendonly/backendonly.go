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

var (
	// settings are the blocks to keep within a terraform block, and inputs those that OpenTofu lets them refer to.
	settings = []string{"backend", "cloud", "encryption"}
	inputs   = []string{"variable", "locals"}

	// topLevelBlock matches a block of interest that is laid out as usual: on one line, or up to a brace that begins a line.
	topLevelBlock = regexp.MustCompile(`(?m)^(?:terraform|variable|locals)\b(?:.*\}[\t\r ]*$|(?s:.*?)^\})`)
)

// Cut returns the part of a configuration file that says where the state is and how it is encrypted. It leaves out any
// block that has a syntax error.
func Cut(name string, content []byte) []byte {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if strings.HasSuffix(name, ".json") {
		return cutJSON(content)
	}
	if blocks, valid := parse(content); valid {
		return keep(blocks, content)
	}
	// The parser may skip all that follows an error, so each block is parsed on its own.
	var kept []byte
	for _, text := range topLevelBlock.FindAll(content, -1) {
		if blocks, valid := parse(text); valid {
			kept = append(kept, keep(blocks, text)...)
		}
	}
	return kept
}

func parse(content []byte) (blocks hclsyntax.Blocks, valid bool) {
	file, diagnostics := hclsyntax.ParseConfig(content, "", hcl.InitialPos)
	body, _ := file.Body.(*hclsyntax.Body)
	return body.Blocks, !diagnostics.HasErrors()
}

func keep(blocks hclsyntax.Blocks, content []byte) (kept []byte) {
	for _, block := range blocks {
		if slices.Contains(inputs, block.Type) {
			kept = fmt.Appendf(kept, "%s\n", block.Range().SliceBytes(content))
		}
		for _, inner := range block.Body.Blocks {
			if block.Type == "terraform" && slices.Contains(settings, inner.Type) {
				kept = fmt.Appendf(kept, "terraform {\n%s\n}\n", inner.Range().SliceBytes(content))
			}
		}
	}
	return kept
}

func cutJSON(content []byte) []byte {
	blocks := map[string]json.RawMessage{}
	_ = json.Unmarshal(content, &blocks) // Nothing is kept of a file that is no JSON.
	maps.DeleteFunc(blocks, func(kind string, _ json.RawMessage) bool {
		return kind != "terraform" && !slices.Contains(inputs, kind)
	})
	var inner map[string]json.RawMessage
	if json.Unmarshal(blocks["terraform"], &inner) == nil { // A list of blocks is kept whole.
		maps.DeleteFunc(inner, func(kind string, _ json.RawMessage) bool { return !slices.Contains(settings, kind) })
		blocks["terraform"], _ = json.Marshal(inner) // It was decoded from JSON.
	}
	kept, _ := json.Marshal(blocks) // It was decoded from JSON.
	return kept
}
