package pulumi

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
	"holdfast.dev/holdfast/internal/snapshot"
)

// stateOnly reports whether a type's resources exist nowhere but in the state, so that creating one again duplicates
// nothing.
func stateOnly(resourceType string) bool {
	provider, _, _ := strings.Cut(resourceType, ":")
	return slices.Contains([]string{"pulumi", "random", "tls", "time"}, provider)
}

// managedBy identifies a state's resources, so that it can be compared with other states.
func managedBy(resources []stateResource) *snapshot.Managed {
	var cloud, others, addresses []string
	for _, r := range resources {
		if steps.InCloud(r.Type) && !r.External {
			addresses = append(addresses, string(r.URN))
		}
		switch {
		case !steps.InCloud(r.Type) || r.External || r.ID == "": // A component has no id.
		case stateOnly(r.Type):
			others = append(others, r.URN.Name()+" "+string(r.ID))
		default:
			cloud = append(cloud, r.identifier())
		}
	}
	managed := snapshot.NewManaged(cloud, others)
	managed.Addresses = slices.Compact(slices.Sorted(slices.Values(addresses)))
	return managed
}

func (r stateResource) identifier() string {
	return engine.CloudIdentifier(r.Type, string(r.ID), r.Outputs)
}

// resourceOf converts an event's resource, keeping only the outputs that identify it.
func resourceOf(seen *apitype.StepEventStateMetadata) stateResource {
	r := stateResource{
		URN: resource.URN(seen.URN), Type: seen.Type, ID: resource.ID(seen.ID), External: seen.External,
		Outputs: map[string]json.RawMessage{},
	}
	for _, name := range []string{"arn", "metadata"} {
		r.Outputs[name], _ = json.Marshal(seen.Outputs[name]) // It was decoded from JSON.
	}
	return r
}

// noteKept tracks the resources that an update leaves in the state. Until a step has ended, only its old resource has
// outputs. A component needs none.
func (s *stream) noteKept(step apitype.StepEventMetadata, ended bool) {
	seen := step.Old
	if (ended || !hasEnd(step)) && step.Op != apitype.OpSame {
		seen = cmp.Or(step.New, step.Old)
	}
	madeReplacement := ended && (step.Op == apitype.OpCreateReplacement || step.Op == apitype.OpImportReplacement)
	if step.Op != apitype.OpReplace && (keeps(step) || madeReplacement) && seen != nil {
		kept := resourceOf(seen)
		kept.URN = resource.URN(step.URN) // An aliased resource had another URN before.
		s.kept[step.URN] = kept
	}
}

// noteMissing notes a resource whose refresh found nothing, or found another resource under the same name.
func (s *stream) noteMissing(step apitype.StepEventMetadata) {
	if !steps.InCloud(step.Type) || stateOnly(step.Type) || step.Old == nil || step.Old.External {
		return
	}
	if step.Op == apitype.OpDelete || step.New != nil && resourceOf(step.New).identifier() != resourceOf(step.Old).identifier() {
		s.missing = append(s.missing, steps.ShortName(step.URN))
	}
}
