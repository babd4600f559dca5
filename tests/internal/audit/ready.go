package audit

import (
	"fmt"
	"maps"
	"slices"

	"holdfast.dev/holdfast/tests/localcloud"
)

// untrue says how the clouds differ from a Ready object's state, and from its program where that is known.
// What someone changed by hand is passed over.
func untrue(c claim, clouds []cloud, wanted program) (errs []error) {
	if c.gone || !c.ready || c.state.opaque {
		return nil
	}
	differs := func(format string, args ...any) {
		errs = append(errs, fmt.Errorf("untrue: %s is Ready, but %s", c.label, fmt.Sprintf(format, args...)))
	}
	missing := maps.Clone(wanted)
	for id, recorded := range c.state.things {
		delete(missing, recorded.Name)
		actual, exists, byHand := find(clouds, id)
		value, declared := wanted[recorded.Name]
		switch {
		case byHand:
		case !exists:
			differs("its thing %s (%s) is not in the cloud", recorded.Name, id)
		case wanted != nil && !declared:
			differs("it has the thing %s, which its program lacks", recorded.Name)
		case value != nil && fmt.Sprint(value) != fmt.Sprint(actual.Value):
			differs("its thing %s is %v, and its program says %v", recorded.Name, actual.Value, value)
		case recorded.Value != nil && fmt.Sprint(recorded.Value) != fmt.Sprint(actual.Value):
			differs("its thing %s is %v, and its state says %v", recorded.Name, actual.Value, recorded.Value)
		}
	}
	for name := range missing {
		if !slices.ContainsFunc(clouds, func(c cloud) bool { return c.forgotten[name] }) {
			differs("its state lacks the thing %s", name)
		}
	}
	return errs
}

func find(clouds []cloud, id string) (thing localcloud.Thing, exists, byHand bool) {
	for _, c := range clouds {
		byHand = byHand || c.byHand[id]
		if i := slices.IndexFunc(c.things, func(t localcloud.Thing) bool { return t.ID == id }); i >= 0 {
			thing, exists = c.things[i], true
		}
	}
	return thing, exists, byHand
}
