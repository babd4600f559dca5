package tofu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// apply carries out a plan, and then reads the state that it has left.
func (e *tofuEngine) apply(ctx context.Context, saved *plan, outcome *engine.Outcome) error {
	var err error
	// An empty destroy plan still drops from the state what was deleted by hand.
	if !saved.empty() || outcome.Verb == "destroy" {
		flush, withholdErr := e.cli.withholdErrors()
		if withholdErr != nil {
			return withholdErr
		}
		defer flush()
		err = e.carryOut(ctx, saved)
		e.job.Observer.Stage("Reading the state")
		reading, cancel := engine.WithStopGrace(ctx)
		defer cancel()
		var after state
		unsavedErr := cmp.Or(e.keepErrored(), e.saveUnsaved(reading))
		readErr := unsavedErr
		if unsavedErr == nil {
			after, readErr = e.pull(reading)
		}
		if readErr != nil {
			e.journal.end(err == nil)
			outcome.MayHaveNoState, outcome.Managed = true, nil
			outcome.State = &contract.StateSummary{Interrupted: e.journal.unrecorded(e.hasUnsaved())}
			if unsavedErr != nil {
				return engine.Failed(tofuopts.ApplyFailed,
					"The apply could not save its state. That is kept, and will be saved before anything else runs. %v", err)
			}
			return cmp.Or(err, failed(tofuopts.OutputFailed, "The apply succeeded, but its state cannot be read", readErr))
		}
		e.state = after
		e.concealApplied(saved, after)
		e.journal.end(err == nil)
		e.journal.check(after)
		err = cmp.Or(err, saved.edit.confirm(after))
	}
	e.summarizeState(outcome)
	outcome.MayHaveNoState = e.state.blank()
	e.describeState(outcome)
	return err
}

func (e *tofuEngine) carryOut(ctx context.Context, p *plan) error {
	stage, run := "Applying the plan", e.applyFile
	if p.edit != nil {
		stage, run = "Editing the state", e.applyEdit
	}
	e.job.Observer.Stage(stage)
	e.reportEdits(p, engine.Step{})
	err := run(ctx, p)
	if !errors.Is(err, engine.ErrCrashed) {
		e.reportEdits(p, engine.Step{Done: true, Failed: err != nil})
	}
	return err
}

func (e *tofuEngine) applyFile(ctx context.Context, saved *plan) error {
	e.journal.expect(saved.creates(), e.state)
	args := append([]string{"apply", "-json", "-input=false", e.lockTimeout()}, e.tool.applyFlags()...)
	if e.options.Parallelism > 0 {
		args = append(args, fmt.Sprint("-parallelism=", e.options.Parallelism))
	}
	onMessage := func(m message) { e.reportStep(m, ctx.Err() != nil) }
	err := e.runLocking(ctx, onMessage, append(args, saved.file)...)
	if err != nil && e.reviewed != nil && strings.HasPrefix(err.Error(), "Saved plan is stale") {
		return contract.Problemf(contract.ReasonPlanChanged, "The state has moved just as the plan was to be applied, so nothing was applied.")
	}
	return failed(tofuopts.ApplyFailed, "", err)
}

// reportStep passes an apply's work on a resource to the observer, and the progress of a create to the journal.
func (e *tofuEngine) reportStep(m message, stopping bool) {
	step := engine.Step{
		Resource: m.Hook.Resource.Address, Action: m.Hook.Action, Done: m.Type != "apply_start", Failed: m.Type == "apply_errored",
	}
	if !slices.Contains([]string{"apply_start", "apply_complete", "apply_errored"}, m.Type) {
		return
	}
	e.job.Observer.Step(step)
	if step.Action != "create" {
		return
	}
	switch {
	case m.Type == "apply_start":
		e.journal.advance(step.Resource, contract.CreateStarted, "")
	case m.Type == "apply_complete":
		e.journal.advance(step.Resource, contract.CreateCompleted, m.Hook.ID)
	case !stopping:
		// The create failed by itself and was not interrupted, so whatever the provider made is in the state.
		e.journal.advance(step.Resource, contract.CreatePlanned, "")
	}
}
