package stackop

import (
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// Address is the resource's address in a plan.
func (r Resource) Address() string { return string(r.URN) + r.suffix() }

// Label is the shorter form of the address that plans show.
func (r Resource) Label() string { return r.Type() + " " + r.URN.Name() + r.suffix() }

func (r Resource) suffix() string {
	if r.Delete {
		return fmt.Sprintf(" (replaced %s)", r.ID)
	}
	return ""
}

// addressable leaves out what is Pulumi's own bookkeeping.
func addressable(resources []Resource) []Resource {
	return filter(resources, func(r Resource) bool { return !r.isRoot() && !r.isDefaultProvider() && r.ViewOf == "" })
}

// matching lists the resources that have the address, or else have it as their label or name.
func matching(address string, resources []Resource) []Resource {
	resources = addressable(resources)
	if exact := filter(resources, func(r Resource) bool { return r.Address() == address }); len(exact) > 0 {
		return exact[:1]
	}
	return filter(resources, func(r Resource) bool { return r.Label() == address || r.URN.Name()+r.suffix() == address })
}

// resolve finds the one resource that an address names.
func resolve(address string, resources []Resource) (Resource, error) {
	switch found := matching(address, resources); len(found) {
	case 0:
		return Resource{}, engine.UnknownAddress(address, addresses(addressable(resources)))
	case 1:
		return found[0], nil
	default:
		return Resource{}, engine.Refused("Several resources are named %s. Give one of their addresses: %s.", address, list(found))
	}
}

func resolveAll(addresses []string, resources []Resource) (resolved []Resource, err error) {
	if len(addresses) == 0 {
		return nil, engine.Refused("The operation has no address.") // To Pulumi, no target means every resource.
	}
	for _, address := range addresses {
		r, err := resolve(address, resources)
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, r)
	}
	return resolved, nil
}

// withContents returns the chosen resources in the order of all, with their views and with everything that the
// components among them contain.
func withContents(chosen, all []Resource) []Resource {
	names := addresses(chosen)
	taken, containers := map[resource.URN]bool{}, map[resource.URN]bool{}
	return filter(all, func(r Resource) bool {
		isContained := containers[r.Parent] || taken[r.ViewOf]
		if _, isChosen := slices.BinarySearch(names, r.Address()); !isContained && !isChosen {
			return false
		}
		if !r.Delete {
			taken[r.URN], containers[r.URN] = true, isContained || !r.Custom
		}
		return true
	})
}

// addresses are sorted.
func addresses(resources []Resource) (all []string) {
	for _, r := range resources {
		all = append(all, r.Address())
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func list(resources []Resource) string { return contract.List(addresses(resources)) }
