package rolloutview

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// Hold says what will become of an object's held change.
type Hold struct {
	// Rollout is the one that the object waits for, or that has left it behind. It may be zero.
	Rollout contract.ObjectRef
	Stuck   bool
	// Next replaces Status.Next, since the object's workflow knows nothing of gates and strategies.
	Next        string
	Suggestions []view.Suggestion
}

// HoldOf finds the rollout, or else the strategy, that will release a held object.
func (x *Index) HoldOf(ctx context.Context, o *view.Object) Hold {
	for _, ref := range o.State().Blockers {
		ref = ref.WithoutUID()
		switch rollout, err := x.rollout(ctx, ref); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return Hold{Rollout: ref, Next: fmt.Sprintf("Goes on when the rollout %s/%s promotes it.", ref.Namespace, ref.Name)}
		case rollout.willPromote(o):
			return turnIn(rollout, o)
		}
	}

	rollouts, rolloutsErr := x.rolloutsIn(ctx, rolloutNamespaces(o)...)
	if rollout := first(rollouts, func(r *indexedRollout) bool { return r.willPromote(o) }); rollout != nil {
		return turnIn(rollout, o)
	}
	strategies, strategiesErr := x.strategiesIn(ctx, rolloutNamespaces(o)...)
	h := holdWithoutRollout(o, rollouts, strategies)
	if h.Stuck && h.Rollout.Name == "" && cmp.Or(rolloutsErr, strategiesErr) != nil {
		return Hold{
			Stuck: x.reader.Now().Sub(o.State().Since) > view.BriefWait,
			Next: "Goes on when a rollout promotes it. None has pinned the change, and whether one will cannot be told " +
				"without listing the rollouts and strategies of " + contract.List(rolloutNamespaces(o)) + ".",
		}
	}
	return h
}

func turnIn(rollout *indexedRollout, o *view.Object) Hold {
	var stage string
	if target, isTarget := rollout.targets[o.Ref]; isTarget {
		stage = ", in the stage " + rollout.Status.Stages[target.Stage].Name
	}
	return Hold{
		Rollout: Ref(rollout.StackRollout),
		Next:    fmt.Sprintf("Goes on when the rollout %s promotes it%s. That rollout %s.", rollout.Name, stage, rollout.position),
	}
}

// holdWithoutRollout is the hold of an object that no rollout is about to promote. The rollouts come newest first.
func holdWithoutRollout(o *view.Object, rollouts []*indexedRollout, strategies []*Strategy) Hold {
	last := first(rollouts, func(r *indexedRollout) bool { return r.has(o) })
	underWay := first(rollouts, func(r *indexedRollout) bool { return !r.over && (r.has(o) || r.selects(o)) })
	automatic := first(strategies, func(s *Strategy) bool { return s.startsFor(o) })
	var h Hold
	switch {
	case last != nil && last.over && leftBehind(last, o):
		h = Hold{Rollout: Ref(last.StackRollout), Stuck: true}
		h.Next = fmt.Sprintf("The rollout %s has ended as %s, and will not promote it.", last.Name, last.Status.Phase)
		if automatic != nil {
			h.Next += fmt.Sprintf(" The strategy %s starts another for the next change.", automatic.Name)
			return h
		}
	case automatic != nil && automatic.problem() != "":
		return Hold{
			Stuck: true, Next: fmt.Sprintf("The strategy %s starts no rollout: %s", automatic.Name, automatic.problem()),
			Suggestions: []view.Suggestion{{
				Action: view.Action{Verb: view.Edit, Object: automatic.ref()}, Purpose: "Fix what the message names, or else the strategy",
			}},
		}
	case automatic != nil:
		return Hold{Next: fmt.Sprintf("The strategy %s starts a rollout once its objects have stopped changing.", automatic.Name)}
	case underWay != nil:
		return Hold{
			Rollout: Ref(underWay.StackRollout),
			Next:    fmt.Sprintf("The change needs a rollout after %s, which will not promote it and %s.", underWay.Name, underWay.position),
		}
	default:
		h = Hold{Stuck: true, Next: "No rollout has this change, and no automatic strategy selects the object."}
	}
	h.Suggestions = suggestRollout(o, rollouts, strategies)
	return h
}

// leftBehind reports whether a rollout has ended without the object having its change.
func leftBehind(rollout *indexedRollout, o *view.Object) bool {
	phase, target := Phase(rollout.StackRollout), rollout.targets[o.Ref]
	return (rolloutFailed(phase) || phase == contract.RolloutUndone) && !target.In(contract.TargetSucceeded, contract.TargetSuperseded)
}

// suggestRollout proposes a rollout like the last one that selects the object, unless its strategy has one under way.
func suggestRollout(o *view.Object, rollouts []*indexedRollout, strategies []*Strategy) []view.Suggestion {
	start := view.Action{Verb: view.StartRollout}
	if last := first(rollouts, func(r *indexedRollout) bool { return r.selects(o) }); last != nil {
		start.Object, start.Selector = strategyOf(last), last.selector.String()
	} else if strategy := first(strategies, func(s *Strategy) bool { return s.hasStageFor(o) }); strategy != nil {
		start.Object = strategy.ref()
	} else {
		return []view.Suggestion{{
			Action: o.Action(view.Edit), Purpose: "Create a RolloutStrategy with a stage for it, or change its labels or spec.rollout",
		}}
	}
	if busy := first(rollouts, func(r *indexedRollout) bool { return !r.over && strategyOf(r) == start.Object }); busy != nil {
		return []view.Suggestion{{
			Action: Action(busy.StackRollout, view.WatchRollout), Purpose: "Let the strategy's rollout that is under way end first",
		}}
	}
	return []view.Suggestion{{Action: start, Purpose: "Review a new rollout of the held changes"}}
}

func strategyOf(rollout *indexedRollout) contract.ObjectRef {
	return contract.ObjectRef{Kind: StrategyKind, Namespace: rollout.Namespace, Name: rollout.Spec.StrategyRef.Name}
}
