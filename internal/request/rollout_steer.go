package request

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// SetRolloutState stops or resumes a rollout. It sets the annotation too, since a manifest that is applied again resets
// spec.state.
func (c Client) SetRolloutState(ctx context.Context, rollout *holdfastv1.StackRollout, state holdfastv1.RolloutState) error {
	if rolloutview.Over(rollout) {
		return rolloutEnded(rollout)
	}
	var spec map[string]any
	if state == holdfastv1.RunRollout || rollout.Spec.State == holdfastv1.RunRollout { // The API refuses Stop after Initialize.
		spec = map[string]any{"state": state}
	}
	return c.patch(ctx, rolloutview.Resource, rollout, stateAnnotation(state), spec)
}

func stateAnnotation(state holdfastv1.RolloutState) map[string]string {
	return map[string]string{holdfastv1.RolloutStateAnnotation: string(state)}
}

func rolloutEnded(rollout *holdfastv1.StackRollout) error {
	if rolloutview.IsCopy(rollout) {
		return view.Errorf(RolloutEnded, view.Action{}, "%s is a copy of a rollout, as from a backup, and never runs", rollout.Name)
	}
	return view.Errorf(RolloutEnded, view.Action{}, "%s has ended as %s: %s", rollout.Name, rollout.Status.Phase, rollout.Status.Message)
}

// UndoRollout has a rollout roll back what it has promoted, and resumes it, since a stopped one would not.
func (c Client) UndoRollout(rollout *holdfastv1.StackRollout) (*Request, error) {
	if rolloutview.IsCopy(rollout) {
		return nil, rolloutEnded(rollout)
	}
	if len(rolloutview.Undoable(rollout)) == 0 && (rolloutview.Over(rollout) || !rolloutview.GoesBack(rollout)) {
		return nil, view.Errorf(view.NothingToUndo, rolloutview.Action(rollout, view.ShowRollout),
			"%s has nothing to undo, as no target has a change that it promoted", rollout.Name)
	}
	send := func(ctx context.Context) error {
		run := holdfastv1.RunRollout
		return c.patch(ctx, rolloutview.Resource, rollout, stateAnnotation(run), map[string]any{"undo": true, "state": run})
	}
	return c.askRollout(rollout, send, func(current *holdfastv1.StackRollout) (Answer, error) {
		if rolloutview.Phase(current) == contract.RolloutUndone {
			return Answer{Outcome: RolloutWentBack}, nil
		}
		return answerIf(current.Status.Reason == string(contract.ReasonUndone), RolloutGoesBack)
	}), nil
}

// RetryTarget has a target that has failed, or is being updated, tried again now.
func (c Client) RetryTarget(rollout *holdfastv1.StackRollout, target rolloutview.Target) (*Request, error) {
	name, show := view.ShortName(target.Ref()), rolloutview.Action(rollout, view.ShowRollout)
	switch {
	case rolloutview.Over(rollout) && !rolloutview.CanGoOn(rollout), rolloutview.IsCopy(rollout):
		return nil, rolloutEnded(rollout)
	case !rolloutview.CanGoOn(rollout):
		return nil, view.Errorf(NotRetriable, show, "%s promotes nothing more: %s", rollout.Name, rollout.Status.Message)
	case !target.In(contract.TargetFailed, contract.TargetUpdating):
		return nil, view.Errorf(NotRetriable, show, "%s is %s, and only a Failed or Updating target can be retried", name, target.Phase)
	case rolloutview.StageIsBehind(rollout, target.Stage):
		return nil, view.Errorf(NotRetriable, view.Action{Verb: view.Retry, Object: target.Ref()},
			"%s has left the stage %s behind, so it cannot retry %s", rollout.Name, rollout.Status.Stages[target.Stage].Name, name)
	}
	value := target.TargetName() + " " + c.newToken()
	send := func(ctx context.Context) error {
		return c.patch(ctx, rolloutview.Resource, rollout, map[string]string{holdfastv1.RolloutRetryAnnotation: value}, nil)
	}
	return c.askRollout(rollout, send, func(current *holdfastv1.StackRollout) (Answer, error) {
		switch now, err := rolloutview.FindTarget(current, target.Ref()); {
		case err != nil, now.Retries > target.Retries:
			return Answer{Outcome: TargetRetried}, err
		case current.Status.Retried == value:
			return Answer{}, view.Errorf(RequestIgnored, show, "the retry was ignored; %s is now %s", name, now.Phase)
		case current.Annotations[holdfastv1.RolloutRetryAnnotation] != value:
			return Answer{}, view.Errorf(RequestReplaced, view.Action{}, "another retry took its place before it could act")
		}
		return Answer{}, nil
	}), nil
}

// SkipTarget has a rollout go on without a target. That also frees a rollback that is stuck on the target.
func (c Client) SkipTarget(rollout *holdfastv1.StackRollout, target rolloutview.Target) (*Request, error) {
	if err := refuseSkip(rollout, target); err != nil {
		return nil, err
	}
	send := func(ctx context.Context) error { return c.addSkipTarget(ctx, rollout, target.TargetName()) }
	return c.askRollout(rollout, send, func(current *holdfastv1.StackRollout) (Answer, error) {
		now, err := rolloutview.FindTarget(current, target.Ref())
		if err != nil || now.SkippedByName {
			return Answer{Outcome: TargetSkipped}, err
		}
		return Answer{}, refuseSkip(current, now)
	}), nil
}

func refuseSkip(rollout *holdfastv1.StackRollout, target rolloutview.Target) error {
	switch {
	case target.SkippedByName:
	case rolloutview.Over(rollout) && !rolloutview.CanGoOn(rollout), rolloutview.IsCopy(rollout):
		return rolloutEnded(rollout)
	case target.InRollback() && !target.In(contract.TargetRollingBack):
		return view.Errorf(NothingToSkip, rolloutview.Action(rollout, view.ShowRollout),
			"%s is %s, so the rollout is done with it", view.ShortName(target.Ref()), target.Phase)
	}
	return nil
}

// addSkipTarget writes the whole list, unless the spec has changed since it was read. It tests the generation, since
// the resource version also changes with every write of a busy rollout's status.
func (c Client) addSkipTarget(ctx context.Context, rollout *holdfastv1.StackRollout, name string) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	for !slices.Contains(rollout.Spec.SkipTargets, name) {
		encoded, err := json.Marshal([]operation{
			{"test", "/metadata/uid", rollout.UID},
			{"test", "/metadata/generation", rollout.Generation},
			{"add", "/spec/skipTargets", append(slices.Clone(rollout.Spec.SkipTargets), name)},
		})
		if err != nil {
			return err
		}
		_, err = c.Reader.Client.Resource(rolloutview.Resource).Namespace(rollout.Namespace).
			Patch(ctx, rollout.Name, types.JSONPatchType, encoded, metav1.PatchOptions{FieldManager: c.FieldManager})
		if err == nil {
			return nil
		}
		switch current, readErr := rolloutview.Get(ctx, c.Reader, rollout.Namespace, rollout.Name); {
		case readErr == nil && current.UID != rollout.UID:
			return view.Errorf(Replaced, view.Action{}, "%s was replaced meanwhile, so nothing was sent", rollout.Name)
		case readErr != nil, current.Generation == rollout.Generation:
			return err
		default:
			rollout = current
		}
	}
	return nil
}

// askRollout makes a request whose answer is read from later versions of a rollout. That is zero until it has acted.
func (c Client) askRollout(
	rollout *holdfastv1.StackRollout, send func(context.Context) error, read func(*holdfastv1.StackRollout) (Answer, error),
) *Request {
	return &Request{send: send, await: func(ctx context.Context) (answer Answer, err error) {
		err = view.Follow(ctx, c.Reader, rolloutview.Resource, rollout, func(current *holdfastv1.StackRollout) (done bool, err error) {
			answer, err = read(current)
			answer.Rollout = current
			return answer.Outcome != "", err
		})
		if err != nil {
			return Answer{}, err
		}
		return answer, nil
	}}
}
