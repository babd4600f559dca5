package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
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

// export reads the stack's state with its secrets decrypted, and masks them.
func (e *pulumiEngine) export(ctx context.Context) (s state, err error) {
	exported, err := e.stack.Export(ctx)
	if err != nil {
		return s, cause(err)
	}
	if len(exported.Deployment) > 0 {
		err = json.Unmarshal(exported.Deployment, &s)
	}
	s.conceal(e.job.Observer.Masker())
	e.withheld.hasUnreadSecrets = false
	return s, err
}

// readStateAfter fills in the outcome from the state that an operation left, and returns the operation's error. It
// reads nothing after a classified error: while someone else has the lock, for one, their creates would look
// interrupted.
func (e *pulumiEngine) readStateAfter(ctx context.Context, outcome *engine.Outcome, operationErr error) error {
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

// describe fills in the outcome from the events, if they tell all that the state would. That saves an export, which
// with a passphrase takes as long as the update.
func (s *stream) describe(outcome *engine.Outcome) {
	if s.pending || s.outputs == nil {
		return
	}
	for _, kept := range s.kept {
		if steps.IsBlanked(string(kept.Outputs["arn"])) || steps.IsBlanked(kept.identifier()) {
			return
		}
	}
	outputs := snapshot.Outputs{}
	for name, value := range s.outputs {
		encoded, err := json.Marshal(value)
		if err != nil || steps.IsBlanked(string(encoded)) {
			return
		}
		outputs[name] = snapshot.Output{Value: encoded, Shown: encoded}
	}
	outcome.State, outcome.Outputs = &contract.StateSummary{Populated: s.populated}, outputs
	outcome.Managed = managedBy(slices.Collect(maps.Values(s.kept)))
}

// describe fills in the outcome's State and Managed.
func (s state) describe(outcome *engine.Outcome) {
	outcome.State, outcome.Managed = s.summary(), managedBy(s.Resources)
}

func (s state) summary() *contract.StateSummary {
	found := contract.StateSummary{Populated: s.populated()}
	for _, pending := range s.Pending {
		if pending.Type == apitype.OperationTypeCreating && !stateOnly(pending.Resource.Type) {
			create := contract.InterruptedCreate{Resource: string(pending.Resource.URN), Type: pending.Resource.Type}
			found.Interrupted = append(found.Interrupted, create)
		}
	}
	return &found
}

func (s state) populated() bool {
	return s.find(func(r stateResource) bool { return steps.InCloud(r.Type) && !r.External }) != nil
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
		shown, _ := replaceSecrets(value, func(mask.Path, any) any { return mask.Placeholder }) // The next call reports the same error.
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

// peek reads the state once, as it was before the job's first operation. It leaves secrets encrypted, which saves the
// second that deriving a passphrase's key takes.
func (e *pulumiEngine) peek(ctx context.Context) (state, error) {
	if e.peeked != nil {
		return *e.peeked, nil
	}
	if s, certain := e.readFolder(); certain {
		e.peeked = &s
		return s, nil
	}
	if err := e.open(ctx); err != nil {
		return state{}, err
	}
	e.job.Observer.Stage("Reading the state")
	if _, err := e.peekAnew(ctx); err != nil {
		return state{}, err
	}
	return *e.peeked, nil
}

// peekAnew has the CLI export the state for peek, and returns what it has printed.
func (e *pulumiEngine) peekAnew(ctx context.Context) ([]byte, error) {
	printed, err := e.cli.run(ctx, nil, "stack", "export", "--stack", e.options.Stack.Name)
	if err != nil {
		return nil, err
	}
	var exported struct {
		Deployment state `json:"deployment"`
	}
	text := []byte(printed)
	if err := json.Unmarshal(text, &exported); err != nil {
		return nil, err
	}
	e.peeked = &exported.Deployment
	return text, nil
}

// ReadState implements engine.Engine.
func (e *pulumiEngine) ReadState(ctx context.Context) (outcome engine.Outcome, err error) {
	s, err := e.peek(ctx)
	switch {
	case errors.Is(err, errNoStack) && e.job.StateExpected:
		return outcome, e.stateMissing()
	case err != nil && !errors.Is(err, errNoStack):
		return outcome, setupFailed("Cannot read the state", err)
	}
	s.describe(&outcome)
	return outcome, nil
}
