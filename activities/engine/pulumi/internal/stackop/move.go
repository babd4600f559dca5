package stackop

import (
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
)

// HasMoved reports whether the state has a resource at the new address, and none at the old one.
func (s State) HasMoved(from, to string) bool {
	return len(matching(from, s.Resources)) == 0 && len(matching(to, s.Resources)) > 0
}

// Move plans to give a resource another name, and returns it with its new URN. to is a name, a label or a URN.
func (s State) Move(from, to string) (Resource, resource.URN, error) {
	r, err := resolve(from, s.Resources)
	if err != nil {
		return r, "", err
	}
	renamed, err := rename(r, to)
	if err != nil {
		return r, "", err
	}
	having := func(urn resource.URN) []Resource {
		return filter(s.Resources, func(o Resource) bool { return o.URN == urn })
	}
	// `pulumi state rename` leaves these references at the old URN.
	bound := filter(s.Resources, func(o Resource) bool { return o.ViewOf == r.URN || slices.Contains(o.ReplaceWith, r.URN) })
	creates := filter(s.InterruptedCreates(), func(o Resource) bool { return o.Parent == r.URN || o.providerURN() == r.URN })
	switch {
	case len(having(renamed)) > 0:
		err = engine.Refused("The stack already has a resource %s.", renamed)
	case (Resource{URN: renamed}).isDefaultProvider():
		err = engine.Refused("The name %s is reserved for a default provider.", renamed.Name())
	case r.Delete || len(having(r.URN)) > 1:
		err = engine.Refused("A replacement has left a resource behind at this URN, so delete it with an update or forget it first: %s.",
			list(filter(having(r.URN), func(o Resource) bool { return o.Delete })))
	case len(bound) > 0:
		err = engine.Refused("Pulumi cannot move %s, as these are its views or are replaced with it: %s. %s", r.URN, list(bound), useAliases)
	case len(creates) > 0:
		err = engine.Refused("These interrupted creates have %s as their parent or provider, so settle them first: %s.", r.URN, list(creates))
	}
	return r, renamed, err
}

const useAliases = "Give the resource its old URN in the program's aliases option instead."

func rename(r Resource, to string) (resource.URN, error) {
	urn := resource.URN(to)
	if !strings.HasPrefix(to, resource.URNPrefix) {
		name := strings.TrimPrefix(to, r.Type()+" ")
		if kind, _, isLabel := strings.Cut(name, " "); isLabel && strings.Count(kind, ":") == 2 {
			return "", engine.Refused("A move cannot change a resource's type from %s to %s. %s", r.Type(), kind, useAliases)
		}
		urn = r.URN.Rename(name)
	}
	switch {
	case !urn.IsValid() || urn.Name() == "":
		return "", engine.Refused("The new address %s is neither a name nor a whole URN.", to)
	case urn.Stack() != r.URN.Stack() || urn.Project() != r.URN.Project():
		return "", engine.Refused("A move cannot take %s to another stack. Forget it here, and import it there.", r.URN)
	case urn.Type() != r.URN.Type():
		return "", engine.Refused("A move cannot change a resource's type from %s to %s. %s", r.Type(), urn.Type(), useAliases)
	case urn.QualifiedType() != r.URN.QualifiedType():
		return "", engine.Refused("A move cannot give %s another parent. %s", r.URN, useAliases)
	}
	return urn, nil
}
