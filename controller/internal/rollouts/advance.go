package rollouts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
)

// Advance records the workflow's decision in the rollout's status, and only then acts on that status.
// A crash in between loses nothing, as every call promotes whatever the status says is due.
func (a *Activities) Advance(ctx context.Context, update contract.RolloutUpdate) (view contract.RolloutView, err error) {
	var recorded *holdfastv1.StackRollout
	err = a.Status.withLive(ctx, update.Object, func(sr *holdfastv1.StackRollout) (happened []contract.Event, err error) {
		recorded = sr
		switch {
		case update.Step != "" && sr.Status.Step == update.Step: // An earlier attempt of this activity has recorded the decision.
		case sr.Status.Step != update.After:
			return nil, object.ErrGone
		case update.Step != "":
			if err := a.keepArtifacts(ctx, sr, update.Targets); err != nil {
				return nil, err
			}
			happened = rollout.Apply(&sr.Status, update, time.Now())
		}
		if err := a.askApproval(ctx, sr); err != nil {
			return nil, err
		}
		view, _, err = a.Viewer.view(ctx, sr)
		return happened, err
	})
	if err != nil {
		return contract.RolloutView{Stale: true}, object.IgnoreGone(err)
	}
	return view, a.promoteDue(ctx, recorded)
}

// keepArtifacts gives pinned changes the snapshots that workers have made of their Flux artifacts.
func (a *Activities) keepArtifacts(ctx context.Context, sr *holdfastv1.StackRollout, updates []contract.TargetUpdate) error {
	targets := rollout.Targets(&sr.Status)
	for _, update := range updates {
		if update.ArtifactSnapshot == "" {
			continue
		}
		err := a.Promotions.Amend(ctx, contract.ObjectRef(targets[update.Index].ObjectReference), func(o *object.Object) error {
			if pin := o.Promotions.PinOf(rollout.Ref(sr)); pin != nil {
				pin.Change.Source = update.ArtifactSnapshot
				pin.Ephemeral = false
			}
			return nil
		})
		if object.IgnoreGone(err) != nil {
			return err
		}
	}
	return nil
}

// askApproval makes the StageApproval of an open gate. Only a StageApproval whose UID the status has
// counts, so one that was made beforehand, or left by another rollout, is replaced.
func (a *Activities) askApproval(ctx context.Context, sr *holdfastv1.StackRollout) error {
	gate, stage := rollout.OpenApproval(&sr.Status)
	if gate == nil {
		return nil
	}
	gate.Approval = sr.Name + "-" + strings.ToLower(string(gate.When)) + "-" + stage
	approval := &holdfastv1.StageApproval{}
	err := a.Cluster.Get(ctx, client.ObjectKey{Namespace: sr.Namespace, Name: gate.Approval}, approval)
	if err == nil && approval.UID == gate.ApprovalUID {
		return nil
	} else if err == nil {
		err = a.Cluster.Delete(ctx, approval)
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}

	approval = &holdfastv1.StageApproval{
		ObjectMeta: metav1.ObjectMeta{Namespace: sr.Namespace, Name: gate.Approval},
		Spec:       holdfastv1.StageApprovalSpec{Rollout: sr.Name, RolloutUID: sr.UID, Stage: stage, When: gate.When},
	}
	err = controllerutil.SetControllerReference(sr, approval, a.Cluster.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
	if err != nil {
		return err
	}
	if err := a.Cluster.Create(ctx, approval); apierrors.IsNotFound(err) {
		// The error is not wrapped, or the caller would take the rollout itself to be gone.
		return fmt.Errorf("creating the StageApproval %s: %s", gate.Approval, err.Error())
	} else if err != nil {
		return fmt.Errorf("creating the StageApproval %s: %w", gate.Approval, err)
	}
	gate.ApprovalUID = approval.UID
	return nil
}

// promoteDue promotes or rolls back the targets that are due. Each write to a target wakes the rollout again.
func (a *Activities) promoteDue(ctx context.Context, sr *holdfastv1.StackRollout) error {
	_, due, err := a.Viewer.view(ctx, sr)
	targets := rollout.Targets(&sr.Status)
	for _, position := range due[:min(len(due), maxPerCall)] {
		target := targets[position]
		phase := contract.TargetPhase(target.Phase)
		amendErr := a.Promotions.Amend(ctx, contract.ObjectRef(target.ObjectReference), func(o *object.Object) error {
			switch {
			case !stateOf(sr, phase, o).Due:
			case phase == contract.TargetRollingBack:
				o.Promotions.RollBack(rollout.Ref(sr))
			default:
				o.Promotions.Promote(rollout.Ref(sr), o.Record)
			}
			return nil
		})
		err = errors.Join(err, object.IgnoreGone(amendErr))
	}
	return err
}
