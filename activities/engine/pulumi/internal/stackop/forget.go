package stackop

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
)

// Forgetting is the removal of some resources from a state.
type Forgetting struct {
	// Gone are the resources to remove, each after its parent.
	Gone []Resource
	// Dependents stay, and lose their dependencies on those.
	Dependents []Resource
	// Rewritten is the state without them, for `pulumi stack import`. It is nil if `pulumi state delete` can remove them.
	Rewritten []byte
}

// HasForgotten reports whether the state is a deployed stack's, and has none of the addresses.
func (s State) HasForgotten(addresses []string) bool {
	return !s.IsEmpty() && !slices.ContainsFunc(addresses, func(address string) bool { return len(matching(address, s.Resources)) > 0 })
}

// Forget plans to remove the addresses, with the contents of those that are components. deletesSeveral says that the CLI
// can remove several resources in one write.
func (s State) Forget(addresses []string, deletesSeveral bool) (f Forgetting, err error) {
	chosen, err := resolveAll(addresses, s.Resources)
	if err != nil {
		return f, err
	}
	f.Gone = withContents(chosen, s.Resources)
	isGone, lost := map[string]bool{}, map[resource.URN]bool{}
	for _, r := range f.Gone {
		isGone[r.Address()], lost[r.URN] = true, true
	}

	// A reference holds only if a resource that stays comes before it.
	var stranded []Resource
	sharesURN, lostProviders := false, map[string]bool{}
	isStranded := func(r Resource) bool { return lost[r.Parent] || lostProviders[r.Provider] }
	unlinked := map[int][]resource.URN{}
	for i, r := range s.Resources {
		if isGone[r.Address()] {
			lostProviders[r.reference()], sharesURN = true, sharesURN || r.Delete
			continue
		}
		if isStranded(r) {
			stranded = append(stranded, r)
		}
		if dangling := slices.DeleteFunc(r.dependsOn(), func(urn resource.URN) bool { return !lost[urn] }); len(dangling) > 0 {
			f.Dependents, unlinked[i] = append(f.Dependents, r), dangling
		}
		sharesURN = sharesURN || lost[r.URN]
		delete(lost, r.URN)
	}

	if len(stranded) > 0 {
		return f, engine.Refused("These would be left without their parent or provider, so forget them too: %s.", list(stranded))
	}
	if creates := filter(s.InterruptedCreates(), isStranded); len(creates) > 0 {
		return f, engine.Refused("These interrupted creates would be left without their parent or provider, so settle them first: %s.",
			list(creates))
	}
	if len(f.Dependents) == 0 && !sharesURN && (deletesSeveral || len(f.Gone) == 1) {
		return f, nil
	}
	if creates := s.InterruptedCreates(); len(creates) > 0 { // `pulumi stack import` would drop them.
		if len(f.Dependents) > 0 {
			return f, engine.Refused("These depend on what is to be forgotten: %s. Forget them too, or first settle the interrupted creates: %s.",
				list(f.Dependents), list(creates))
		}
		return f, engine.Refused("Pulumi cannot forget %s without losing the interrupted creates, so settle these first: %s.",
			list(f.Gone), list(creates))
	}
	f.Rewritten, err = s.rewrite(func(i int, fields map[string]any) bool {
		unlink(fields, s.Resources[i], unlinked[i])
		return !isGone[s.Resources[i].Address()]
	})
	return f, err
}

// unlink removes some dependencies from a resource's fields.
func unlink(fields map[string]any, r Resource, dangling []resource.URN) {
	if len(dangling) == 0 {
		return
	}
	without := func(urns []resource.URN) []resource.URN {
		return slices.DeleteFunc(slices.Clone(urns), func(urn resource.URN) bool { return slices.Contains(dangling, urn) })
	}
	byProperty := map[string][]resource.URN{}
	for property, urns := range r.PropertyDependencies {
		byProperty[property] = without(urns)
	}
	fields["dependencies"], fields["replaceWith"], fields["propertyDependencies"] = without(r.Dependencies), without(r.ReplaceWith), byProperty
	if slices.Contains(dangling, r.DeletedWith) {
		delete(fields, "deletedWith")
	}
}
