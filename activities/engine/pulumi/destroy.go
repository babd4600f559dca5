package pulumi

import (
	"context"
	"fmt"

	"holdfast.dev/holdfast/activities/engine"
)

// destroyWithNewInputs falls back on running the program, if the inputs have changed. Without it the providers keep
// the config that is in the state, whose credentials may have expired. It comes second, as the program may no longer run.
func (e *Engine) destroyWithNewInputs(ctx context.Context, outcome *engine.Outcome) error {
	err := e.tryDestroy(ctx, outcome)
	if err == nil || classified(err) || ctx.Err() != nil || !e.job.InputsChanged || e.options.RunProgram || e.job.Stub != nil {
		return err
	}
	e.options.RunProgram, *outcome = true, engine.Outcome{Verb: outcome.Verb}
	again := e.tryDestroy(ctx, outcome)
	if again != nil && !classified(again) && again.Error() != err.Error() {
		return fmt.Errorf("%w\nWith the program run for its new inputs: %w", err, again)
	}
	return again
}

func (e *Engine) tryDestroy(ctx context.Context, outcome *engine.Outcome) error {
	if err := e.prepare(ctx, e.options.RunProgram); err != nil {
		return err
	}
	if e.job.Renewed {
		if err := e.requireSameAccount(ctx); err != nil {
			return e.lacking(err)
		}
	}
	return e.lacking(e.survey(ctx, outcome, e.operate(ctx, outcome, e.destroy)))
}
