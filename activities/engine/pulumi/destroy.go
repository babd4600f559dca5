package pulumi

import (
	"context"
	"fmt"

	"holdfast.dev/holdfast/activities/engine"
)

// destroyWithNewInputs destroys the stack. If that fails and the inputs have changed, it tries again with
// --run-program: without that flag the providers keep the config in the state, whose credentials may have expired.
// Running the program is only the fallback, as the program may no longer work.
func (e *pulumiEngine) destroyWithNewInputs(ctx context.Context, outcome *engine.Outcome) error {
	err := e.tryDestroy(ctx, outcome)
	if err == nil || classified(err) || ctx.Err() != nil || !e.job.InputsChanged || e.options.RunProgram || e.job.Stub != nil {
		return err
	}
	e.options.RunProgram = true
	*outcome = engine.Outcome{Verb: outcome.Verb}
	again := e.tryDestroy(ctx, outcome)
	if again != nil && !classified(again) && again.Error() != err.Error() {
		return fmt.Errorf("%w\nWith the program run for its new inputs: %w", err, again)
	}
	return again
}

func (e *pulumiEngine) tryDestroy(ctx context.Context, outcome *engine.Outcome) error {
	if err := e.prepare(ctx, e.options.RunProgram); err != nil {
		return err
	}
	if e.job.Renewed {
		if err := e.requireSameAccount(ctx); err != nil {
			return e.explainMissingFiles(err)
		}
	}
	_, err := e.operate(ctx, outcome, e.destroy)
	return e.explainMissingFiles(e.readStateAfter(ctx, outcome, err))
}

// requireSameAccount fails unless a refresh would find every resource.
func (e *pulumiEngine) requireSameAccount(ctx context.Context) error {
	e.job.Observer.Stage("Looking for the resources with the new credentials")
	s, err := e.previewRefresh(ctx, nil, e.runProgram())
	if err == nil && len(s.missing) > 0 {
		return engine.CredentialsChanged(s.missing)
	}
	return err
}
