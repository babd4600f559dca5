package plandoc

import "slices"

// edit is one value that a change changes.
type edit struct {
	path          Path
	before, after Value
	// assigned says that the program sets the value, even if that is unknown.
	assigned bool
	// steps lead to the value in another version of the resource, as the path does in words.
	steps []step
}

// step is the key of a field or, if index is not negative, an item of a list.
type step struct {
	key   string
	index int
}

// in returns what another version of the resource has in the edit's place.
func (e edit) in(resource Value) Value {
	for _, s := range e.steps {
		if s.index < 0 {
			resource = resource.Fields[s.key]
		} else {
			resource = resource.Item(s.index)
		}
	}
	return resource
}

// overwrites reports whether the old value is one that the plan overwrites. Otherwise the provider computes the value,
// and the old one may move by itself.
func (e edit) overwrites() bool { return e.after.Kind != Unknown || e.assigned }

// edits lists the values that differ between Before and After. A resource that goes away has none, and a new one has
// each of its attributes.
func (c Change) edits() []edit {
	if c.After.Kind == Absent {
		return nil
	}
	before := c.Before
	if before.Kind == Absent && c.After.Kind == Object {
		before = Value{Kind: Object}
	}
	edits := edit{before: before, after: c.After}.appendParts(nil)
	for i, e := range edits {
		edits[i].assigned = slices.ContainsFunc(c.Assigned, func(p Path) bool { return p.Contains(e.path) })
	}
	return edits
}

// appendParts appends the smallest parts in which the two values differ. Lists of different lengths are one part, as
// nothing says which of their items belong together.
func (e edit) appendParts(edits []edit) []edit {
	within := func(path Path, s step, before, after Value) edit {
		return edit{path: path, before: before, after: after, steps: append(e.steps[:len(e.steps):len(e.steps)], s)}
	}
	switch before, after := e.before, e.after; {
	case before.Kind == Object && after.Kind == Object:
		for _, key := range Keys(before, after) {
			edits = within(e.path.Field(key), step{key: key, index: -1}, before.Fields[key], after.Fields[key]).appendParts(edits)
		}
	case before.Kind == List && after.Kind == List && len(before.Items) == len(after.Items):
		for i := range before.Items {
			edits = within(e.path.Item(i), step{index: i}, before.Items[i], after.Items[i]).appendParts(edits)
		}
	case before.Kind == Absent && after.Kind == Null: // An attribute that a new resource does not set.
	case !before.Equal(after) || after.Kind == Unknown:
		edits = append(edits, e)
	}
	return edits
}
