package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// maxDriftNamed is how many drifted resources a condition names.
const maxDriftNamed = 20

// plan makes a plan that can be approved.
func (t *task) plan(ctx context.Context, eng engine.Engine) error {
	// The files are packed before the engine adds to them.
	kept, err := t.workspace.PackArtifact()
	if err != nil {
		return err
	}
	if err := t.addOutcome(eng.Plan(ctx)); err != nil || t.result.Plan == nil {
		return err
	}
	t.result.KeptSource = kept
	return nil
}

// describePlan gives a plan its id and, if it changes anything, its text.
func (t *task) describePlan(outcome engine.Outcome) {
	t.result.Planned = &contract.Planned{ID: t.planID(outcome), Changes: outcome.Changes}
	t.result.Planned.ApprovalCause = t.reporter.Masker().Clean(outcome.ApprovalCause)
	if outcome.Document != nil {
		t.result.Planned.Warnings = len(outcome.Document.Warnings)
	}
	if outcome.Changes != (contract.Counts{}) || t.result.Planned.Warnings > 0 {
		t.result.Plan = &snapshot.Plan{Document: outcome.Document, JSON: outcome.JSON, Text: outcome.Text.Text}
	}
}

// planID covers the changes, the stack and the config, whose secret values engines
// blank in their plans. It leaves out the commit and the environment.
func (t *task) planID(outcome engine.Outcome) string {
	const digits = 16
	parts := [][]byte{outcome.Fingerprint, []byte(t.Run.Target.Identity.Key())}
	if d := outcome.Document; d != nil {
		parts = append(parts, d.Fingerprint(), fmt.Appendf(nil, "%q", d.Providers), outcome.Config)
	}
	env := t.Inputs.Environment()
	for _, binding := range t.Inputs.Config {
		values := map[string]string{}
		for name, value := range binding.Values {
			if binding.FromEnv {
				value = env[value]
			}
			values[binding.Scope+" "+name] = value
		}
		encoded, _ := json.Marshal(values) // Strings always encode.
		parts = append(parts, encoded)
	}
	return "plan-" + t.PlanKey.Digest(parts...)[:digits]
}

// checkPlan plans again, so that the apply which follows is of the very plan that was approved.
func (t *task) checkPlan(ctx context.Context, eng engine.Engine) error {
	if t.Run.PlanID == "" {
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
	if err == nil && t.planID(outcome) != t.Run.PlanID {
		return contract.Problemf(contract.ReasonPlanChanged, "The plan is no longer %s, so nothing was applied.", t.Run.PlanID)
	}
	return err
}

func (t *task) checkDrift(ctx context.Context, eng engine.Engine) error {
	drifted, err := eng.Drift(ctx)
	unchecked, partial := errors.AsType[*engine.UncheckedError](err)
	if err != nil && !partial {
		return err
	}
	slices.Sort(drifted)
	t.result.Drift = &contract.Drift{Count: len(drifted), Resources: drifted[:min(len(drifted), maxDriftNamed)]}
	if partial {
		t.result.Drift.Unchecked = unchecked.Message
	}
	return nil
}
