package cloudformation

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/plandoc"
)

// template is a CloudFormation template. Its body is sent unchanged, and only AWS judges it.
type template struct {
	body []byte
	// tree is the body with its functions in their long forms. It is absent if the body cannot be parsed here.
	tree plandoc.Value
}

func parseTemplate(body []byte) template {
	text := bytes.TrimPrefix(body, []byte("\ufeff"))
	if decoded, err := engine.DecodeJSON(text); err == nil {
		return template{body: body, tree: plandoc.FromJSON(decoded)}
	}
	var document yaml.Node
	if yaml.Unmarshal(text, &document) == nil && len(document.Content) == 1 {
		if tree, ok := fromYAML(document.Content[0]); ok {
			return template{body: body, tree: tree}
		}
	}
	return template{body: body}
}

// fromYAML takes each scalar as a string, as CloudFormation mostly does. It fails at an alias, which could expand without
// bound.
func fromYAML(node *yaml.Node) (v plandoc.Value, ok bool) {
	children := make([]plandoc.Value, len(node.Content))
	for i, child := range node.Content {
		if children[i], ok = fromYAML(child); !ok {
			return v, false
		}
	}
	switch node.Kind {
	case yaml.ScalarNode:
		v = plandoc.Value{Kind: plandoc.String, Text: node.Value}
	case yaml.SequenceNode:
		v = plandoc.Value{Kind: plandoc.List, Items: children}
	case yaml.MappingNode:
		v = plandoc.Value{Kind: plandoc.Object, Fields: map[string]plandoc.Value{}}
		for pair := range slices.Chunk(children, 2) {
			v.Fields[pair[0].Text] = pair[1]
		}
	case yaml.AliasNode, yaml.DocumentNode:
		return v, false
	}
	if function, short := strings.CutPrefix(node.Tag, "!"); short && !strings.HasPrefix(function, "!") {
		if function != "Ref" && function != "Condition" {
			function = "Fn::" + function
		}
		v = plandoc.Value{Kind: plandoc.Object, Fields: map[string]plandoc.Value{function: v}}
	}
	return v, true
}

// digest is the same for two templates that differ only in layout and comments, if they can be parsed.
func (t template) digest() [sha256.Size]byte {
	if t.tree.IsZero() {
		return sha256.Sum256(t.body)
	}
	canonical, _ := json.Marshal(t.tree) // A parsed value always encodes.
	return sha256.Sum256(canonical)
}

func (t template) resources() map[string]plandoc.Value { return t.tree.Fields["Resources"].Fields }

func (t template) parameters() map[string]plandoc.Value { return t.tree.Fields["Parameters"].Fields }

// noEcho names the parameters that the template declares secret.
func (t template) noEcho() (names []string) {
	for name, declared := range t.parameters() {
		if flag := declared.Fields["NoEcho"]; !flag.IsZero() && !strings.EqualFold(flag.Text, "false") {
			names = append(names, name)
		}
	}
	return names
}

// These search the text, so that they work on a template that cannot be parsed. A false match costs only caution.
var (
	transforms = regexp.MustCompile(`\bTransform\b|::MODULE\b`)
	borrows    = regexp.MustCompile(`AWS::SSM::Parameter::Value|AWS::CloudFormation::Stack\b`)
)

// transformed reports whether AWS may rewrite the template, with a macro, an include or a module.
func (t template) transformed() bool { return transforms.Match(t.body) }

// selfContained reports whether the template and the given parameters are all that AWS reads to deploy it.
func (t template) selfContained() bool { return !t.transformed() && !borrows.Match(t.body) }
