package runner

import (
	"context"
	"errors"
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// runOperation plans a StackOperation, or carries its reviewed plan out.
func (t *task) runOperation(ctx context.Context, eng engine.Engine) error {
	request := t.Run
	if request.StackOperation == nil || request.Operation == contract.Operate && request.Reviewed.ID == "" {
		return errors.New("the request lacks its StackOperation, or the plan of that")
	}
	lost, _, err := t.findLost(ctx, eng)
	if err != nil {
		return err
	}
	defer t.keepExpecting(lost)

	if request.Operation == contract.Operate {
		return t.operate(ctx, eng)
	}
	if err := t.plan(ctx, eng); err != nil {
		return err
	}
	// An edit of the state creates nothing, and may be the very import that brings a lost resource back.
	if planned := t.result.Planned; len(lost) > 0 && !request.EditsOnlyState() && planned.ApprovalCause == "" {
		planned.ApprovalCause = t.describeLost(lost)
	}
	return nil
}

// operate carries out the reviewed plan, and never a further one.
func (t *task) operate(ctx context.Context, eng engine.Engine) error {
	// Settling would edit the state that was copied, and an interrupted create may be what the edit is to mend.
	if !t.Run.EditsOnlyState() {
		if err := t.settleHarmless(ctx, eng); err != nil {
			return err
		}
	}
	if err := t.checkPlan(ctx, eng); err != nil {
		return err
	}
	err := t.addOutcome(eng.Apply(ctx))
	t.editedState = err == nil && t.Run.EditsOnlyState()
	return err
}

// keepExpecting keeps the result from making a loss of resources look like the stack's own doing. Otherwise the import of
// one lost resource would let the next apply create all the others a second time, with no approval.
func (t *task) keepExpecting(lost []uint64) {
	r := &t.result
	switch {
	case r.State == nil:
	case t.mayFindStateEmptied() && t.Run.ResourcesExpected && !r.State.Populated:
		r.State, r.Managed = nil, nil
	case r.Managed != nil && len(lost) > 0:
		managed := *r.Managed
		managed.Cloud = slices.Compact(slices.Sorted(slices.Values(slices.Concat(managed.Cloud, lost))))
		r.Managed = &managed
	}
}

// mayFindStateEmptied reports whether the run is for an import, which is how a person fills an emptied state again.
func (t *task) mayFindStateEmptied() bool {
	return t.Run.EditsOnlyState() && t.Run.StackOperation.Action == contract.ActionImport
}
