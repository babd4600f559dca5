package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
)

const (
	noLongerTarget = "It was deleted, or no longer accepts this run."
	// maxActs bounds the writes of one call, and the news in its answer. The rest come with the next.
	maxActs = 25
)

// advanceRollout records a decision, and only then acts on the status. A crash in between
// loses nothing, as every call releases whatever the status says is due.
func (c *controller) advanceRollout(ctx context.Context, update contract.RolloutUpdate) (view contract.RolloutView, err error) {
	var recorded *holdfastv1.StackRollout
	err = c.withRun(ctx, update.Object, func(run *holdfastv1.StackRollout) (events []contract.Event, err error) {
		switch recorded = run; {
		case update.Step != "" && run.Status.Step == update.Step:
		case run.Status.Step != update.After:
			return nil, errGone
		case update.Step != "":
			if err := c.keepSources(ctx, run, update.Targets); err != nil {
				return nil, err
			}
			events = rollout.Apply(&run.Status, update, time.Now())
		}
		if err := c.askApproval(ctx, run); err != nil {
			return nil, err
		}
		view, _, err = c.survey(ctx, run)
		return events, err
	})
	if err != nil {
		return contract.RolloutView{Stale: true}, ignoreGone(err)
	}
	return view, c.act(ctx, recorded)
}

// keepSources gives frozen changes the snapshots that workers have made of their sources.
func (c *controller) keepSources(ctx context.Context, run *holdfastv1.StackRollout, updates []contract.TargetUpdate) error {
	targets := rollout.Targets(&run.Status)
	for _, update := range updates {
		if update.ArtifactSnapshot == "" {
			continue
		}
		err := c.amendReleases(ctx, contract.ObjectRef(targets[update.Index].ObjectReference), func(s *subject) error {
			if frozen := s.releases.PinOf(rollout.Ref(run)); frozen != nil {
				frozen.Change.Source, frozen.Ephemeral = update.ArtifactSnapshot, false
			}
			return nil
		})
		if ignoreGone(err) != nil {
			return err
		}
	}
	return nil
}

// askApproval makes the StageApproval of an open gate. Only one whose UID the status has is
// heeded, so one that was made beforehand, or left by another run, is replaced.
func (c *controller) askApproval(ctx context.Context, run *holdfastv1.StackRollout) error {
	gate, stage := rollout.OpenApproval(&run.Status)
	if gate == nil {
		return nil
	}
	gate.Approval = run.Name + "-" + strings.ToLower(string(gate.When)) + "-" + stage
	approval := &holdfastv1.StageApproval{}
	err := c.cluster.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: gate.Approval}, approval)
	if err == nil && approval.UID == gate.ApprovalUID {
		return nil
	} else if err == nil {
		err = c.cluster.Delete(ctx, approval)
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}

	approval = &holdfastv1.StageApproval{
		ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: gate.Approval},
		Spec:       holdfastv1.StageApprovalSpec{Rollout: run.Name, RolloutUID: run.UID, Stage: stage, When: gate.When},
	}
	if err := controllerutil.SetControllerReference(run, approval, c.cluster.Scheme(), controllerutil.WithBlockOwnerDeletion(false)); err != nil {
		return err
	}
	if err := c.cluster.Create(ctx, approval); apierrors.IsNotFound(err) {
		return fmt.Errorf("creating the StageApproval %s: %s", gate.Approval, err.Error()) // It must not pass for the run's own.
	} else if err != nil {
		return fmt.Errorf("creating the StageApproval %s: %w", gate.Approval, err)
	}
	gate.ApprovalUID = approval.UID
	return nil
}

func standingOf(run *holdfastv1.StackRollout, phase contract.TargetPhase, s *subject) rollout.TargetState {
	if s == nil || !s.accepts(rollout.Ref(run)) {
		if phase == contract.TargetSucceeded {
			return rollout.TargetState{Phase: phase}
		}
		return rollout.TargetState{Phase: contract.TargetSkipped, Message: noLongerTarget}
	}
	mayRelease := run.Spec.State == holdfastv1.RunRollout && run.Status.Failure == ""
	return s.releases.TargetState(rollout.Ref(run), phase, mayRelease, s.record)
}

// survey looks at the targets in flight, and puts what they say of themselves into the status.
// It returns the positions of those that are due to be released or rolled back.
func (c *controller) survey(ctx context.Context, run *holdfastv1.StackRollout) (view contract.RolloutView, due []int, err error) {
	view = contract.RolloutView{
		Running: run.Spec.State == holdfastv1.RunRollout, Stopped: run.Spec.State == holdfastv1.StopRollout,
		RollBack: run.Spec.OnFailure == holdfastv1.RollbackOnFailure,
	}
	if view.Approval, err = c.viewApproval(ctx, run); err != nil {
		return view, nil, err
	}
	position := -1
	for s, stage := range run.Status.Stages {
		// Its successes are watched until a later stage begins to update.
		soaking := !slices.ContainsFunc(run.Status.Stages[s+1:], func(later holdfastv1.StageStatus) bool { return later.StartTime != nil })
		for i := range stage.Targets {
			position++
			target, phase := &stage.Targets[i], contract.TargetPhase(stage.Targets[i].Phase)
			if phase != contract.TargetUpdating && phase != contract.TargetRollingBack && (phase != contract.TargetSucceeded || !soaking) {
				continue
			}
			standing, err := c.standing(ctx, run, target, len(view.Ended) < maxActs)
			switch {
			case err != nil:
				return view, nil, err
			case standing.Unhealthy:
				view.Unhealthy = contract.ObjectRef(target.ObjectReference).String()
			case standing.Due:
				due = append(due, position)
			case standing.Phase == phase:
				target.Message = cmp.Or(rollout.Clip(standing.Message), target.Message)
			case len(view.Ended) < maxActs:
				ended := contract.TargetUpdate{Index: position, Phase: standing.Phase, Message: rollout.Clip(standing.Message)}
				if standing.Phase != contract.TargetPending {
					ended.StartedAt = target.StartTime.UTC()
				}
				view.Ended = append(view.Ended, ended)
			}
		}
	}
	return view, due, nil
}

// standing trusts the cache only while it says that nothing has ended. It may lag behind a release.
func (c *controller) standing(ctx context.Context, run *holdfastv1.StackRollout, target *holdfastv1.TargetStatus, confirm bool) (standing rollout.TargetState, err error) {
	phase := contract.TargetPhase(target.Phase)
	for _, from := range []client.Reader{c.cache, c.cluster} {
		s, err := c.read(ctx, from, contract.ObjectRef(target.ObjectReference))
		if ignoreGone(err) != nil {
			return standing, err
		}
		if standing = standingOf(run, phase, s); standing.Phase == phase || !confirm {
			break
		}
	}
	return standing, nil
}

func (c *controller) viewApproval(ctx context.Context, run *holdfastv1.StackRollout) (*contract.ApprovalView, error) {
	gate, _ := rollout.OpenApproval(&run.Status)
	if gate == nil {
		return nil, nil
	}
	var approval holdfastv1.StageApproval
	if err := c.cluster.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: gate.Approval}, &approval); err != nil || approval.UID != gate.ApprovalUID {
		return nil, client.IgnoreNotFound(err)
	}
	decision := approval.Spec.Decision
	if approval.Undecoded.Spec != "" {
		decision = ""
	}
	return &contract.ApprovalView{Name: gate.Approval, Approved: decision == holdfastv1.Approved, Rejected: decision == holdfastv1.Rejected, Comment: approval.Spec.Comment}, nil
}

// act releases or returns the targets that are due. Each write wakes the run again.
func (c *controller) act(ctx context.Context, run *holdfastv1.StackRollout) error {
	_, due, err := c.survey(ctx, run)
	targets := rollout.Targets(&run.Status)
	for _, position := range due[:min(len(due), maxActs)] {
		phase := contract.TargetPhase(targets[position].Phase)
		err = errors.Join(err, ignoreGone(c.amendReleases(ctx, contract.ObjectRef(targets[position].ObjectReference), func(s *subject) error {
			switch {
			case !standingOf(run, phase, s).Due:
			case phase == contract.TargetRollingBack:
				s.releases.RollBack(rollout.Ref(run))
			default:
				s.releases.Promote(rollout.Ref(run), s.record)
			}
			return nil
		})))
	}
	return err
}
