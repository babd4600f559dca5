package plandoc

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"holdfast.dev/holdfast/internal/mask"
)

const (
	// maxDepth is the nesting at which a value is written on one line. It bounds the indentation, and how often a value
	// is compared.
	maxDepth = 24
	// maxAligned is the length of the longest key that others are aligned with.
	maxAligned = 40
)

// entry is a field or an item, before and after a change.
type entry struct {
	// label is what precedes the value, such as `size = `.
	label         string
	before, after Value
	depth         int
	// changed and forcing are the change's Paths and ReplacePaths that lead to this value or into it.
	changed, forcing trails
	// inJSON says that the value is part of a string that contains JSON.
	inJSON bool
	// isItem says that the value is an item of a list.
	isItem bool
}

func (e entry) part(step Path, before, after Value) entry {
	return entry{
		before: before, after: after, depth: e.depth + 1, inJSON: e.inJSON,
		changed: e.changed.follow(step), forcing: e.forcing.follow(step),
	}
}

// unset reports whether the entry has no value, before or after.
func (e entry) unset() bool { return !e.has(e.before) && !e.has(e.after) }

// has takes an attribute that is null for one that is not set, as the engines do.
func (e entry) has(v Value) bool { return v.Kind != Absent && (v.Kind != Null || e.inJSON || e.isItem) }

// changes also trusts the paths, as secrets that differ look the same.
func (e entry) changes() bool {
	return len(e.changed)+len(e.forcing) > 0 || !e.before.Equal(e.after) || e.after.contains(Unknown)
}

// changesWithin reports whether a part of the value can be named that changes.
func (e entry) changesWithin() bool {
	parts := len(e.before.Fields) + len(e.before.Items) + len(e.after.Fields) + len(e.after.Items)
	return parts > 0 && (e.changed.leadOn() || e.forcing.leadOn() || !e.before.Equal(e.after) || e.after.contains(Unknown))
}

func (e entry) sign() string {
	switch {
	case !e.has(e.before) && e.has(e.after):
		return "+"
	case e.has(e.before) && !e.has(e.after):
		return "-"
	}
	return "~"
}

// both reports whether the test holds for each value that the entry has.
func (e entry) both(test func(Value) bool) bool {
	return !e.unset() && (!e.has(e.before) || test(e.before)) && (!e.has(e.after) || test(e.after))
}

func (e entry) is(kind Kind) bool { return e.both(func(v Value) bool { return v.Kind == kind }) }

// row writes a line at a depth, with a sign or a space before the text.
func (p *page) row(depth int, sign string, text ...string) {
	p.line(append([]string{strings.Repeat(indentation, depth), sign, " "}, text...)...)
}

func (p *page) resource(c Change) {
	if c.ID != "" && c.Action != Create {
		p.row(1, " ", "# id ", strconv.Quote(c.ID))
	}
	if c.Action == Forget {
		return
	}
	whole := entry{before: c.Before, after: c.After, changed: newTrails(c.Paths), forcing: newTrails(c.ReplacePaths)}
	if c.Action == Move || c.Action == Import && c.Before.Kind == Absent {
		whole.before, whole.changed = c.After, nil
	}
	switch {
	case whole.is(Object):
		p.fields(whole)
	case c.Before.Kind == Unknown && c.After.Kind == Object:
		p.row(1, " ", "# the engine does not tell its old values")
		p.fields(entry{after: c.After, changed: whole.changed, forcing: whole.forcing})
	case c.Before.Kind == Unknown, c.After.Kind == Unknown:
		p.row(1, " ", "# the engine does not tell its values")
	case c.Before.Kind == Secret, c.After.Kind == Secret:
		p.row(1, " ", "# its values are secret")
	case c.ValuesOmitted:
		p.row(1, " ", "# ", valuesLeftOut)
	case !whole.unset():
		whole.depth = 1
		p.entry(whole)
	}

	// An engine may know that something changes, and not its values.
	for _, path := range sortedPaths(slices.Concat(whole.changed.unshown(), whole.forcing.unshown())) {
		if _, forces := slices.BinarySearch(c.ReplacePaths, path); forces {
			p.row(1, "~", string(path), " # ", forcesReplacement)
		} else if c.Action == Create {
			p.row(1, "+", string(path))
		} else {
			p.row(1, "~", string(path))
		}
	}
}

func (p *page) outputs(changes []Change) {
	width := 0
	for _, c := range changes {
		width = widest(width, spellKey(c.Label()))
	}
	for _, c := range changes {
		name := spellKey(c.Label())
		e := entry{label: labelOf(name, width), before: c.Before, after: c.After, depth: 1, changed: newTrails(c.Paths)}
		if e.unset() {
			p.row(1, signs[c.Action], name, comment(false, when(c.ValuesOmitted, valuesLeftOut)))
		} else {
			p.entry(e)
		}
	}
}

// entry writes a value that changes.
func (p *page) entry(e entry) {
	switch nests := e.depth < maxDepth && e.changesWithin(); {
	case nests && e.is(Object):
		p.block(e, "{", "}", p.fields)
	case nests && e.is(List):
		p.block(e, "[", "]", p.items)
	case e.depth < maxDepth && e.both(isText) && e.before.Text != e.after.Text && p.structuredText(e):
	default:
		p.inline(e)
	}
}

func (p *page) block(e entry, opening, closing string, content func(entry)) {
	forces := e.forcing.show(false)
	// The paths of a list that changes its length, or of a string, do not say which of its secrets change.
	vague := e.changed.show(false) && e.before.contains(Secret) && e.after.contains(Secret)
	p.row(e.depth, e.sign(), e.label, opening, comment(forces, when(vague, secretsMayChange)))
	content(e)
	p.row(e.depth, " ", closing)
}

func (p *page) inline(e entry) {
	e.changed.show(false)
	var text, remark string
	switch before, after := spell(e.before), spell(e.after); {
	case e.unset():
		text = "null"
	case e.sign() == "+", e.after.Kind == Unknown && e.before.Kind == Unknown:
		text = after
	case e.sign() == "-":
		text = before
	case before != after:
		text = before + " -> " + after
	case e.after.Kind == Secret:
		text, remark = after, "the secret changes"
	default:
		text, remark = after, "may change"
	}
	p.row(e.depth, e.sign(), e.label, text, comment(e.forcing.show(true), remark))
}

func (p *page) fields(object entry) {
	var shown []entry
	unchanged, width := 0, 0
	for _, key := range Keys(object.before, object.after) {
		e := object.part(fieldStep(key), object.before.Fields[key], object.after.Fields[key])
		switch {
		case e.unset() && len(e.forcing) == 0:
			e.changed.show(true)
		case e.changes():
			e.label = spellKey(key)
			shown, width = append(shown, e), widest(width, e.label)
		default:
			unchanged++
		}
	}
	for _, e := range shown {
		e.label = labelOf(e.label, width)
		p.entry(e)
	}
	p.unchanged(object.depth+1, unchanged, "attribute")
}

// items compares lists of one length by position, as the paths do, and finds the items that other lists have in common.
func (p *page) items(list entry) {
	before, after := list.before.Items, list.after.Items
	stretches := []stretch{{before: span{0, len(before)}, after: span{0, len(after)}}}
	if len(before) != len(after) && len(before) > 0 && len(after) > 0 {
		stretches = align(spellAll(before), spellAll(after))
	}
	unchanged := 0
	write := func(index int, before, after Value) {
		e := list.part(Path("").Item(index), before, after)
		e.isItem = true
		if !e.changes() {
			unchanged++
			return
		}
		p.unchanged(e.depth, unchanged, "item")
		unchanged = 0
		p.entry(e)
	}
	for _, s := range stretches {
		if s.before.length() == s.after.length() {
			for i := range s.after.length() {
				write(s.after.from+i, before[s.before.from+i], after[s.after.from+i])
			}
			continue
		}
		for i := s.before.from; i < s.before.to; i++ {
			write(i, before[i], Value{})
		}
		for i := s.after.from; i < s.after.to; i++ {
			write(i, Value{}, after[i])
		}
	}
	p.unchanged(list.depth+1, unchanged, "item")
}

func (p *page) unchanged(depth, n int, noun string) {
	if n > 0 {
		p.row(depth, " ", "# ", count(n, "unchanged "+noun))
	}
}

const (
	forcesReplacement = "forces replacement"
	valuesLeftOut     = "its values are left out"
	secretsMayChange  = "its secrets may change too"
)

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func comment(forces bool, remark string) string {
	text := when(forces, forcesReplacement) + when(forces && remark != "", "; ") + remark
	return when(text != "", " # ") + text
}

func widest(width int, key string) int {
	if length := utf8.RuneCountInString(key); length <= maxAligned {
		return max(width, length)
	}
	return width
}

func labelOf(key string, width int) string {
	return key + strings.Repeat(" ", max(0, width-utf8.RuneCountInString(key))) + " = "
}

func spellKey(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return strconv.Quote(key)
}

// spell writes a value on one line. Strings are quoted, so that none can pass for an unknown or a secret value.
func spell(v Value) string { return string(appendSpelled(nil, v)) }

func spellAll(values []Value) []string {
	spelled := make([]string, len(values))
	for i, v := range values {
		spelled[i] = spell(v)
	}
	return spelled
}

func appendSpelled(text []byte, v Value) []byte {
	switch v.Kind {
	case Bool, Number:
		return append(text, v.Text...)
	case String, Secret:
		if v.Kind == Secret && v.Text == mask.Placeholder {
			return append(text, v.Text...)
		}
		return strconv.AppendQuote(text, v.Text)
	case Unknown:
		return append(text, "(known after apply)"...)
	case List:
		text = append(text, '[')
		for i, item := range v.Items {
			text = appendSpelled(append(text, when(i > 0, ", ")...), item)
		}
		return append(text, ']')
	case Object:
		text = append(text, '{')
		for i, key := range Keys(v) {
			text = appendSpelled(append(text, when(i > 0, ", ")+spellKey(key)+" = "...), v.Fields[key])
		}
		return append(text, '}')
	case Absent, Null:
	}
	return append(text, "null"...)
}
