package stackop

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
)

// ToReplace finds the resources that a replace names.
func (s State) ToReplace(addresses []string) ([]Resource, error) {
	chosen, err := resolveAll(addresses, s.Resources)
	for _, r := range chosen {
		switch {
		case !r.Custom:
			contents := filter(withContents([]Resource{r}, s.Resources), func(o Resource) bool { return o.Custom && !o.Delete })
			if len(contents) == 0 {
				return nil, engine.Refused("%s is a component, and has no resource to replace.", r.URN)
			}
			return nil, engine.Refused("%s is a component. Name those of its resources that are to be replaced: %s.", r.URN, list(contents))
		case r.isProvider():
			return nil, engine.Refused("%s is a provider, which exists only in the state. Name the resources that are to be replaced.", r.URN)
		case r.External:
			return nil, engine.Refused("The program only reads %s, so it cannot be replaced.", r.URN)
		case r.Delete:
			return nil, engine.Refused("%s has already been replaced, and the next update deletes it.", r.Address())
		}
	}
	return chosen, err
}

// Targets finds the resources that an update of some targets names, in the state or among those that the program declares.
// It adds the contents of components, and the new components that contain a target.
func (s State) Targets(addresses []string, declared []Resource) ([]Resource, error) {
	added := filter(declared, func(r Resource) bool { return !s.has(r.URN) })
	all := slices.Concat(s.Resources, added)
	chosen, err := resolveAll(addresses, all)
	if err != nil {
		return nil, err
	}
	targets := withContents(chosen, all)
	for i := 0; i < len(targets); i++ {
		if parent, isNew := find(added, targets[i].Parent); isNew && !parent.Custom && !parent.isRoot() {
			targets = append(targets, parent)
		}
	}
	return targets, nil
}

func (s State) has(urn resource.URN) bool {
	_, found := find(s.Resources, urn)
	return found
}

// URNs lists the resources' URNs, each once and sorted.
func URNs(resources []Resource) (urns []string) {
	for _, r := range resources {
		urns = append(urns, string(r.URN))
	}
	slices.Sort(urns)
	return slices.Compact(urns)
}

// HasWildcard reports whether Pulumi would take a target for a pattern.
func HasWildcard(target string) bool { return strings.Contains(target, "*") }

// RequireLiteral refuses targets with which Pulumi would match others of the known resources too. It has no way to escape
// an asterisk.
func RequireLiteral(targets []string, known []Resource) error {
	wildcards := strings.NewReplacer(`\*\*`, ".*", `\*`, "[^:]*")
	for _, target := range targets {
		if !HasWildcard(target) {
			continue
		}
		pattern, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(target)) + "$")
		if err != nil {
			return err
		}
		if others := filter(known, func(r Resource) bool {
			return pattern.MatchString(string(r.URN)) && !slices.Contains(targets, string(r.URN))
		}); len(others) > 0 {
			return engine.Refused("Pulumi takes the asterisk in %s for a wildcard, which would also match %s.", target, list(others))
		}
	}
	return nil
}
