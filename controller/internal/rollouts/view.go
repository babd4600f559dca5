package rollouts

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
)

const (
	noLongerTarget = "It was deleted, or no longer accepts this rollout."
	// maxPerCall bounds the promotions that one Advance writes, and the ended targets in its answer. The rest come with
	// the next call.
	maxPerCall = 25
)

// Viewer reads how a rollout's targets and its open approval stand. It writes nothing.
type Viewer struct {
	kube.Clients
	Objects *object.Store
}

// view looks at the targets in flight, and copies their messages into sr's status in memory.
// due has the positions of the targets that are due to be promoted or rolled back.
func (v *Viewer) view(ctx context.Context, sr *holdfastv1.StackRollout) (view contract.RolloutView, due []int, err error) {
	view = contract.RolloutView{
		Running:  sr.Spec.State == holdfastv1.RunRollout,
		Stopped:  sr.Spec.State == holdfastv1.StopRollout,
		RollBack: sr.Spec.OnFailure == holdfastv1.RollbackOnFailure,
	}
	if view.Approval, err = v.approval(ctx, sr); err != nil {
		return view, nil, err
	}
	position := -1
	for s, stage := range sr.Status.Stages {
		// A stage's successes are watched until a later stage begins to update.
		soaking := !slices.ContainsFunc(sr.Status.Stages[s+1:], func(later holdfastv1.StageStatus) bool { return later.StartTime != nil })
		for i := range stage.Targets {
			position++
			target := &stage.Targets[i]
			phase := contract.TargetPhase(target.Phase)
			watched := phase == contract.TargetUpdating || phase == contract.TargetRollingBack || phase == contract.TargetSucceeded && soaking
			if !watched {
				continue
			}
			hasRoom := len(view.Ended) < maxPerCall
			state, err := v.targetState(ctx, sr, target, hasRoom)
			switch {
			case err != nil:
				return view, nil, err
			case state.Unhealthy:
				view.Unhealthy = contract.ObjectRef(target.ObjectReference).String()
			case state.Due:
				due = append(due, position)
			case state.Phase == phase:
				target.Message = cmp.Or(rollout.Clip(state.Message), target.Message)
			case hasRoom:
				ended := contract.TargetUpdate{Index: position, Phase: state.Phase, Message: rollout.Clip(state.Message)}
				if state.Phase != contract.TargetPending {
					ended.StartedAt = target.StartTime.UTC()
				}
				view.Ended = append(view.Ended, ended)
			}
		}
	}
	return view, due, nil
}

// targetState reads a target from the cache, which may lag behind a promotion. With confirm,
// it believes that the target has left its phase only if the cluster says so too.
func (v *Viewer) targetState(
	ctx context.Context, sr *holdfastv1.StackRollout, target *holdfastv1.TargetStatus, confirm bool,
) (state rollout.TargetState, err error) {
	phase := contract.TargetPhase(target.Phase)
	for _, from := range []client.Reader{v.Cache, v.Cluster} {
		o, err := v.Objects.Get(ctx, from, contract.ObjectRef(target.ObjectReference))
		if object.IgnoreGone(err) != nil {
			return state, err
		}
		state = stateOf(sr, phase, o)
		if state.Phase == phase || !confirm {
			break
		}
	}
	return state, nil
}

// stateOf says what has become of a target that the rollout has in this phase. o is nil for a target that is gone.
func stateOf(sr *holdfastv1.StackRollout, phase contract.TargetPhase, o *object.Object) rollout.TargetState {
	if o == nil || !o.Accepts(rollout.Ref(sr)) {
		if phase == contract.TargetSucceeded {
			return rollout.TargetState{Phase: phase}
		}
		return rollout.TargetState{Phase: contract.TargetSkipped, Message: noLongerTarget}
	}
	mayPromote := sr.Spec.State == holdfastv1.RunRollout && sr.Status.Failure == ""
	return o.Promotions.TargetState(rollout.Ref(sr), phase, mayPromote, o.Record)
}

// approval returns the StageApproval of the open gate, or nil if there is none.
func (v *Viewer) approval(ctx context.Context, sr *holdfastv1.StackRollout) (*contract.ApprovalView, error) {
	gate, _ := rollout.OpenApproval(&sr.Status)
	if gate == nil {
		return nil, nil
	}
	var approval holdfastv1.StageApproval
	err := v.Cluster.Get(ctx, client.ObjectKey{Namespace: sr.Namespace, Name: gate.Approval}, &approval)
	if err != nil || approval.UID != gate.ApprovalUID {
		return nil, client.IgnoreNotFound(err)
	}
	decision := approval.Spec.Decision
	if approval.Undecoded.Spec != "" {
		decision = ""
	}
	return &contract.ApprovalView{
		Name: gate.Approval, Approved: decision == holdfastv1.Approved, Rejected: decision == holdfastv1.Rejected, Comment: approval.Spec.Comment,
	}, nil
}
