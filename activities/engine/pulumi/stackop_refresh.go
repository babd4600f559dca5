package pulumi

import (
	"context"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// planRefresh plans what the state would take from the cloud.
func (e *pulumiEngine) planRefresh(ctx context.Context, s stackop.State) (stateEdit, error) {
	if s.IsEmpty() {
		return stateEdit{}, engine.Refused("The stack has no state to refresh.")
	}
	if err := e.prepare(ctx, false); err != nil {
		return stateEdit{}, err
	}
	e.job.Observer.Stage("Planning")
	// The program may be broken, so it is run only if the providers' settings in the state do not work.
	mayRunProgram := e.options.RunProgram && !e.isStub
	e.options.RunProgram = false
	previewed, err := e.previewRefresh(ctx, nil, nil)
	if err != nil && !classified(err) && mayRunProgram {
		e.options.RunProgram = true
		previewed, err = e.previewRefresh(ctx, nil, e.runProgram())
	}
	if err != nil {
		return stateEdit{}, e.explainMissingFiles(err)
	}

	edit := stateEdit{verb: pulumiopts.Refresh, config: e.options.RunProgram, document: plandoc.Document{Changes: previewed.found}}
	edit.isDone = e.appliesNext() && len(previewed.found) == 0
	edit.write = func(ctx context.Context, outcome *engine.Outcome) error {
		refreshed, err := e.operate(ctx, outcome, e.refresh)
		outcome.Changes = (&plandoc.Document{Changes: refreshed.found}).Counts()
		return e.explainMissingFiles(err)
	}
	edit.document.Providers, err = e.providerVersions(previewed.providers.InUse())
	return edit, err
}
