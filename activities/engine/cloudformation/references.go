package cloudformation

import (
	"regexp"
	"strings"

	"holdfast.dev/holdfast/internal/plandoc"
)

// mapKey begins the name of a reference to a mapping's last key. Alone, it stands for a key that a function computes.
const mapKey = "Fn::FindInMap "

// variable matches a variable of Fn::Sub or Fn::ForEach. AWS ignores spaces around its name.
var variable = regexp.MustCompile(`[$&]\{\s*([^{}\s]+)\s*\}`)

// references names what one node of a template refers to: parameters, resources, attributes as Resource.Attribute, and
// the keys of mappings.
func references(node plandoc.Value) (names []string) {
	for _, match := range variable.FindAllStringSubmatch(node.Text, -1) {
		names = append(names, match[1])
	}
	if ref := node.Fields["Ref"]; !ref.IsZero() {
		names = append(names, ref.Text)
	}
	if attribute := node.Fields["Fn::GetAtt"]; attribute.Kind == plandoc.List {
		names = append(names, attribute.Item(0).Text+"."+attribute.Item(1).Text)
	} else if !attribute.IsZero() {
		names = append(names, attribute.Text)
	}
	if lookup := node.Fields["Fn::FindInMap"]; !lookup.IsZero() {
		names = append(names, mapKey+lookup.Item(2).Text)
	}
	return names
}

// loopDefinitions returns the definitions in Fn::ForEach loops, at any depth, from which a resource may have been made.
func loopDefinitions(resources map[string]plandoc.Value, resource string) (definitions []plandoc.Value) {
	for key, value := range resources {
		if strings.HasPrefix(key, "Fn::ForEach::") {
			definitions = append(definitions, loopDefinitions(value.Item(2).Fields, resource)...)
		} else if fixed := variable.Split(key, -1); len(fixed) > 1 &&
			strings.HasPrefix(resource, fixed[0]) && strings.HasSuffix(resource, fixed[len(fixed)-1]) {
			definitions = append(definitions, value)
		}
	}
	return definitions
}
