package pulumi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"go.yaml.in/yaml/v3"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
)

// plannedStep identifies one step of a plan. Inputs are kept as digests, so that a plan of any size fits in memory. The
// fields' names are part of a plan's fingerprint.
type plannedStep struct {
	URN string
	Op  apitype.OpType
	// ID is the cloud's id of the resource that the step acts on, if that exists.
	ID     string
	Diffs  []string
	Inputs map[string][sha256.Size]byte
}

func newPlannedStep(step apitype.StepEventMetadata) plannedStep {
	planned := plannedStep{
		URN: step.URN, Op: step.Op, Diffs: slices.Sorted(slices.Values(step.Diffs)), Inputs: map[string][sha256.Size]byte{},
	}
	if step.Old != nil {
		planned.ID = step.Old.ID
	}
	if step.New != nil {
		for name, value := range step.New.Inputs {
			encoded, _ := json.Marshal(value) // It was decoded from JSON.
			planned.Inputs[name] = sha256.Sum256(encoded)
		}
	}
	return planned
}

// Plan implements engine.Engine.
func (e *pulumiEngine) Plan(ctx context.Context) (engine.Outcome, error) {
	outcome := engine.Outcome{Verb: pulumiopts.Preview}
	if err := e.prepareProgram(ctx); err != nil {
		return outcome, err
	}
	// The object has not deployed to this state. Its resources show whether the object's stack has moved here, and whether
	// deleting the object would leave anything behind.
	if !e.job.StateExpected {
		found, err := e.ReadState(ctx)
		outcome.State, outcome.Managed = found.State, found.Managed
		if err != nil {
			return outcome, err
		}
	}
	if !e.job.DescribePlan {
		if outcome.State != nil {
			outcome.State.Interrupted = nil // Pending creates belong to the stack's owner, whose run may be in flight.
		}
		err := e.operate(ctx, &outcome, e.preview)
		return outcome, err
	}

	preview := e.preview
	switch e.options.Verb {
	case pulumiopts.Refresh:
		return outcome, nil // A refresh changes nothing in the cloud.
	case pulumiopts.Destroy:
		preview = e.previewDestroy
	default:
		e.planFile = filepath.Join(e.job.Scratch, "plan.json")
	}

	e.job.Observer.Stage("Planning")
	var text engine.Head
	first, err := e.watchDiff(ctx, preview, &text)
	if err == nil {
		err = first.programError()
	}
	if err != nil {
		return outcome, err
	}
	outcome.Changes = first.changes
	outcome.Text.Text, outcome.Text.Outline = text.String(), outline(first.planned)

	// Providers generate a new resource's name afresh in each preview. A second preview shows which inputs vary like that,
	// so that they can be left out of the fingerprint.
	second := first
	if first.changes.Create+first.changes.Import+first.changes.Replace > 0 {
		if second, err = e.watchDiff(ctx, preview, new(engine.Head)); err != nil {
			return outcome, err
		}
	}
	outcome.Fingerprint, err = json.Marshal([]any{stableSteps(first.planned, second.planned), e.checkedIn})
	return outcome, err
}

// outline lists a plan's steps, with a replacement as one step, as in the plan's counts.
func outline(planned []plannedStep) string {
	var steps []engine.Step
	replaced := map[string]bool{}
	for _, step := range planned {
		replaced[step.URN] = replaced[step.URN] || step.Op == apitype.OpReplace
	}
	for _, step := range planned {
		if inCloud(resource.URN(step.URN).Type().String()) && (step.Op == apitype.OpReplace || !replaced[step.URN]) {
			steps = append(steps, engine.Step{Resource: shortName(step.URN), Action: string(step.Op)})
		}
	}
	return engine.Outline(steps)
}

// stableSteps returns the steps of the second preview, whose plan is the one that is saved, in a fixed order. It blanks
// the inputs that differ from the first preview's.
func stableSteps(first, second []plannedStep) []plannedStep {
	byStep := func(a, b plannedStep) int {
		return cmp.Or(cmp.Compare(a.URN, b.URN), cmp.Compare(a.Op, b.Op), cmp.Compare(a.ID, b.ID))
	}
	slices.SortFunc(first, byStep)
	slices.SortFunc(second, byStep)
	for _, step := range second {
		i, found := slices.BinarySearchFunc(first, step, byStep)
		for name, digest := range step.Inputs {
			if found && first[i].Inputs[name] != digest {
				step.Inputs[name] = [sha256.Size]byte{}
			}
		}
	}
	return second
}

// checkedInConfig returns the config in the stack's own file, before the spec's is added. It is part of the
// fingerprint: a plan blanks the config's secrets, but their ciphertext changes when they do.
func (e *pulumiEngine) checkedInConfig() string {
	var stored struct {
		Config any `yaml:"config"`
	}
	text, err := os.ReadFile(e.stackFile(e.options.Stack.Name))
	if err != nil || yaml.Unmarshal(text, &stored) != nil {
		return "" // A broken file fails the preview.
	}
	canonical, _ := yaml.Marshal(stored.Config) // It was decoded from YAML.
	return string(canonical)
}

func (e *pulumiEngine) previewDestroy(ctx context.Context, to sinks) error {
	destroy := e.destroyOptions(to)
	destroy.options.Target, destroy.options.TargetDependents = e.options.Targets, e.options.TargetDependents
	destroy.options.Diff = true
	_, err := e.stack.PreviewDestroy(ctx, destroy)
	return err
}
