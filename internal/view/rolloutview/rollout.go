// Package rolloutview reads rollouts and strategies, and tells what will become of a held change.
package rolloutview

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// Kind is the kind of rollouts.
const Kind = "StackRollout"

// Resource is the resource of rollouts.
var Resource = holdfastv1.GroupVersion.WithResource("stackrollouts")

// Get reads a rollout.
func Get(ctx context.Context, r *view.Reader, namespace, name string) (*holdfastv1.StackRollout, error) {
	return view.GetAs[holdfastv1.StackRollout](ctx, r, Resource, namespace, name)
}

// Find is Get for a name that a person has typed. If no rollout has it, the error leads to those that there are.
func Find(ctx context.Context, r *view.Reader, namespace, name string) (*holdfastv1.StackRollout, error) {
	if named, err := Get(ctx, r, namespace, name); !apierrors.IsNotFound(err) {
		return named, err
	}
	rollouts, _ := List(ctx, r, namespace) // Without the right to list them, the advice is only less exact.
	for _, rollout := range rollouts {
		if rollout.Spec.StrategyRef.Name == name {
			return nil, view.Errorf(view.NoSuchRollout, Action(rollout, view.ShowRollout),
				"%s is a strategy, whose newest rollout is %s", name, rollout.Name)
		}
	}
	list := view.Action{Verb: view.ListRollouts, Object: contract.ObjectRef{Namespace: namespace}}
	return nil, view.Errorf(view.NoSuchRollout, list, "there is no rollout %s in namespace %s", name, namespace)
}

// List lists the rollouts of a namespace, or of all, newest first.
func List(ctx context.Context, r *view.Reader, namespace string) ([]*holdfastv1.StackRollout, error) {
	rollouts, err := view.ListAs[holdfastv1.StackRollout](ctx, r, Resource, view.Scope{Namespace: namespace})
	slices.SortFunc(rollouts, newestFirst)
	return rollouts, err
}

// FindToUndo returns the rollout of that name, or else the newest rollout of that strategy that has something to undo.
// A rollout that is on its way back counts, so that asking twice does not undo two.
func FindToUndo(ctx context.Context, r *view.Reader, namespace, name string) (*holdfastv1.StackRollout, error) {
	named, notFound := Get(ctx, r, namespace, name)
	if !apierrors.IsNotFound(notFound) {
		return named, notFound
	}
	rollouts, err := List(ctx, r, namespace)
	if err != nil {
		return nil, err
	}
	rollouts = slices.DeleteFunc(rollouts, func(rollout *holdfastv1.StackRollout) bool { return rollout.Spec.StrategyRef.Name != name })
	if len(rollouts) == 0 {
		return nil, view.Errorf(view.NothingToUndo, view.Action{},
			"%s is neither a rollout nor the strategy of one in namespace %s", name, namespace)
	}
	for _, rollout := range rollouts {
		if back := GoesBack(rollout); back && !Over(rollout) || !back && len(Undoable(rollout)) > 0 {
			return rollout, nil
		}
	}
	return nil, view.Errorf(view.NothingToUndo, view.Action{},
		"no rollout of the strategy %s has promoted something that is still to undo", name)
}

// Ref names a rollout, without its UID.
func Ref(rollout *holdfastv1.StackRollout) contract.ObjectRef {
	return contract.ObjectRef{Kind: Kind, Namespace: rollout.Namespace, Name: rollout.Name}
}

// Action returns an action on the rollout.
func Action(rollout *holdfastv1.StackRollout, verb view.Verb) view.Action {
	return view.Action{Verb: verb, Object: Ref(rollout)}
}

// Over reports whether the rollout has ended, with no undo still to begin.
func Over(rollout *holdfastv1.StackRollout) bool {
	undoAsked := rollout.Spec.Undo && rollout.Status.Reason != string(contract.ReasonUndone) && !IsCopy(rollout)
	return Phase(rollout).Ended() && !undoAsked
}

// Phase is the rollout's phase. A rollout that has no status yet is Initializing.
func Phase(rollout *holdfastv1.StackRollout) contract.RolloutPhase {
	return cmp.Or(contract.RolloutPhase(rollout.Status.Phase), contract.RolloutInitializing)
}

// Message says what the rollout is doing. It prefers the Progressing condition, which also tells what the
// rollout's workflow cannot report, such as an outage of Temporal.
func Message(rollout *holdfastv1.StackRollout) string {
	if progressing := meta.FindStatusCondition(rollout.Status.Conditions, holdfastv1.ProgressingCondition); progressing != nil {
		return progressing.Message
	}
	return rollout.Status.Message
}

// OpenGate returns the approval that the rollout waits for and the name of its stage, or nil if there is none.
func OpenGate(rollout *holdfastv1.StackRollout) (gate *holdfastv1.GateStatus, stage string) {
	for _, stage := range rollout.Status.Stages {
		for _, gate := range stage.Gates {
			if gate.ApprovalUID != "" && gate.PassedAt == nil && stage.EndTime == nil {
				return &gate, stage.Name
			}
		}
	}
	return nil, ""
}

// GatePhase says how far a rollout has got with a gate.
type GatePhase string

// The phases of a gate.
const (
	GatePending GatePhase = "Pending"
	GateWaiting GatePhase = "Waiting"
	GatePassed  GatePhase = "Passed"
	// GateNotPassed is the phase of a gate at which its stage ended.
	GateNotPassed GatePhase = "NotPassed"
)

// PhaseOfGate returns the phase of one of a stage's gates.
func PhaseOfGate(stage holdfastv1.StageStatus, gate holdfastv1.GateStatus) GatePhase {
	switch {
	case gate.PassedAt != nil:
		return GatePassed
	case gate.OpenedAt == nil:
		return GatePending
	case stage.EndTime != nil:
		return GateNotPassed
	}
	return GateWaiting
}

// TargetAtRest reports whether a rollout's target is neither being updated nor in trouble.
func TargetAtRest(target holdfastv1.TargetStatus) bool {
	t := Target{TargetStatus: target}
	return t.In(contract.TargetSelected, contract.TargetPending, contract.TargetSucceeded, contract.TargetRolledBack)
}
