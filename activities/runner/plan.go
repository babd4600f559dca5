package runner

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/tarball"
)

// maxDriftNamed is how many drifted resources a condition names.
const maxDriftNamed = 20

// plan makes a plan that can be approved.
func (t *task) plan(ctx context.Context, eng engine.Engine) error {
	// The files are packed before the engine adds to them.
	kept, err := t.keepArtifact()
	if err != nil {
		return err
	}
	if err := t.take(eng.Plan(ctx)); err != nil || t.result.PlanText == nil {
		return err
	}
	t.result.KeptSource = kept
	return nil
}

// describePlan gives a plan its id and, if it changes anything, its text.
func (t *task) describePlan(outcome engine.Outcome) {
	t.result.Planned = &contract.Planned{ID: t.planID(outcome), Changes: outcome.Changes}
	if outcome.Changes != (contract.Counts{}) {
		t.result.PlanText = &outcome.Text
	}
}

// keepArtifact packs a Flux artifact, which its source collects soon after the
// next revision. A commit can be fetched again, and an archive is kept already.
func (t *task) keepArtifact() (*snapshot.Source, error) {
	if t.Source.Location.Artifact == nil {
		return nil, nil
	}
	archive, err := tarball.Pack(t.sourceRoot(), t.Settings.MaxRetainedBytes)
	if errors.Is(err, sizelimit.ErrTooLarge) {
		t.result.Events = append(t.result.Events, contract.Event{
			Warning: true, Reason: contract.ReasonSourceNotKept,
			Message: "The source is too large to retain. Once Flux collects this revision, it can no longer be applied.",
		})
		return nil, nil
	}
	return &snapshot.Source{Location: fetch.Location{Archive: archive}, TriggerPaths: t.Source.TriggerPaths, Plain: t.Source.Plain}, err
}

// planID covers the changes, the stack and the config, whose secret values engines
// blank in their plans. It leaves out the commit and the environment.
func (t *task) planID(outcome engine.Outcome) string {
	const digits = 16
	parts := [][]byte{outcome.Fingerprint, []byte(t.Run.Target.Identity.Key())}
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
	t.reporter.beginPlanning()
	outcome, err := eng.Plan(ctx)
	if outcome.Rejoined && err != nil {
		return t.take(outcome, err)
	} else if outcome.Rejoined {
		return nil
	}
	t.reporter.untouch()
	if outcome.State != nil {
		t.takeSurvey(outcome)
	}
	if err == nil && t.planID(outcome) != t.Run.PlanID {
		return contract.Problemf(contract.ReasonPlanChanged, "The plan is no longer %s, so nothing was applied.", t.Run.PlanID)
	}
	return err
}

// requireExpected asks for an approval if the state has forgotten resources, which a plan would create a second time. The
// engine itself refuses a state that has none left.
func (t *task) requireExpected(ctx context.Context, eng engine.Engine) error {
	if t.Expected == nil {
		return nil
	}
	outcome, err := eng.ReadState(ctx)
	if err != nil || !outcome.State.Populated {
		return err
	}
	forgotten := len(t.Expected.Cloud) - outcome.Managed.Shared(*t.Expected)
	if forgotten == 0 {
		return nil
	}
	t.takeSurvey(outcome)
	return contract.Problemf(contract.ReasonNeedsApproval,
		"Its state no longer has %d of the %d resources that its last run left, and they may still exist. Restore the state, or import them.", forgotten, len(t.Expected.Cloud))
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
		if err := t.take(outcome, err); !errors.Is(err, engine.ErrBeyondPlan) || !t.Run.Unreviewed || further == maxFurtherPlans {
			return err
		}
		next, err := eng.Plan(ctx)
		if err != nil {
			return err
		}
		if contract.ApproveDestructive.RequiredFor(next.Changes) {
			return contract.Problemf(contract.ReasonPlanChanged, "The program went beyond the plan %s. What remains would delete or replace, so it needs an approval.", t.Run.PlanID)
		}
	}
}

func (t *task) checkDrift(ctx context.Context, eng engine.Engine) error {
	drifted, err := eng.Drift(ctx)
	if err != nil {
		return err
	}
	slices.Sort(drifted)
	t.result.Drift = &contract.Drift{Count: len(drifted), Resources: drifted[:min(len(drifted), maxDriftNamed)]}
	return nil
}
