package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner/internal/report"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

// settleRequested settles the interrupted creates that the request has resolutions for.
func (t *task) settleRequested(ctx context.Context, eng engine.Engine) error {
	resolutions := slices.Clone(t.Run.Resolutions)
	isMasked := func(r contract.Resolution) bool { return strings.Contains(r.Resource+r.ImportID, mask.Placeholder) }
	if slices.ContainsFunc(resolutions, isMasked) {
		if err := t.addOutcome(eng.ReadState(ctx)); err != nil {
			return err
		}
		for i, resolution := range resolutions {
			resolutions[i] = report.Unmask(resolution, t.result.State.Interrupted)
			// A journal that was lost is filled again from the status, which has only the masked forms.
			if resolution.ImportID != "" && isMasked(resolutions[i]) {
				return fmt.Errorf("%s: it is not an interrupted create whose whole address and id are on record; "+
					"import it by hand, and then discard it", resolution.Resource)
			}
		}
	}
	return t.addOutcome(eng.Recover(ctx, resolutions))
}

// settleHarmless settles the interrupted creates that need no person's decision. If others remain, the change is held,
// unless the request says to go on.
func (t *task) settleHarmless(ctx context.Context, eng engine.Engine) error {
	// An import changes only the state, so it does not count as reaching a resource.
	t.reporter.BeginDryRun()
	outcome, err := eng.Recover(ctx, nil)
	t.reporter.EndDryRun()
	t.result.Events = append(t.result.Events, outcome.Events...)
	t.addState(outcome)
	if err != nil {
		return err
	}
	remain := outcome.State != nil && len(outcome.State.Interrupted) > 0 && !outcome.ImportsInterrupted
	if !remain || !t.Run.HoldOnInterruptedCreate {
		return nil
	}
	var names []string
	for _, create := range outcome.State.Interrupted {
		names = append(names, create.Resource)
	}
	return contract.Problemf(contract.ReasonInterruptedCreates,
		"These may exist in the cloud and not in the state: %s.", strings.Join(names, ", "))
}
