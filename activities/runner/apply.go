package runner

import (
	"context"
	"errors"
	"fmt"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// requireExpected asks for an approval if the state has forgotten resources, which a plan would create a second time. The
// engine itself refuses a state that has none left.
func (t *task) requireExpected(ctx context.Context, eng engine.Engine) error {
	lost, outcome, err := t.findLost(ctx, eng)
	if len(lost) == 0 || !outcome.State.Populated {
		return err
	}
	t.addState(outcome)
	return contract.Problemf(contract.ReasonNeedsApproval, "%s", t.describeLost(lost))
}

// findLost reads the state, if resources are expected in it, and returns the digests of those that it lacks.
func (t *task) findLost(ctx context.Context, eng engine.Engine) ([]uint64, engine.Outcome, error) {
	if t.Expected == nil {
		return nil, engine.Outcome{}, nil
	}
	outcome, err := eng.ReadState(ctx)
	if err != nil {
		return nil, outcome, err
	}
	return t.Expected.CloudNotIn(outcome.Managed), outcome, nil
}

func (t *task) describeLost(lost []uint64) string {
	return fmt.Sprintf(
		"Its state no longer has %d of the %d resources that its last run left, and they may still exist. Restore the state, or import them.",
		len(lost), len(t.Expected.Cloud))
}

// maxFurtherPlans ends an apply whose program never stops asking for more.
const maxFurtherPlans = 20

// apply carries the plan out. A program may create resources from values that are known only
// once others exist, which no plan can show. If nobody had to approve the plan, the apply then
// goes on with a new one, for as long as that would need no approval either.
func (t *task) apply(ctx context.Context, eng engine.Engine) error {
	var done contract.Counts
	for further := 0; ; further++ {
		outcome, err := eng.Apply(ctx)
		done = done.Plus(outcome.Changes)
		outcome.Changes = done
		err = t.addOutcome(outcome, err)
		if !errors.Is(err, engine.ErrBeyondPlan) || !t.Run.Unreviewed || further == maxFurtherPlans {
			return err
		}
		next, err := eng.Plan(ctx)
		if err != nil {
			return err
		}
		if contract.ApproveDestructive.RequiredFor(next.Changes) {
			return contract.Problemf(contract.ReasonPlanChanged,
				"The program went beyond the plan %s. What remains would delete or replace, so it needs an approval.", t.Run.Reviewed.ID)
		}
	}
}
