package stackop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"holdfast.dev/holdfast/activities/engine"
)

// Import is what a person asks to have imported. Type may be empty.
type Import struct{ Address, Type, ID string }

func (i Import) matching(resources []Resource) []Resource {
	return filter(matching(i.Address, resources), func(r Resource) bool { return i.Type == "" || r.Type() == i.Type })
}

// Imported returns the resource that the state has at the import's address and with its id.
func (s State) Imported(i Import) (Resource, bool) {
	found := filter(i.matching(s.Resources), func(r Resource) bool { return r.ID == i.ID && !r.External })
	if len(found) == 0 {
		return Resource{}, false
	}
	return found[0], true
}

// IsAmong reports whether the import's address names any of the resources.
func (i Import) IsAmong(resources []Resource) bool { return len(i.matching(resources)) > 0 }

// Declared finds the import's resource among those that a program declares.
func (i Import) Declared(declared []Resource) (Resource, error) {
	if i.IsAmong(declared) {
		declared = i.matching(declared)
	}
	r, err := resolve(i.Address, declared)
	switch {
	case len(matching(i.Address, declared)) == 0:
		return r, engine.Refused("The program must declare a resource before it is imported, or the next update would delete it. %v", err)
	case err != nil:
		return r, err
	case i.Type != "" && r.Type() != i.Type:
		return r, engine.Refused("The program gives %s the type %s, and not %s.", r.URN, r.Type(), i.Type)
	}
	return r, nil
}

// Infer describes the import's resource with no program at hand, from its address and the state. The resource is protected,
// so that no update deletes it if the program turns out to give it another address. root is the stack's own resource.
func (s State) Infer(i Import, root resource.URN) (Resource, error) {
	r := Resource{URN: resource.URN(i.Address), Custom: true, Protect: true}
	if !strings.HasPrefix(i.Address, resource.URNPrefix) {
		if i.Type == "" {
			return r, engine.Refused("Without the program, the import of %s needs a type or a whole URN.", i.Address)
		}
		r.URN = resource.NewURN(root.Stack(), root.Project(), "", tokens.Type(i.Type), i.Address)
	}
	switch {
	case !r.URN.IsValid() || r.URN.Stack() != root.Stack() || r.URN.Project() != root.Project():
		return r, engine.Refused("%s is not a URN of this stack.", i.Address)
	case strings.Count(r.Type(), ":") != 2:
		return r, engine.Refused("%s is not a type, which has the form package:module:Name.", r.Type())
	case i.Type != "" && r.Type() != i.Type:
		return r, engine.Refused("%s does not have the type %s.", r.URN, i.Type)
	}

	if parentType, has := strings.CutSuffix(string(r.URN.QualifiedType()), resource.URNTypeDelimiter+r.Type()); has {
		parents := filter(s.Resources, func(o Resource) bool { return string(o.URN.QualifiedType()) == parentType && !o.Delete })
		if len(parents) != 1 {
			return r, engine.Refused("Only the program can say which is the parent of %s, as the state has %d of that type.", r.URN, len(parents))
		}
		r.Parent = parents[0].URN
	}
	providerType := providerTypePrefix + r.URN.Type().Package().String()
	switch providers := filter(s.Resources, func(o Resource) bool { return o.Type() == providerType && !o.Delete }); len(providers) {
	case 0:
	case 1:
		r.Provider = providers[0].reference()
	default:
		return r, engine.Refused("Only the program can say which of these is the provider of %s: %s.", r.URN, list(providers))
	}
	return r, nil
}

// CheckImport refuses to import an id as a resource that cannot take one, or if the state has either already.
func (s State) CheckImport(r Resource, id string) error {
	others := s.having(r, id)
	twins := filter(others, r.sharesProviderWith)
	switch {
	case !r.Custom:
		return engine.Refused("%s is a component, which has no id. Import the resources that it contains.", r.URN)
	case r.isProvider():
		return engine.Refused("%s is a provider, which exists only in the state.", r.URN)
	case r.External:
		return engine.Refused("The program only reads %s, so it needs no import.", r.URN)
	case slices.ContainsFunc(others, func(o Resource) bool { return o.Address() == r.Address() }):
		return engine.Refused("The stack already has %s, with that id.", r.URN)
	case s.has(r.URN) || r.ID != "": // The program gives it an id if it has an alias.
		return engine.Refused("The stack already has %s, with another id. Forget it first.", r.URN)
	case len(twins) > 0:
		return engine.Refused("The stack already has that id, at %s. Move it instead.", list(twins))
	}
	return nil
}

// ImportApprovalCause says why an import that CheckImport allows needs approval, if it does. Under two providers, one id may
// be one resource, or two in different regions or clusters.
func (s State) ImportApprovalCause(r Resource, id string) string {
	others := s.having(r, id)
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("The stack already has that id under another provider, at %s. If that is the same resource, forget it first.",
		list(others))
}

// having lists the resources of r's type that the state manages with an id.
func (s State) having(r Resource, id string) []Resource {
	return filter(s.Resources, func(o Resource) bool { return o.Type() == r.Type() && o.ID == id && !o.External })
}

// sharesProviderWith takes all default providers for one, as they differ only in their versions.
func (r Resource) sharesProviderWith(other Resource) bool {
	isDefault := func(r Resource) bool { return r.Provider == "" || Resource{URN: r.providerURN()}.isDefaultProvider() }
	return r.providerURN() == other.providerURN() || isDefault(r) && isDefault(other)
}
