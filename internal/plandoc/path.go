package plandoc

import (
	"regexp"
	"slices"
	"strconv"
)

// Path leads to a value within a resource, as in `ingress[0].port` or `tags["cost centre"]`. The empty path is the whole.
type Path string

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// Field leads on to a field of an object.
func (p Path) Field(key string) Path {
	switch {
	case !plainKey.MatchString(key):
		return p + Path("["+strconv.Quote(key)+"]")
	case p == "":
		return Path(key)
	}
	return p + "." + Path(key)
}

// Item leads on to an item of a list.
func (p Path) Item(index int) Path { return p + Path("["+strconv.Itoa(index)+"]") }

// Contains reports whether the other path is this one, or leads on from it.
func (p Path) Contains(other Path) bool {
	if p == "" || p == other {
		return true
	}
	return len(other) > len(p) && other[:len(p)] == p && (other[len(p)] == '.' || other[len(p)] == '[')
}

// sortedPaths leaves out the empty path, which says nothing that the action does not.
func sortedPaths(paths []Path) []Path {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(p Path) bool { return p == "" })
}
