package cloudformation

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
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
		if tree, ok := (&yamlReader{room: maxExpanded}).read(document.Content[0]); ok {
			return template{body: body, tree: tree}
		}
	}
	return template{body: body}
}

// maxExpanded bounds the size of a template with its aliases expanded. A node counts as nodeSize bytes beside its text.
const (
	maxExpanded = 8 * maxTemplate
	nodeSize    = 16
)

// yamlReader converts a YAML document.
type yamlReader struct {
	room int
	// expanding has the aliases around the node being read.
	expanding []*yaml.Node
}

// scalarKinds has the kinds of the scalars that quotes would turn into something else.
var scalarKinds = map[string]plandoc.Kind{
	"!!null": plandoc.Null, "!!bool": plandoc.Bool, "!!int": plandoc.Number, "!!float": plandoc.Number,
}

// read keeps each scalar's text as it is written. It fails if the aliases form a cycle, or expand too far.
func (r *yamlReader) read(node *yaml.Node) (v plandoc.Value, ok bool) {
	if r.room -= nodeSize + len(node.Value); r.room < 0 {
		return v, false
	}
	children := make([]plandoc.Value, len(node.Content))
	for i, child := range node.Content {
		if children[i], ok = r.read(child); !ok {
			return v, false
		}
	}
	switch node.Kind {
	case yaml.ScalarNode:
		v = plandoc.Value{Kind: cmp.Or(scalarKinds[node.Tag], plandoc.String), Text: node.Value}
	case yaml.SequenceNode:
		v = plandoc.Value{Kind: plandoc.List, Items: children}
	case yaml.MappingNode:
		v = mapping(children)
	case yaml.AliasNode:
		if slices.Contains(r.expanding, node) {
			return v, false
		}
		r.expanding = append(r.expanding, node)
		defer func() { r.expanding = r.expanding[:len(r.expanding)-1] }()
		return r.read(node.Alias)
	case yaml.DocumentNode:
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

// mapping makes an object of alternating keys and values. Its own keys prevail over merged ones, and earlier merges over later.
func mapping(children []plandoc.Value) plandoc.Value {
	fields, own := map[string]plandoc.Value{}, map[string]plandoc.Value{}
	for pair := range slices.Chunk(children, 2) {
		if pair[0].Text != "<<" {
			own[pair[0].Text] = pair[1]
			continue
		}
		maps.Copy(fields, pair[1].Fields)
		for _, merged := range slices.Backward(pair[1].Items) {
			maps.Copy(fields, merged.Fields)
		}
	}
	maps.Copy(fields, own)
	return plandoc.Value{Kind: plandoc.Object, Fields: fields}
}

// digest is the same for two templates that differ only in layout and comments, if they can be parsed.
func (t template) digest() [sha256.Size]byte {
	if t.tree.IsZero() {
		return sha256.Sum256(t.body)
	}
	hash := sha256.New()
	writeTree(hash, t.tree)
	return [sha256.Size]byte(hash.Sum(nil))
}

// writeTree stands in for an encoding as JSON, which has no place for a number such as 0123.
func writeTree(hash io.Writer, v plandoc.Value) {
	keys := plandoc.Keys(v)
	_, _ = fmt.Fprintf(hash, "%d %q %d %q;", v.Kind, v.Text, len(v.Items), keys) // A hash never fails.
	for _, item := range v.Items {
		writeTree(hash, item)
	}
	for _, key := range keys {
		writeTree(hash, v.Fields[key])
	}
}

// anyPart reports whether a definition, or any part of it, matches.
func anyPart(definition plandoc.Value, matches func(plandoc.Value) bool) bool {
	for _, field := range definition.Fields {
		if anyPart(field, matches) {
			return true
		}
	}
	return matches(definition) || slices.ContainsFunc(definition.Items, func(item plandoc.Value) bool { return anyPart(item, matches) })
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

// dynamicDefaults names the parameters whose default has a dynamic reference.
func (t template) dynamicDefaults() (names []string) {
	for name, declared := range t.parameters() {
		if strings.Contains(declared.Fields["Default"].Text, dynamicReference) {
			names = append(names, name)
		}
	}
	return names
}

// These search the text, so that they work on a template that cannot be parsed.
var (
	transforms = regexp.MustCompile(`\bTransform\b|::MODULE\b`)
	borrows    = regexp.MustCompile(`AWS::SSM::Parameter::Value|AWS::CloudFormation::Stack\b`)
)

// transformed reports whether AWS may rewrite the template, with a macro, an include or a module.
func (t template) transformed() bool {
	if t.tree.IsZero() {
		return transforms.Match(t.body)
	}
	return !t.tree.Fields["Transform"].IsZero() || anyPart(t.tree, func(part plandoc.Value) bool {
		return !part.Fields["Fn::Transform"].IsZero() || strings.HasSuffix(part.Fields["Type"].Text, "::MODULE")
	})
}

// selfContained reports whether the template and the given parameters are all that AWS reads to deploy it.
func (t template) selfContained() bool { return !t.transformed() && !borrows.Match(t.body) }
