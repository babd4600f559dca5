package plandoc

import (
	"cmp"
	"slices"
	"strings"
)

// trail is a path that is being followed into a value.
type trail struct {
	path Path
	// rest are the steps that remain, each of which begins with a dot or a bracket.
	rest Path
	// shown is shared by all stages of one trail.
	shown *bool
}

// trails are sorted by their remaining steps, so that following one step does not search them all.
type trails []trail

func newTrails(paths []Path) trails {
	all := make(trails, len(paths))
	for i, path := range paths {
		all[i] = trail{path: path, rest: Path(when(!strings.HasPrefix(string(path), "["), ".")) + path, shown: new(bool)}
	}
	slices.SortFunc(all, func(a, b trail) int { return cmp.Compare(a.rest, b.rest) })
	return all
}

func fieldStep(key string) Path { return Path("_").Field(key)[1:] }

// follow returns the trails that take the step.
func (all trails) follow(step Path) (following trails) {
	first, _ := slices.BinarySearchFunc(all, step, func(t trail, step Path) int { return cmp.Compare(t.rest, step) })
	for _, t := range all[first:] {
		if !strings.HasPrefix(string(t.rest), string(step)) {
			break
		}
		if step.Contains(t.rest) {
			t.rest = t.rest[len(step):]
			following = append(following, t)
		}
	}
	return following
}

// leadOn reports whether a trail has steps left.
func (all trails) leadOn() bool { return len(all) > 0 && all[len(all)-1].rest != "" }

// show marks the trail that ends here as shown, or all of them, and reports whether there was one.
func (all trails) show(thoseThatLeadOn bool) (found bool) {
	for _, t := range all {
		if t.rest == "" || thoseThatLeadOn {
			*t.shown, found = true, true
		}
	}
	return found
}

func (all trails) unshown() (paths []Path) {
	for _, t := range all {
		if !*t.shown {
			paths = append(paths, t.path)
		}
	}
	return paths
}
