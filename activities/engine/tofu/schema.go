package tofu

import (
	"context"
	"encoding/json"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"
)

// readOnlyAttributes returns a function that tells whether only the provider can set an attribute. The schemas are costly,
// so they are read at its first call. If they cannot be, no attribute counts as read-only.
func (e *tofuEngine) readOnlyAttributes(ctx context.Context) func(resourceType, attribute string) bool {
	schemas := sync.OnceValue(func() (read tfjson.ProviderSchemas) {
		printed, err := e.cli.read(ctx, "providers", "schema", "-json")
		if err == nil {
			err = json.Unmarshal(printed, &read)
		}
		if err != nil {
			e.job.Log("Cannot read the providers' schemas: " + err.Error())
		}
		return read
	})
	return func(resourceType, attribute string) bool {
		for _, provider := range schemas().Schemas {
			if resource := provider.ResourceSchemas[resourceType]; resource != nil && resource.Block != nil {
				found := resource.Block.Attributes[attribute]
				return found != nil && found.Computed && !found.Optional
			}
		}
		return false
	}
}
