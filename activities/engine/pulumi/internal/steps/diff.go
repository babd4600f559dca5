package steps

import (
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/internal/plandoc"
)

// diffPaths are the paths at which the provider has found a difference. None is empty.
func (s step) diffPaths() []resource.PropertyPath {
	if len(s.DetailedDiff) == 0 {
		return topLevel(s.Diffs)
	}
	var paths []resource.PropertyPath
	for _, text := range slices.Sorted(maps.Keys(s.DetailedDiff)) {
		paths = append(paths, parsePath(text))
	}
	return paths
}

// replacePaths are the paths whose difference forces a replacement.
func (s step) replacePaths() (paths []resource.PropertyPath) {
	for text, diff := range s.DetailedDiff {
		if strings.HasSuffix(string(diff.Kind), "-replace") {
			paths = append(paths, parsePath(text))
		}
	}
	for _, key := range topLevel(s.Keys) {
		if !slices.ContainsFunc(paths, key.Contains) {
			paths = append(paths, key)
		}
	}
	return paths
}

func topLevel(keys []string) (paths []resource.PropertyPath) {
	for _, key := range keys {
		paths = append(paths, resource.PropertyPath{key})
	}
	return paths
}

// parsePath takes a text that is no path for a single key, as the CLI does.
func parsePath(text string) resource.PropertyPath {
	if path, err := resource.ParsePropertyPath(text); err == nil && len(path) > 0 {
		return path
	}
	return resource.PropertyPath{text}
}

// addDiff adds to a change what the provider's diff says and the inputs do not show. That is a changed secret, which
// events blank, or a value that has drifted: not every provider's refresh corrects the old inputs, but each corrects the
// outputs.
func (s step) addDiff(c *plandoc.Change) {
	outputs := withoutInternals(decodeProperties(s.oldOutputs))
	for _, path := range s.diffPaths() {
		path = visiblePart(path, c.Before, c.After)
		old := valueAt(c.Before, path)
		if !old.Equal(valueAt(c.After, path)) {
			continue
		}
		c.Paths = append(c.Paths, documentPath(path))
		if actual := valueAt(outputs, path); isScalar(old) && isScalar(actual) {
			c.Before = withValueAt(c.Before, path, actual)
		}
	}
	if c.Action == plandoc.Replace {
		for _, path := range s.replacePaths() {
			c.ReplacePaths = append(c.ReplacePaths, documentPath(visiblePart(path, c.Before, c.After)))
		}
	}
}

// isScalar is false of a list or an object, which as an output often has more in it than as an input.
func isScalar(v plandoc.Value) bool {
	return v.Kind == plandoc.String || v.Kind == plandoc.Number || v.Kind == plandoc.Bool
}

// visiblePart ends a path at a secret, whose keys are secret too, or at an unknown value.
func visiblePart(path resource.PropertyPath, resources ...plandoc.Value) resource.PropertyPath {
	for length := 1; length < len(path); length++ {
		for _, r := range resources {
			if kind := valueAt(r, path[:length]).Kind; kind == plandoc.Secret || kind == plandoc.Unknown {
				return path[:length]
			}
		}
	}
	return path
}

func documentPath(path resource.PropertyPath) (converted plandoc.Path) {
	for _, element := range path {
		switch element := element.(type) {
		case string:
			converted = converted.Field(element)
		case int:
			converted = converted.Item(element)
		}
	}
	return converted
}

func valueAt(v plandoc.Value, path resource.PropertyPath) plandoc.Value {
	for _, element := range path {
		if index, isIndex := element.(int); isIndex && index >= 0 {
			v = v.Item(index)
		} else {
			key, _ := element.(string)
			v = v.Fields[key]
		}
	}
	return v
}

// withValueAt replaces a value that exists, in place.
func withValueAt(v plandoc.Value, path resource.PropertyPath, replacement plandoc.Value) plandoc.Value {
	if len(path) == 0 {
		return replacement
	}
	replaced := withValueAt(valueAt(v, path[:1]), path[1:], replacement)
	switch element := path[0].(type) {
	case string:
		v.Fields[element] = replaced
	case int:
		v.Items[element] = replaced
	}
	return v
}
