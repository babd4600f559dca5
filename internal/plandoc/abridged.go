package plandoc

import (
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
)

// Omitted says what a copy of a document lacks, because of its size or of who may read it.
type Omitted struct {
	// Unchanged says that the attributes which a change leaves as they are have been taken out of Before and After.
	Unchanged bool `json:"unchanged,omitempty"`
	// Values says that changes lack their values, which each of them says too, or that warnings lack their details.
	Values bool `json:"values,omitempty"`
	// Changes counts the changes that are not listed at all, and Warnings the warnings.
	Changes  contract.Counts `json:"changes,omitzero"`
	Warnings int             `json:"warnings,omitempty"`
}

// WithoutValues returns a copy for those who may not see values. Of a change it keeps the address, the action and the
// names of the attributes that change.
func (d *Document) WithoutValues() *Document { return d.withoutValuesOver(-1) }

// withoutValuesOver takes the values out of each change, and the detail out of each warning, that has more bytes of them.
func (d *Document) withoutValuesOver(limit int) *Document {
	short := *d
	short.Changes, short.Outputs, short.Warnings = slices.Clone(d.Changes), slices.Clone(d.Outputs), slices.Clone(d.Warnings)
	omit := func(c *Change, paths func([]Path) []Path) {
		if c.Before.size()+c.After.size() > limit {
			c.ID, c.Before, c.After, c.Paths, c.ReplacePaths = "", Value{}, Value{}, paths(c.Paths), paths(c.ReplacePaths)
			c.ValuesOmitted, short.Omitted.Values = true, true
		}
	}
	for i := range short.Changes {
		omit(&short.Changes[i], attributes)
	}
	for i := range short.Outputs {
		omit(&short.Outputs[i], func([]Path) []Path { return nil })
	}
	for i, w := range short.Warnings {
		if len(w.Detail) > limit {
			short.Warnings[i].Detail, short.Omitted.Values = "", true
		}
	}
	return &short
}

// attributes cuts each path after its first step, as the keys of a map are part of its value.
func attributes(paths []Path) (first []Path) {
	for _, path := range paths {
		first = append(first, Path(pathStep.FindString(string(path))))
	}
	return sortedPaths(first)
}

// size is about the length of the value's encoding.
func (v Value) size() int {
	size := len(v.Text) + 1
	for _, item := range v.Items {
		size += item.size()
	}
	for key, field := range v.Fields {
		size += len(key) + field.size()
	}
	return size
}

func (d *Document) withoutUnchanged() *Document {
	short := *d
	short.Changes, short.Omitted.Unchanged = slices.Clone(d.Changes), true
	for i, c := range short.Changes {
		whole := entry{before: c.Before, after: c.After, changed: newTrails(c.Paths), forcing: newTrails(c.ReplacePaths)}
		short.Changes[i].Before, short.Changes[i].After = whole.withoutUnchanged()
	}
	return &short
}

// withoutUnchanged leaves lists whole, so that the paths still lead to their items.
func (e entry) withoutUnchanged() (before, after Value) {
	if e.before.Kind != Object || e.after.Kind != Object || e.depth >= maxDepth {
		return e.before, e.after
	}
	before, after = Value{Kind: Object, Fields: map[string]Value{}}, Value{Kind: Object, Fields: map[string]Value{}}
	for _, key := range Keys(e.before, e.after) {
		if field := e.part(fieldStep(key), e.before.Fields[key], e.after.Fields[key]); field.changes() {
			before.Fields[key], after.Fields[key] = field.withoutUnchanged()
		}
	}
	return before, after
}

// withAtMost keeps n entries of each list. Destructive changes and failed checks are the last to go.
func (d *Document) withAtMost(n int) *Document {
	short, left := *d, Document{Omitted: d.Omitted}
	short.Changes, left.Changes = split(d.Changes, n, Change.Destructive)
	short.Outputs, left.Outputs = split(d.Outputs, n, Change.Destructive)
	short.Notes, left.Notes = split(d.Notes, n, func(string) bool { return false })
	short.Warnings, left.Warnings = split(d.Warnings, n, func(w Warning) bool { return w.FailedCheck })
	short.Omitted.Changes = left.Counts()
	short.Omitted.Warnings += len(left.Warnings)
	if n == 0 {
		short.Providers = nil
	}
	return &short
}

// split keeps n elements in their order, and among them as many of the preferred as it can.
func split[T any](all []T, n int, preferred func(T) bool) (kept, left []T) {
	room := map[bool]int{}
	for _, element := range all {
		if preferred(element) && room[true] < n {
			room[true]++
		}
	}
	room[false] = n - room[true]
	kept = []T{}
	for _, element := range all {
		if is := preferred(element); room[is] > 0 {
			room[is]--
			kept = append(kept, element)
		} else {
			left = append(left, element)
		}
	}
	return kept, left
}

// unlisted is a sentence about the changes and warnings that the document only counts, if there are any.
func (o Omitted) unlisted() string {
	var parts []string
	if o.Changes != (contract.Counts{}) {
		parts = append(parts, o.Changes.String())
	}
	if o.Warnings > 0 {
		parts = append(parts, count(o.Warnings, "warning"))
	}
	return when(parts != nil, "Not listed, as the plan is too large: "+strings.Join(parts, "; ")+".")
}
