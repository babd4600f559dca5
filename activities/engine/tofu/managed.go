package tofu

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/snapshot"
)

// generated reports whether a type only makes up a value, or a file that vanishes with the run. Unrelated stacks may
// have equal resources of such a type.
func generated(resourceType string) bool {
	provider, _, _ := strings.Cut(resourceType, "_")
	return slices.Contains([]string{"random", "tls", "time", "local", "archive"}, provider)
}

// stateOnly reports whether a type's resources exist nowhere but in the state, so that creating one again duplicates
// nothing.
func stateOnly(resourceType string) bool {
	return generated(resourceType) || resourceType == "terraform_data" || resourceType == "null_resource"
}

// identifier identifies the instance in the cloud. An instance with no id is identified by all its attributes.
func (i instance) identifier() string {
	return engine.CloudIdentifier(i.resourceType, i.digest(), i.Attributes)
}

// managed identifies the state's resources, so that it can be compared with other states.
func (s state) managed() *snapshot.Managed {
	var cloud, others []string
	for _, resource := range s.Resources {
		for _, i := range resource.Instances {
			i.resourceType = resource.Type
			switch {
			case resource.Mode != "managed":
			case generated(resource.Type):
				values, _ := json.Marshal(i.Attributes) // They were decoded from JSON.
				others = append(others, string(values))
			default:
				cloud = append(cloud, i.identifier())
			}
		}
	}
	managed := snapshot.NewManaged(cloud, others)
	managed.Addresses = slices.Sorted(maps.Keys(s.instances()))
	return managed
}

// priorResources lists the resources and the data sources as the plan has read them.
func (p *plan) priorResources() (resources []*tfjson.StateResource) {
	var walk func(*tfjson.StateModule)
	walk = func(module *tfjson.StateModule) {
		resources = append(resources, module.Resources...)
		for _, child := range module.ChildModules {
			walk(child)
		}
	}
	if prior := p.whole.PriorState; prior != nil && prior.Values != nil && prior.Values.RootModule != nil {
		walk(prior.Values.RootModule)
	}
	return resources
}

// missing names the state's resources that the plan's refresh did not find, or in whose place it found other resources.
func (p *plan) missing(before state) (addresses []string) {
	found := map[string]instance{}
	for _, r := range p.priorResources() {
		if r.DeposedKey == "" {
			found[r.Address] = instanceOf(r.Type, r.AttributeValues)
		}
	}
	movedTo := map[string]string{}
	for _, r := range p.whole.ResourceChanges {
		movedTo[r.PreviousAddress] = r.Address
	}
	for address, i := range before.instances() {
		refreshed, exists := found[cmp.Or(movedTo[address], address)]
		if !generated(i.resourceType) && (!exists || i.id() != "" && refreshed.identifier() != i.identifier()) {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return addresses
}
