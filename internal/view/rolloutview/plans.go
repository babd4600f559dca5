package rolloutview

import (
	"cmp"
	"slices"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// Plans is what a person's decision would release: the pending targets of a rollout in review, or those between an open
// approval gate and the next.
type Plans struct {
	PlanTotals

	// Stages has the stages that have such a target.
	Stages []StagePlans
}

// StagePlans is one stage's part of Plans.
type StagePlans struct {
	PlanTotals

	Name string
	// Gated says that another approval lies between the open gate and the stage.
	Gated bool
	// Targets begin with those that destroy most. Then come those that have an error, other changes, no plan yet, and no changes.
	Targets []Target
}

// PlanTotals sums up the plans of some targets.
type PlanTotals struct {
	Changes contract.Counts
	// Planned, Failed and Awaited count the targets that have a plan, that could not be planned, and that have no answer yet.
	Planned, Failed, Awaited int
	// Provisional counts those of the Planned that read outputs which the rollout is about to change.
	Provisional int
}

func (p *PlanTotals) add(t Target, all []Target) {
	switch {
	case t.Plan == nil:
		p.Awaited++
	case t.Plan.Summary == nil:
		p.Failed++
	default:
		p.Planned++
		p.Changes = p.Changes.Plus(t.Changes())
		if slices.ContainsFunc(t.Reads, func(position int) bool { return position >= 0 && position < len(all) && all[position].mayChange() }) {
			p.Provisional++
		}
	}
}

func (t Target) mayChange() bool {
	return t.In(contract.TargetPending) && (t.Plan == nil || t.Plan.Summary == nil || t.Changes() != contract.Counts{})
}

// Changes is what the target's plan would do, or zero if it has none.
func (t Target) Changes() contract.Counts {
	if t.Plan == nil || t.Plan.Summary == nil {
		return contract.Counts{}
	}
	return contract.Counts(*t.Plan.Summary)
}

// Destroys counts the resources that the target's plan deletes, replaces or forgets.
func (t Target) Destroys() int {
	changes := t.Changes()
	return changes.Delete + changes.Replace + changes.Forget
}

// InReview reports whether the rollout has pinned its changes, and waits to be resumed.
func InReview(rollout *holdfastv1.StackRollout) bool {
	return rollout.State() == holdfastv1.InitializeRollout && Phase(rollout) == contract.RolloutInitialized
}

// PlansToDecide returns the plans of the review or of the open approval gate. It is zero if there is neither.
func PlansToDecide(rollout *holdfastv1.StackRollout) (plans Plans) {
	stages, all := rollout.Status.Stages, Targets(rollout)
	first, gated, end := 0, len(stages), len(stages)
	if !InReview(rollout) {
		first, gated, end = stagesBehindOpenGate(rollout)
	}
	for i := first; i < end; i++ {
		stage := StagePlans{Name: stages[i].Name, Gated: i >= gated}
		stage.Targets = targetsWhere(rollout, func(t Target) bool { return t.Stage == i && t.In(contract.TargetPending) })
		for _, target := range stage.Targets {
			stage.add(target, all)
			plans.add(target, all)
		}
		slices.SortStableFunc(stage.Targets, func(x, y Target) int {
			return cmp.Or(cmp.Compare(y.Destroys(), x.Destroys()), cmp.Compare(planRank(x), planRank(y)))
		})
		if len(stage.Targets) > 0 {
			plans.Stages = append(plans.Stages, stage)
		}
	}
	return plans
}

func planRank(t Target) int {
	switch {
	case t.Plan == nil:
		return 2
	case t.Plan.Summary == nil:
		return 0
	case t.Changes() != contract.Counts{}:
		return 1
	}
	return 3
}

// stagesBehindOpenGate returns the range of the stages that the controller plans for the open approval gate: those up to
// the next approval, but at least the next that has targets. Those from gated on need another approval.
func stagesBehindOpenGate(rollout *holdfastv1.StackRollout) (first, gated, end int) {
	gate, name := OpenGate(rollout)
	if gate == nil {
		return 0, 0, 0
	}
	stages := rollout.Status.Stages
	willAsk := func(stage int, side holdfastv1.GateSide) bool {
		return slices.ContainsFunc(stages[stage].Gates, func(g holdfastv1.GateStatus) bool {
			return g.Type == holdfastv1.ApprovalTask && g.When == side && g.OpenedAt == nil
		})
	}
	first = slices.IndexFunc(stages, func(stage holdfastv1.StageStatus) bool { return stage.Name == name })
	if gate.When == holdfastv1.AfterStage {
		first++
	}
	gated, hasTargets := len(stages), false
	for end = first; end < len(stages); end++ {
		if willAsk(end, holdfastv1.BeforeStage) || end > first && willAsk(end-1, holdfastv1.AfterStage) {
			if gated = min(gated, end); hasTargets {
				break
			}
		}
		hasTargets = hasTargets || len(stages[end].Targets) > 0
	}
	return first, gated, end
}
