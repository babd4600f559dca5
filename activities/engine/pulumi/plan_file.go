package pulumi

import (
	"bytes"
	"encoding/json"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/mask"
)

// markUnknownReferences makes each of a saved plan's references to a resource with no id yet an unknown value. The CLI
// compares such a reference literally, so the update would violate its plan as soon as the resource had an id.
func markUnknownReferences(planFile string) error {
	text, err := os.ReadFile(planFile)
	if err != nil || !bytes.Contains(text, []byte(sig.ResourceReference)) {
		return err
	}
	plan, err := engine.DecodeJSON(text)
	if err != nil {
		return err
	}
	text, err = json.Marshal(mask.Walk(plan, func(_ mask.Path, node any) (any, bool) {
		if reference, _ := node.(map[string]any); reference[sig.Key] == sig.ResourceReference && reference["id"] == "" {
			return sig.UnknownStringValue, false
		}
		return node, true
	}))
	if err != nil {
		return err
	}
	return os.WriteFile(planFile, text, 0o600)
}
