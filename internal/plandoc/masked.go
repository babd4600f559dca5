package plandoc

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"holdfast.dev/holdfast/internal/mask"
)

// minKey is the length of the shortest key that is masked. A short secret may well equal the name of an attribute.
const minKey = 8

// quoted matches the key of an instance in an address, or of a field in a path.
var quoted = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`)

// Masked returns a copy of the document without the masker's secrets. A value that contains one becomes a Secret.
func (d *Document) Masked(masker *mask.Masker) *Document {
	masked := *d
	masked.Changes, masked.Outputs = maskChanges(masker, d.Changes), maskChanges(masker, d.Outputs)
	masked.Notes, masked.Warnings = slices.Clone(d.Notes), slices.Clone(d.Warnings)
	for i, note := range d.Notes {
		masked.Notes[i] = masker.Clean(note)
	}
	for i, w := range d.Warnings {
		w.Summary, w.Detail = masker.Clean(w.Summary), masker.Clean(w.Detail)
		w.Address, w.Location = masker.Clean(w.Address), masker.Clean(w.Location)
		masked.Warnings[i] = w
	}
	return &masked
}

func maskChanges(masker *mask.Masker, changes []Change) []Change {
	masked, addresses := make([]Change, len(changes)), distinct{}
	for i, c := range changes {
		c.Address, c.PreviousAddress = addresses.add(masker.Clean(c.Address)), masker.Clean(c.PreviousAddress)
		c.Name, c.ID = masker.Clean(c.Name), masker.Clean(c.ID)
		m := changeMasker{masker: masker, keys: map[string]string{}, masked: distinct{}}
		c.Before, c.After = m.value(c.Before), m.value(c.After)
		c.Before = withoutReplaced(c.Before, c.After)
		c.Paths, c.ReplacePaths = m.paths(c.Paths), m.paths(c.ReplacePaths)
		masked[i] = c
	}
	return masked
}

// withoutReplaced hides each old value whose new one has been masked in whole, as it is most likely the same secret
// before a rotation. It changes before in place.
func withoutReplaced(before, after Value) Value {
	if after.Kind == Secret && after.Text == mask.Placeholder && before.Kind != Absent && before.Kind != Null {
		return after
	}
	for key, field := range before.Fields {
		before.Fields[key] = withoutReplaced(field, after.Fields[key])
	}
	for i, item := range before.Items {
		before.Items[i] = withoutReplaced(item, after.Item(i))
	}
	return before
}

// distinct numbers the texts that masking has made equal.
type distinct map[string]int

func (seen distinct) add(text string) string {
	if seen[text]++; seen[text] > 1 {
		return fmt.Sprintf("%s (%d)", text, seen[text])
	}
	return text
}

// changeMasker masks the values and paths of one change, and gives a secret key the same stand-in in all of them.
type changeMasker struct {
	masker *mask.Masker
	keys   map[string]string
	masked distinct
}

func (m changeMasker) key(key string) string {
	if len(key) < minKey {
		return key
	}
	if _, known := m.keys[key]; !known {
		m.keys[key] = key
		if shown := m.masker.Hide(key); shown == mask.Placeholder || shown != key && m.masker.HoldsCredential(key) {
			m.keys[key] = m.masked.add(shown)
		}
	}
	return m.keys[key]
}

func (m changeMasker) value(v Value) Value {
	switch v.Kind {
	case String:
		if shown := m.masker.CleanPlanned(v.Text); shown != mask.Plain(v.Text) {
			return Value{Kind: Secret, Text: shown}
		}
	case Number:
		if m.masker.Hide(v.Text) == mask.Placeholder {
			return Value{Kind: Secret, Text: mask.Placeholder}
		}
	case Secret:
		return Value{Kind: Secret, Text: m.masker.Clean(v.Text)}
	case List:
		items := make([]Value, len(v.Items))
		for i, item := range v.Items {
			items[i] = m.value(item)
		}
		v.Items = items
	case Object:
		fields := make(map[string]Value, len(v.Fields))
		for _, key := range Keys(v) {
			fields[m.key(key)] = m.value(v.Fields[key])
		}
		v.Fields = fields
	case Absent, Null, Bool, Unknown:
	}
	return v
}

// pathStep matches one step of a path: a plain key, or a quoted key or an index in brackets.
var pathStep = regexp.MustCompile(`\[(` + quoted.String() + `|\d+)\]|\.?[^.\[]+`)

func (m changeMasker) paths(paths []Path) (masked []Path) {
	for _, path := range paths {
		var shown Path
		for _, step := range pathStep.FindAllStringSubmatch(string(path), -1) {
			if key, err := strconv.Unquote(step[1]); err == nil {
				shown = shown.Field(m.key(key))
			} else if step[1] != "" {
				shown += Path(step[0])
			} else {
				shown = shown.Field(m.key(strings.TrimPrefix(step[0], ".")))
			}
		}
		masked = append(masked, shown)
	}
	return sortedPaths(masked)
}
