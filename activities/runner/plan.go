package runner

import (
	"context"
	"errors"
	"fmt"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/snapshot"
)

// plan makes a plan that can be approved. If it takes the place of another, the result's message says how they differ.
func (t *task) plan(ctx context.Context, eng engine.Engine) (err error) {
	// The files are packed before the engine adds to them. A run from retained files has nothing more to keep.
	var kept *snapshot.Source
	if t.Retained == nil {
		if kept, err = t.workspace.PackArtifact(); err != nil {
			return err
		}
	}
	outcome, err := eng.Plan(ctx)
	if err := t.addOutcome(outcome, err); err != nil {
		return err
	}
	if saved := outcome.Saved; saved != nil {
		saved.Env, t.result.SavedPlan = t.Inputs.Env, saved
	}
	if len(outcome.StateBackup) > 0 {
		t.result.StateBackup = snapshot.Compress(outcome.StateBackup)
	}
	if outcome.Changes != (contract.Counts{}) {
		t.result.KeptSource = kept
	}
	if earlier := t.Run.Reviewed.ID; earlier != "" && earlier != t.result.Planned.ID {
		t.result.Message = t.describeDifferences(outcome)
	}
	return nil
}

// describePlan adds a plan to the result, with its document if there is anything in that.
func (t *task) describePlan(outcome engine.Outcome) {
	planned := t.identify(outcome)
	planned.ApprovalCause = t.reporter.Masker().Clean(outcome.ApprovalCause)
	t.result.Planned = &planned
	switch reviewed := t.Run.Reviewed; {
	case t.Run.Operation.Applies() && planned.ID == reviewed.ID:
		// The reviewed document stands. It may contain a secret that has been rotated since, which this run could not mask.
		planned.Document, planned.Warnings = reviewed.Document, reviewed.Warnings
	case planned.ID == reviewed.ID && reviewed.Saved != "" && t.ReviewedDocument != nil:
		// The saved plan is the one that will be applied, so its changes are shown, with today's warnings.
		shown := *t.ReviewedDocument
		shown.Warnings = outcome.Document.Warnings
		t.result.Plan = &snapshot.Plan{Document: &shown, JSON: outcome.JSON}
	case planned.Changes != (contract.Counts{}) || planned.Warnings > 0:
		t.result.Plan = &snapshot.Plan{Document: outcome.Document, JSON: outcome.JSON}
	}
}

// checkPlan has the engine make ready the plan that the apply will carry out, and fails unless that is the reviewed one.
func (t *task) checkPlan(ctx context.Context, eng engine.Engine) error {
	if t.Run.Reviewed.ID == "" {
		return nil
	}
	t.reporter.BeginDryRun()
	outcome, err := eng.Plan(ctx)
	if outcome.Rejoined { // An earlier attempt has carried the plan out, so the steps were real.
		if err != nil {
			return t.addOutcome(outcome, err)
		}
		return nil
	}
	t.reporter.EndDryRun()
	if outcome.State != nil {
		t.addState(outcome)
	}
	if problem, is := errors.AsType[*contract.Problem](err); is && problem.Reason == contract.ReasonPlanChanged {
		return t.planChanged(problem.Message)
	}
	if err == nil && t.identify(outcome).ID != t.Run.Reviewed.ID {
		return t.planChanged("A new plan differs: " + t.describeDifferences(outcome))
	}
	return err
}

func (t *task) planChanged(why string) error {
	if t.Run.ApplyInterrupted {
		return contract.Problemf(contract.ReasonPlanChanged,
			"An attempt that was interrupted may have carried out some or all of %s, so what remains is planned again. %s", t.Run.Reviewed.ID, why)
	}
	return contract.Problemf(contract.ReasonPlanChanged, "The plan is no longer %s, so nothing was applied. %s", t.Run.Reviewed.ID, why)
}

// describeDifferences says how a plan with another id differs from the reviewed one, whose document is at hand only masked.
func (t *task) describeDifferences(outcome engine.Outcome) string {
	if t.ReviewedDocument == nil {
		return fmt.Sprintf("its changes are %s, and were %s.", outcome.Changes, t.Run.Reviewed.Changes)
	}
	differences := plandoc.Compare(t.ReviewedDocument, outcome.Document.Masked(t.reporter.Masker()))
	switch {
	case len(differences) > 0 && !outcome.LikeReviewed:
		return differences.String()
	case outcome.LikeReviewed || t.fingerprint(outcome) == t.Run.Reviewed.Fingerprint:
		if t.Run.EditsOnlyState() {
			return "its changes read the same, but the state, its config or its environment is another."
		}
		return "its changes read the same, but its config, environment, template or stack is another."
	}
	return "a secret value is another."
}
