package rolloutview

import (
	"slices"
	"strings"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// Target is one of a rollout's targets.
type Target struct {
	holdfastv1.TargetStatus

	// Stage is the position of its stage.
	Stage int
}

// Ref has no UID, so that it equals Object.Ref.
func (t Target) Ref() contract.ObjectRef {
	return contract.ObjectRef{Kind: t.Kind, Namespace: t.Namespace, Name: t.Name}
}

// In reports whether the target is in one of the phases.
func (t Target) In(phases ...contract.TargetPhase) bool {
	return slices.Contains(phases, contract.TargetPhase(t.Phase))
}

// Targets lists the rollout's targets in their order.
func Targets(rollout *holdfastv1.StackRollout) []Target {
	return targetsWhere(rollout, func(Target) bool { return true })
}

func targetsWhere(rollout *holdfastv1.StackRollout, keep func(Target) bool) (targets []Target) {
	for i, stage := range rollout.Status.Stages {
		for _, status := range stage.Targets {
			if target := (Target{TargetStatus: status, Stage: i}); keep(target) {
				targets = append(targets, target)
			}
		}
	}
	return targets
}

// FindTarget returns the only target of that name. The kind and the namespace may be left empty.
func FindTarget(rollout *holdfastv1.StackRollout, name contract.ObjectRef) (Target, error) {
	found := targetsWhere(rollout, func(t Target) bool {
		return t.Name == name.Name && (name.Kind == "" || t.Kind == name.Kind) && (name.Namespace == "" || t.Namespace == name.Namespace)
	})
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		return Target{}, view.Errorf(view.Ambiguous, view.Action{}, "%q is ambiguous; say one of %s", name.Name, nameTargets(found))
	}
	all := Targets(rollout)
	if len(all) == 0 {
		return Target{}, view.Errorf(view.NoSuchTarget, Action(rollout, view.ShowRollout), "%s has no targets", rollout.Name)
	}
	if alike := targetsWhere(rollout, func(t Target) bool { return strings.Contains(t.Name, name.Name) }); len(alike) > 0 {
		all = alike
	}
	return Target{}, view.Errorf(view.NoSuchTarget, view.Action{}, "%s has no such target; it has %s", rollout.Name, nameTargets(all))
}

func nameTargets(targets []Target) string {
	var names []string
	for _, t := range targets {
		names = append(names, FullName(t.Ref()))
	}
	return contract.List(names)
}

// FullName names an object as kind/namespace/name.
func FullName(ref contract.ObjectRef) string {
	return strings.ToLower(ref.Kind) + "/" + ref.Namespace + "/" + ref.Name
}

// InRollback reports whether the rollout has begun to roll the target back, whatever came of that.
func (t Target) InRollback() bool {
	return t.In(contract.TargetRollingBack, contract.TargetRolledBack, contract.TargetRollbackFailed, contract.TargetLeftInPlace)
}

// Undoable lists the targets that the rollout has promoted, and has neither rolled back nor lost to a newer rollout.
func Undoable(rollout *holdfastv1.StackRollout) []Target {
	return targetsWhere(rollout, func(t Target) bool { return t.StartTime != nil && !t.InRollback() && !t.In(contract.TargetSuperseded) })
}

// GoesBack reports whether the rollout has been told to undo its promotions, or has begun to roll them back.
func GoesBack(rollout *holdfastv1.StackRollout) bool {
	return rollout.Spec.Undo || Phase(rollout) == contract.RolloutRollingBack || len(targetsWhere(rollout, Target.InRollback)) > 0
}

// CanGoOn reports whether the rollout may yet promote something: it is on its way, or a retry or a skip would reopen it.
func CanGoOn(rollout *holdfastv1.StackRollout) bool {
	reason := contract.Reason(rollout.Status.Reason)
	onItsWay := rollout.Status.Failure == "" && !Phase(rollout).Ended()
	return (onItsWay || reason == contract.ReasonTargetsFailed || reason == contract.ReasonUnproven) && !GoesBack(rollout) && !IsCopy(rollout)
}

// IsCopy reports whether the rollout began under another UID, as one from a backup did. A copy ignores all requests.
func IsCopy(rollout *holdfastv1.StackRollout) bool {
	startedAs := rollout.Annotations[holdfastv1.RolloutUIDAnnotation]
	return startedAs != "" && startedAs != string(rollout.UID)
}

// StageIsBehind reports whether the stage at that position has not failed, and a later one has begun.
func StageIsBehind(rollout *holdfastv1.StackRollout, stage int) bool {
	stages := rollout.Status.Stages
	return stages[stage].Phase != string(contract.StageFailed) &&
		slices.ContainsFunc(stages[stage+1:], func(later holdfastv1.StageStatus) bool { return later.StartTime != nil })
}
