package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// Plan implements engine.Engine.
func (e *pulumiEngine) Plan(ctx context.Context) (engine.Outcome, error) {
	if e.job.ReadOnly {
		return e.planReadOnly(ctx)
	}
	if e.job.SavePlan {
		defer e.removeIfOnlyPlanned(ctx)
	} else if e.appliesNext() {
		if err := e.requireNoUpdate(ctx); err != nil {
			return engine.Outcome{Verb: pulumiopts.Preview}, err
		}
	}
	if e.job.StackOperation != nil {
		return e.planStackOperation(ctx)
	}
	return e.plan(ctx)
}

func (e *pulumiEngine) plan(ctx context.Context) (engine.Outcome, error) {
	outcome := engine.Outcome{Verb: pulumiopts.Preview}
	if err := e.prepareProgram(ctx); err != nil {
		if e.job.PlanToApply {
			e.describeFoundState(ctx, &outcome)
		}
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
	if e.job.PlanToApply {
		err := e.planToApply(ctx, &outcome)
		return outcome, err
	}
	if outcome.State != nil {
		outcome.State.Interrupted = nil // Pending creates belong to the stack's owner, whose run may be in flight.
	}
	s, err := e.operate(ctx, &outcome, e.preview)
	if err == nil {
		err = e.describePlan(ctx, &outcome, s.preview)
	}
	return outcome, err
}

// planToApply makes a plan whose id comes out the same each time, and saves it for the update.
func (e *pulumiEngine) planToApply(ctx context.Context, outcome *engine.Outcome) error {
	op := e.preview
	switch e.options.Verb {
	case pulumiopts.Refresh: // A refresh changes nothing in the cloud.
		return e.describePlan(ctx, outcome, steps.NewPreview())
	case pulumiopts.Destroy:
		op = e.previewDestroy
	default:
		e.planFile = filepath.Join(e.job.Scratch, "plan.json")
	}

	e.job.Observer.Stage("Planning")
	planned, secrets, err := e.previewOnce(ctx, op)
	if err != nil {
		return err
	}
	// Providers generate a new resource's name afresh in each preview, and an output may be the time. A second preview
	// shows which values vary like that.
	var earlierSecrets plannedSecrets
	counts := planned.Steps.Counts()
	listsOutputs := counts != (contract.Counts{}) && len(planned.OutputChanges()) > 0
	if listsOutputs || counts.Create+counts.Import+counts.Replace > 0 {
		earlier := planned
		earlierSecrets = secrets
		if planned, secrets, err = e.previewOnce(ctx, op); err != nil {
			return err
		}
		planned.CompareWith(earlier)
	}

	revealed, err := e.revealSecrets(ctx, earlierSecrets, secrets)
	if err != nil && e.backend.managed && !classified(err) {
		// The CLI refuses another settings file for a stack whose config Pulumi Cloud keeps.
		planned.Warnings = append(planned.Warnings, plandoc.Warning{
			Summary: "The plan's id does not cover the program's secrets", Detail: "Pulumi did not decrypt them: " + err.Error(),
		})
	} else if err != nil {
		return setupFailed("Cannot decrypt the plan's secrets", err)
	}
	if outcome.Config, err = json.Marshal([]any{planned.Steps.Digest(), revealed, e.checkedIn}); err != nil {
		return err
	}
	return e.describePlan(ctx, outcome, planned)
}

// previewOnce runs a preview, and returns it with the secrets of the plan that it has saved.
func (e *pulumiEngine) previewOnce(ctx context.Context, op operation) (*steps.Preview, plannedSecrets, error) {
	s, err := e.watchDiff(ctx, op)
	if err == nil {
		err = s.programError()
	}
	if err != nil {
		return nil, nil, err
	}
	secrets, err := e.readPlannedSecrets(s.preview)
	return s.preview, secrets, err
}

// describePlan sets the outcome's document and counts.
func (e *pulumiEngine) describePlan(ctx context.Context, outcome *engine.Outcome, p *steps.Preview) error {
	// The state's secrets cannot be masked until it has been read.
	if len(p.Warnings) > 0 && p.MayQuoteSecret {
		if _, err := e.export(ctx); err != nil && !errors.Is(err, errNoStack) {
			return setupFailed("Cannot read the state", err)
		}
	}
	providers, err := e.providerVersions(p.Providers.InUse())
	if err != nil {
		return err
	}
	document := plandoc.Document{Engine: pulumiopts.Engine, Providers: providers, Changes: p.Steps.Changes(), Warnings: p.Warnings}
	// A change to outputs or providers alone needs no approval, so it must not count.
	if len(document.Changes) > 0 {
		document.Notes = p.Steps.ProviderNotes()
		if len(e.options.Targets) == 0 { // With targets, the outputs of the other resources are missing.
			document.Outputs = p.OutputChanges()
		}
	}
	if e.job.StackOperation != nil {
		document.Notes = append(document.Notes, p.Steps.TargetedProviderNotes(e.options.Targets)...)
	}
	outcome.Document = plandoc.New(document)
	outcome.Changes = outcome.Document.Counts()
	return nil
}

// checkedInConfig returns the config in the stack's own file, before the spec's is added. A plan's id covers
// it: a plan blanks the config's secrets, but their ciphertext changes when they do.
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
