// Package steps turns the steps in Pulumi's events into the changes, counts and warnings of a plan document. It runs no command.
package steps

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"holdfast.dev/holdfast/internal/plandoc"
)

// step is what is kept of a step's event. Its properties are kept encoded, which takes a fraction of the memory, and only
// if they come from a preview.
type step struct {
	apitype.StepEventMetadata

	oldInputs, newInputs json.RawMessage
	// oldOutputs has only those that the step's diff names.
	oldOutputs json.RawMessage
	// earlierInputs are the new inputs as an earlier preview had them, if there was one.
	earlierInputs json.RawMessage
}

// newStep keeps an event without its properties.
func newStep(event apitype.StepEventMetadata) step {
	bare := func(seen *apitype.StepEventStateMetadata) *apitype.StepEventStateMetadata {
		if seen == nil {
			return nil
		}
		return &apitype.StepEventStateMetadata{
			URN: seen.URN, ID: seen.ID, Delete: seen.Delete, External: seen.External, RetainOnDelete: seen.RetainOnDelete,
		}
	}
	event.Old, event.New = bare(event.Old), bare(event.New)
	return step{StepEventMetadata: event}
}

// newPlannedStep keeps an event with its properties.
func newPlannedStep(event apitype.StepEventMetadata) step {
	s := newStep(event)
	if event.New != nil {
		s.newInputs = EncodeProperties(event.New.Inputs)
	}
	if event.Old != nil {
		named := map[string]any{}
		for _, path := range s.diffPaths() {
			if key, _ := path[0].(string); event.Old.Outputs[key] != nil {
				named[key] = event.Old.Outputs[key]
			}
		}
		s.oldInputs, s.oldOutputs = EncodeProperties(event.Old.Inputs), EncodeProperties(named)
	}
	return s
}

// EncodeProperties encodes an event's properties. The result is never nil.
func EncodeProperties(properties map[string]any) json.RawMessage {
	if len(properties) == 0 {
		return json.RawMessage("{}")
	}
	encoded, _ := json.Marshal(properties) // They were decoded from JSON.
	return encoded
}

// changesState reports whether a step does more than confirm or read a resource.
func changesState(event apitype.StepEventMetadata) bool {
	switch event.Op {
	case apitype.OpSame:
		return event.Old != nil && event.Old.URN != event.URN // It has an alias.
	case apitype.OpRead:
		return event.Old != nil && !event.Old.External // The program now only reads what it managed.
	default:
		return event.Op != apitype.OpRefresh && event.URN != ""
	}
}

// Imports reports whether a step takes an existing resource into the state.
func Imports(op apitype.OpType) bool {
	return op == apitype.OpImport || op == apitype.OpImportReplacement
}

func (s step) oldID() string {
	if s.Old == nil {
		return ""
	}
	return s.Old.ID
}

// inputs are the resource's new inputs. Those that differed in an earlier preview are unknown, since the apply will have
// yet others.
func (s step) inputs() plandoc.Value {
	if s.earlierInputs == nil || slices.Equal(s.earlierInputs, s.newInputs) {
		return decodeProperties(s.newInputs)
	}
	return common(decodeProperties(s.earlierInputs), decodeProperties(s.newInputs))
}

// List has the steps of one operation. Their order is that of their events, and so differs from run to run, until Sort is
// called.
type List []step

// Add keeps a step of a real operation, if it changes the state.
func (all *List) Add(event apitype.StepEventMetadata) {
	if changesState(event) {
		*all = append(*all, newStep(event))
	}
}

// WithSecrets lists the URNs of the resources, apart from providers, that change and then have a secret input. The steps must be sorted.
func (all List) WithSecrets() (urns []string) {
	for _, s := range all {
		if InCloud(s.Type) && s.Op != apitype.OpSame && HasSecret(s.newInputs) {
			urns = append(urns, s.URN)
		}
	}
	return slices.Compact(urns)
}

func compareSteps(a, b step) int {
	return cmp.Or(cmp.Compare(a.URN, b.URN), cmp.Compare(a.Op, b.Op), cmp.Compare(a.oldID(), b.oldID()))
}

// Sort puts the steps into an order that is the same in every run.
func (all List) Sort() {
	slices.SortFunc(all, func(a, b step) int { return cmp.Or(compareSteps(a, b), slices.Compare(a.oldInputs, b.oldInputs)) })
}

// compareWith tells each step of its inputs in an earlier preview, whose steps must be sorted.
func (all List) compareWith(earlier List) {
	for i, s := range all {
		if at, found := slices.BinarySearchFunc(earlier, s, compareSteps); found {
			all[i].earlierInputs = earlier[at].newInputs
		}
	}
}

// Digest covers more than the plan document shows: the steps of providers, and the inputs that Pulumi and the providers
// add for their own use, such as a dynamic provider's code. The steps must be sorted.
func (all List) Digest() []byte {
	hash := sha256.New()
	for _, s := range all {
		diffs := slices.Sorted(slices.Values(s.Diffs))
		// A value always encodes, and a hash never fails.
		inputs, _ := json.Marshal(s.inputs())
		_, _ = fmt.Fprintf(hash, "%q %s %q %q %s\n", s.URN, s.Op, s.oldID(), diffs, inputs)
	}
	return hash.Sum(nil)
}
