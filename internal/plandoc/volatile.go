package plandoc

import (
	"regexp"
	"slices"
)

// word is a part of a string that varies as a whole: a date with its time, a time, a UUID, a hash, a number, a run of
// letters, or else one character. A word must be no longer than that, or a real change could hide in it beside the time.
var word = regexp.MustCompile(`(?s)2\d{3}-?[01]\d-?[0-3]\d[T _-]?[0-2]\d[:-]?\d\d[:-]?\d\d(?:\.\d+)?\d*|\d\d:\d\d:\d\d|` +
	`\b[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\b|\b[[:xdigit:]]{32,}\b|\d+|\pL+|.`)

// CompareLasting is Compare(earlier, later) without the values that differ in every plan, such as the time. twin shows
// which those are: it was made just before later, from the same inputs.
func CompareLasting(earlier, twin, later *Document) Differences {
	steadied := *later
	steadied.Changes = steadyChanges(earlier.Changes, twin.Changes, later.Changes)
	steadied.Outputs = steadyChanges(earlier.Outputs, twin.Outputs, later.Outputs)
	return Compare(earlier, &steadied)
}

func steadyChanges(earlier, twin, later []Change) []Change {
	was, also := byAddress(earlier), byAddress(twin)
	steadied := slices.Clone(later)
	for i, c := range steadied {
		if other, found := also[c.Address]; found {
			steadied[i].After = steady(was[c.Address].After, other.After, c.After)
		}
	}
	return steadied
}

// steady returns later, with earlier's value in the place of each part that differs from its twin.
func steady(earlier, twin, later Value) Value {
	switch {
	case earlier.Kind != later.Kind, twin.Kind != later.Kind, twin.Equal(later):
	case later.Kind == Secret:
		if earlier.content != nil && twin.content != nil && later.content != nil {
			return steady(*earlier.content, *twin.content, *later.content).Concealed()
		}
	case later.Kind == Object:
		fields := make(map[string]Value, len(later.Fields))
		for key, field := range later.Fields {
			fields[key] = steady(earlier.Fields[key], twin.Fields[key], field)
		}
		later.Fields = fields
	case later.Kind == List:
		later.Items = slices.Clone(later.Items)
		for i, item := range later.Items {
			later.Items[i] = steady(earlier.Item(i), twin.Item(i), item)
		}
	case later.Kind != String || onlyVolatileWordsDiffer(earlier.Text, twin.Text, later.Text):
		return earlier
	}
	return later
}

func onlyVolatileWordsDiffer(earlier, twin, later string) bool {
	was, also, is := word.FindAllString(earlier, -1), word.FindAllString(twin, -1), word.FindAllString(later, -1)
	if len(was) != len(is) || len(also) != len(is) {
		return false
	}
	for i := range is {
		if was[i] != is[i] && also[i] == is[i] {
			return false
		}
	}
	return true
}
