package steps

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/internal/plandoc"
)

// FoundByRefresh is what the state takes from a refresh that has found a resource changed, or gone.
func FoundByRefresh(event apitype.StepEventMetadata) plandoc.Change {
	r := stackop.Resource{URN: resource.URN(event.URN)}
	if event.Old != nil {
		r.ID, r.Delete = event.Old.ID, event.Old.Delete
	}
	if event.Op == apitype.OpDelete {
		r.Inputs = refreshedValues(event.Old, nil)
		c := ChangeOf(r, plandoc.Forget)
		c.Vanished = true
		return c
	}

	var changed []string
	for _, path := range newStep(event).diffPaths() {
		if key, isKey := path[0].(string); isKey { // The rest may lead into a secret.
			changed = append(changed, key)
		}
	}
	r.Inputs = refreshedValues(event.Old, changed)
	c := ChangeOf(r, plandoc.Update)
	c.After = withoutInternals(decodeProperties(refreshedValues(event.New, changed)))
	for _, key := range slices.Compact(changed) {
		if c.Before.Fields[key].Equal(c.After.Fields[key]) { // Events blank a secret.
			c.Paths = append(c.Paths, documentPath(resource.PropertyPath{key}))
		}
	}
	return c
}

// refreshedValues are a resource's inputs, with its outputs for the changed keys: not every provider's refresh corrects the
// inputs. The other outputs are left out, as some differ each time that they are read.
func refreshedValues(r *apitype.StepEventStateMetadata, changed []string) json.RawMessage {
	values := map[string]any{}
	if r != nil {
		maps.Copy(values, r.Inputs)
		for _, key := range changed {
			if output, has := r.Outputs[key]; has && !HasSecret(values[key]) {
				values[key] = output
			}
		}
	}
	return EncodeProperties(values)
}
