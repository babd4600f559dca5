package refs

import (
	"maps"
	"slices"
)

// PlainValues lists the values that the reader has taken from Secrets only under keys marked plain.
func (r *Reader) PlainValues() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.isSecret)), func(value string) bool { return r.isSecret[value] })
}
