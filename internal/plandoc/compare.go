package plandoc

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Difference is one way in which a plan differs from an earlier plan. It quotes no value.
type Difference struct {
	// Subject is a resource, an output or a provider, and Path a value within it, if the difference is in one.
	Subject string
	Path    Path
	// Verdict completes a sentence about the subject.
	Verdict string
}

// The verdicts about a value.
const (
	otherAfter  = "would get another value"
	otherBefore = "has changed in the cloud"
)

// String names only the attribute that a path begins with, as the keys of a map are part of its value.
func (d Difference) String() string {
	if d.Path == "" {
		return d.Subject + " " + d.Verdict
	}
	return fmt.Sprintf("%s of %s %s", pathStep.FindString(string(d.Path)), d.Subject, d.Verdict)
}

// Differences lists how two plans differ.
type Differences []Difference

// String is a sentence that names the first few.
func (all Differences) String() string {
	const named = 8
	var parts []string
	for _, d := range all {
		parts = append(parts, d.String())
	}
	if parts = slices.Compact(parts); len(parts) > named {
		parts = append(parts[:named], fmt.Sprintf("and %d more", len(parts)-named))
	}
	return strings.Join(parts, "; ") + "."
}

// OnlyInNewValues reports whether the plans do the same to the same resources, and differ only in the values they set.
func (all Differences) OnlyInNewValues() bool {
	return !slices.ContainsFunc(all, func(d Difference) bool { return d.Verdict != otherAfter })
}

// Compare lists the differences in the providers and in all that the fingerprint covers. Both documents must be masked,
// or neither. Between masked documents it cannot see a secret that has changed.
func Compare(earlier, later *Document) Differences {
	var found Differences
	for _, name := range slices.Sorted(maps.Keys(earlier.Providers)) {
		if was, is := earlier.Providers[name], later.Providers[name]; is != "" && is != was {
			found = append(found, Difference{Subject: "the provider " + name, Verdict: fmt.Sprintf("is %s, and was %s", is, was)})
		}
	}
	found = append(found, compareChanges("", earlier.Changes, later.Changes)...)
	found = append(found, compareChanges("the output ", earlier.Outputs, later.Outputs)...)
	if !slices.Equal(earlier.Notes, later.Notes) {
		found = append(found, Difference{Subject: "the stack itself", Verdict: "would change in another way"})
	}
	return found
}

func compareChanges(prefix string, earlier, later []Change) (found Differences) {
	was, is := byAddress(earlier), byAddress(later)
	for _, old := range earlier {
		whole := Difference{Subject: prefix + old.Label()}
		switch now, still := is[old.Address]; {
		case !still:
			whole.Verdict = "is no longer to be " + participles[old.Action]
		case now.Action != old.Action:
			whole.Verdict = fmt.Sprintf("is now to be %s, not %s", participles[now.Action], participles[old.Action])
		case now.ID != old.ID:
			whole.Verdict = "is now another resource"
		case now.heading() != old.heading() || !slices.Equal(now.ReplacePaths, old.ReplacePaths):
			whole.Verdict = fmt.Sprintf("is now to be %s in another way", participles[now.Action])
		default:
			found = append(found, compareValues(whole.Subject, old, now)...)
			continue
		}
		found = append(found, whole)
	}
	for _, now := range later {
		if _, known := was[now.Address]; !known {
			found = append(found, Difference{Subject: prefix + now.Label(), Verdict: "is now to be " + participles[now.Action]})
		}
	}
	return found
}

func compareValues(subject string, old, now Change) (found Differences) {
	was, is := editsByPath(old), editsByPath(now)
	// The empty path is that of an output which is not an object.
	for _, path := range append([]Path{""}, sortedPaths(slices.Concat(old.Paths, now.Paths))...) {
		earlier, changed := was[path]
		later, changes := is[path]
		d := Difference{Subject: subject, Path: path}
		switch {
		case changed && !changes:
			d.Verdict = "would no longer change"
		case changes && !changed:
			d.Verdict = "would now change too"
		case !earlier.after.Equal(later.after):
			d.Verdict = otherAfter
			if earlier.overwrites() && later.overwrites() && !earlier.before.Equal(later.before) {
				d.Verdict = otherBefore
			}
		case earlier.overwrites() && !earlier.before.Equal(later.before):
			d.Verdict = otherBefore
		default:
			continue
		}
		found = append(found, d)
	}
	return found
}

// Moved lists what has changed in the cloud, between two plans of one program, among the things that the earlier plan
// changes. A resource has moved if it is gone, is another, or has another value in an attribute that either plan would
// set. Other attributes may move by themselves, and other resources are not the earlier plan's concern.
//
// A plan sets nothing in a resource that it deletes. There every attribute counts that is not readOnly.
func Moved(earlier, later *Document, readOnly func(resourceType, attribute string) bool) (found Differences) {
	is := byAddress(later.Changes)
	for _, old := range earlier.Changes {
		if old.Before.Kind == Absent {
			continue
		}
		whole := Difference{Subject: old.Label()}
		switch now, still := is[old.Address]; {
		case !still && old.After.Kind == Absent, still && now.Before.Kind == Absent:
			whole.Verdict = "no longer exists"
		case !still:
			whole.Verdict = "already is as the plan would make it"
		case now.ID != old.ID:
			whole.Verdict = "is now another resource"
		default:
			var moved []Path
			for _, e := range slices.Concat(old.edits(), now.edits()) {
				if e.overwrites() && !e.in(old.Before).Equal(e.in(now.Before)) {
					moved = append(moved, e.path)
				}
			}
			for _, name := range Keys(old.Before, now.Before) {
				if old.Action == Delete && !old.Before.Fields[name].Equal(now.Before.Fields[name]) && !readOnly(old.Type, name) {
					moved = append(moved, Path("").Field(name))
				}
			}
			for _, path := range sortedPaths(moved) {
				found = append(found, Difference{Subject: old.Label(), Path: path, Verdict: otherBefore})
			}
			continue
		}
		found = append(found, whole)
	}
	return found
}

var participles = map[Action]string{
	Create: "created", Update: "updated", Replace: "replaced", Delete: "deleted", Import: "imported", Forget: "forgotten", Move: "moved",
}

func byAddress(changes []Change) map[string]Change {
	index := make(map[string]Change, len(changes))
	for _, c := range changes {
		index[c.Address] = c
	}
	return index
}

// editsByPath includes the paths that only the engine knows of, with no values.
func editsByPath(c Change) map[Path]edit {
	index := map[Path]edit{}
	for _, path := range c.Paths {
		index[path] = edit{path: path}
	}
	for _, e := range c.edits() {
		index[e.path] = e
	}
	return index
}
