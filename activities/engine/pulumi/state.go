package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

// state is the part of an exported stack that the engine reads.
type state struct {
	Resources []stateResource    `json:"resources"`
	Pending   []pendingOperation `json:"pending_operations"`
}

type pendingOperation struct {
	Type     apitype.OperationType `json:"type"`
	Resource stateResource         `json:"resource"`
}

type stateResource struct {
	URN    resource.URN `json:"urn"`
	Type   string       `json:"type"`
	ID     resource.ID  `json:"id"`
	Parent resource.URN `json:"parent"`
	// Provider is a URN, two colons and an id.
	Provider string                     `json:"provider"`
	Inputs   map[string]json.RawMessage `json:"inputs"`
	Outputs  map[string]json.RawMessage `json:"outputs"`
	// External is true of a resource that the program only reads.
	External bool `json:"external"`
}

// export reads the stack's state, secrets included.
func (e *Engine) export(ctx context.Context) (s state, err error) {
	exported, err := e.stack.Export(ctx)
	if err != nil {
		return s, cause(err)
	}
	if len(exported.Deployment) > 0 {
		err = json.Unmarshal(exported.Deployment, &s)
	}
	s.conceal(e.job.Observer.Masker())
	e.hasUnreadSecrets = false
	return s, err
}

// survey reads what an operation left in the state, and passes its error on.
// While someone else holds the lock, their creates would look interrupted.
func (e *Engine) survey(ctx context.Context, outcome *engine.Outcome, operationErr error) error {
	if operationErr != nil && classified(operationErr) || outcome.State != nil {
		return operationErr
	}
	e.job.Observer.Stage("Reading the state")
	reading, cancel := engine.WithStopGrace(ctx)
	defer cancel()
	s, err := e.export(reading)
	if err == nil {
		s.describe(outcome)
		outcome.Outputs, err = s.outputs()
	}
	if operationErr == nil && err != nil {
		return fmt.Errorf("the %s succeeded, but its state cannot be read: %w", outcome.Verb, err)
	}
	return operationErr
}

// survey fills in the outcome from the events, if they tell all that the state would.
// That spares a process, which with a passphrase costs as much as the update.
func (s *stream) survey(outcome *engine.Outcome) {
	if s.pending || s.outputs == nil {
		return
	}
	altered := func(text string) bool {
		return slices.ContainsFunc([]string{sig.Key, "[secret]", "[credential]"}, func(mark string) bool { return strings.Contains(text, mark) })
	}
	for _, kept := range s.kept {
		if altered(string(kept.Outputs["arn"])) || altered(kept.identifier()) {
			return
		}
	}
	outputs := snapshot.Outputs{}
	for name, value := range s.outputs {
		encoded, err := json.Marshal(value)
		if err != nil || altered(string(encoded)) {
			return
		}
		outputs[name] = snapshot.Output{Value: encoded, Shown: encoded}
	}
	outcome.State, outcome.Outputs = &contract.StateSummary{Populated: s.populated}, outputs
	outcome.Managed = managedBy(slices.Collect(maps.Values(s.kept)))
}

func (s state) describe(outcome *engine.Outcome) {
	outcome.State, outcome.Managed = s.survey(), managedBy(s.Resources)
}

func (s state) survey() *contract.StateSummary {
	found := contract.StateSummary{Populated: s.populated()}
	for _, pending := range s.Pending {
		if pending.Type == apitype.OperationTypeCreating && !stateOnly(pending.Resource.Type) {
			found.Interrupted = append(found.Interrupted, contract.InterruptedCreate{Resource: string(pending.Resource.URN), Type: pending.Resource.Type})
		}
	}
	return &found
}

func (s state) populated() bool {
	return s.find(func(r stateResource) bool { return inCloud(r.Type) && !r.External }) != nil
}

func (s state) find(match func(stateResource) bool) *stateResource {
	if i := slices.IndexFunc(s.Resources, match); i >= 0 {
		return &s.Resources[i]
	}
	return nil
}

func (s state) root() *stateResource {
	return s.find(func(r stateResource) bool { return r.Type == string(resource.RootStackType) })
}

func (s state) outputs() (snapshot.Outputs, error) {
	root := s.root()
	if root == nil {
		return nil, nil
	}
	outputs := snapshot.Outputs{}
	for name, stored := range root.Outputs {
		value, err := engine.DecodeJSON(stored)
		if err != nil {
			return nil, err
		}
		shown, _ := replaceSecrets(value, func(mask.Path, any) any { return mask.Placeholder }) // It fails as the next does.
		revealed, err := replaceSecrets(value, func(_ mask.Path, plaintext any) any { return plaintext })
		if err != nil {
			return nil, fmt.Errorf("output %q: %w", name, err)
		}
		var output snapshot.Output
		var valueErr, shownErr error
		output.Value, valueErr = json.Marshal(revealed)
		output.Shown, shownErr = json.Marshal(shown)
		if err := errors.Join(valueErr, shownErr); err != nil {
			return nil, err
		}
		outputs[name] = output
	}
	return outputs, nil
}
