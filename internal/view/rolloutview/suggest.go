package rolloutview

import (
	"regexp"
	"slices"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// Suggestions says what would help a rollout on. Of the targets in trouble, it takes the first.
func Suggestions(rollout *holdfastv1.StackRollout) (all []view.Suggestion) {
	switch resume := Action(rollout, view.ResumeRollout); {
	case InReview(rollout):
		return []view.Suggestion{{Action: resume, Purpose: "Promote the pinned changes"}}
	case rollout.State() == holdfastv1.StopRollout && !Over(rollout):
		all = append(all, view.Suggestion{Action: resume, Purpose: "Let the rollout go on"})
	}
	if gate, stage := OpenGate(rollout); gate != nil {
		approve := Action(rollout, view.ApproveGate)
		approve.Stage = stage
		all = append(all, view.Suggestion{Action: approve, Purpose: "Pass the gate"})
	}
	if troubled := TroubledTargets(rollout); len(troubled) > 0 {
		all = append(all, suggestForTarget(rollout, troubled[0])...)
	}
	if Phase(rollout) == contract.RolloutFailed && !GoesBack(rollout) && len(Undoable(rollout)) > 0 {
		all = append(all, view.Suggestion{Action: Action(rollout, view.UndoRollout), Purpose: "Take back what the rollout has promoted"})
	}
	return all
}

// SuggestionsInTree is for a tree of blockers, which itself says what is wrong with the targets.
func SuggestionsInTree(rollout *holdfastv1.StackRollout) []view.Suggestion {
	show := view.Suggestion{Action: Action(rollout, view.ShowRollout), Purpose: "See the rollout, stage by stage"}
	if len(PlansToDecide(rollout).Stages) > 0 {
		show.Purpose = "Read the plans that the rollout would release"
	}
	return slices.DeleteFunc(append([]view.Suggestion{show}, Suggestions(rollout)...), func(s view.Suggestion) bool {
		return s.Action.Verb == view.ShowWhy
	})
}

// TroubledTargets lists the targets that have failed the rollout, or keep it stuck. Only its message tells which of those
// in flight are overdue, and which lack their proof.
func TroubledTargets(rollout *holdfastv1.StackRollout) []Target {
	phase := Phase(rollout)
	if phase != contract.RolloutStuck && (phase != contract.RolloutFailed || !CanGoOn(rollout)) {
		return nil
	}
	if phase == contract.RolloutFailed && rollout.Status.Reason == string(contract.ReasonTargetsFailed) {
		return targetsWhere(rollout, func(t Target) bool { return t.In(contract.TargetFailed) && !StageIsBehind(rollout, t.Stage) })
	}
	named := namedObject.FindAllString(rollout.Status.Message, -1)
	return targetsWhere(rollout, func(t Target) bool { return !t.SkippedByName && slices.Contains(named, t.Ref().String()) })
}

// namedObject matches an ObjectRef in a sentence.
var namedObject = regexp.MustCompile(`[A-Z]\w+ [a-z0-9-]+/[a-z0-9.-]*[a-z0-9]`)

func suggestForTarget(rollout *holdfastv1.StackRollout, target Target) (all []view.Suggestion) {
	onTarget := func(verb view.Verb) view.Action {
		action := Action(rollout, verb)
		action.Target = target.Ref()
		return action
	}
	name := view.ShortName(target.Ref())
	if !target.In(contract.TargetSuperseded, contract.TargetSkipped) {
		why := view.Action{Verb: view.ShowWhy, Object: target.Ref()}
		all = append(all, view.Suggestion{Action: why, Purpose: "See what is wrong with " + name})
	}
	if target.In(contract.TargetFailed, contract.TargetUpdating) && CanGoOn(rollout) {
		all = append(all, view.Suggestion{Action: onTarget(view.RetryTarget), Purpose: "Once the cause is fixed, try " + name + " again"})
	}
	return append(all, view.Suggestion{Action: onTarget(view.SkipTarget), Purpose: "Go on without " + name})
}
