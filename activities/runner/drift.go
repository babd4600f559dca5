package runner

import (
	"context"
	"errors"
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// maxDriftNamed is how many drifted resources a condition names.
const maxDriftNamed = 20

func (t *task) checkDrift(ctx context.Context, eng engine.Engine) error {
	drifted, err := eng.Drift(ctx)
	unchecked, partial := errors.AsType[*engine.UncheckedError](err)
	if err != nil && !partial {
		return err
	}
	slices.Sort(drifted)
	t.result.Drifted = drifted
	t.result.Drift = &contract.Drift{Count: len(drifted), Resources: drifted[:min(len(drifted), maxDriftNamed)]}
	if partial {
		t.result.Drift.Unchecked = unchecked.Message
	}
	return nil
}
