package tofu

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// apply carries a saved plan out, and reads what it has left in the state.
func (e *Engine) apply(ctx context.Context, saved *plan, outcome *engine.Outcome) error {
	var err error
	// An empty destroy plan still drops from the state what was deleted by hand.
	if saved.counts() != (contract.Counts{}) || outcome.Verb == "destroy" {
		defer e.cli.withholdErrors()()
		err = e.applyFile(ctx, saved)
		e.job.Observer.Stage("Reading the state")
		reading, cancel := engine.Lingering(ctx)
		defer cancel()
		e.rescueState(reading)
		after, readErr := e.pull(reading)
		if readErr != nil {
			outcome.Stateless, outcome.Survey.Populated = true, false // The survey is from before the apply.
			return cmp.Or(err, failed(tofuopts.OutputFailed, "The apply succeeded, but its state cannot be read", readErr))
		}
		e.state = after
		e.concealApplied(saved, after)
		e.journal.check(after, err == nil)
	}
	outcome.Survey, outcome.Stateless = e.survey(), e.state.blank()
	e.describeState(outcome)
	return err
}

func (e *Engine) applyFile(ctx context.Context, saved *plan) error {
	e.job.Observer.Stage("Applying the plan")
	e.journal.expect(saved.creates(), e.state)
	args := []string{"apply", "-json", "-input=false", e.lockTimeout()}
	if e.options.Parallelism > 0 {
		args = append(args, fmt.Sprint("-parallelism=", e.options.Parallelism))
	}
	hear := func(m message) { e.hearStep(m, ctx.Err() != nil) }
	return failed(tofuopts.ApplyFailed, "", e.locking(ctx, hear, append(args, saved.file)...))
}

// rescueState stores a state that the apply could not. If that fails too, the journal is all that knows of its creates.
func (e *Engine) rescueState(ctx context.Context) {
	const errored = "errored.tfstate"
	if _, err := os.Stat(filepath.Join(e.job.Dir, errored)); err == nil && e.locking(ctx, nil, "state", "push", errored) != nil {
		e.journal.markUnsaved()
	}
}

// hearStep follows an apply's work on resources.
func (e *Engine) hearStep(m message, stopping bool) {
	step := engine.Step{Resource: m.Hook.Resource.Address, Action: m.Hook.Action, Done: m.Type != "apply_start"}
	if !slices.Contains([]string{"apply_start", "apply_complete", "apply_errored"}, m.Type) {
		return
	}
	if e.job.Observer.Step(step); step.Action != "create" {
		return
	}
	switch {
	case m.Type == "apply_start":
		e.journal.advance(step.Resource, contract.CreateStarted, "")
	case m.Type == "apply_complete":
		e.journal.advance(step.Resource, contract.CreateCompleted, m.Hook.ID)
	case !stopping:
		// The provider has had its say, and what it did make is in the state.
		e.journal.advance(step.Resource, contract.CreatePlanned, "")
	}
}
