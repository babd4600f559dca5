package request

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

var approvalResource = holdfastv1.GroupVersion.WithResource("stageapprovals")

// StartRollout creates a rollout. It is answered when the rollout has begun or, for a review, has planned its changes.
// A review whose plans outlast the wait is answered with those that it has.
func (c Client) StartRollout(ctx context.Context, namespace, name string, spec holdfastv1.StackRolloutSpec) (*Request, error) {
	if err := c.checkStrategy(ctx, namespace, spec); err != nil {
		return nil, err
	}
	rollout := &holdfastv1.StackRollout{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: rolloutview.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       spec,
	}
	r := &Request{send: func(ctx context.Context) error { return c.createRollout(ctx, rollout) }}
	r.await = func(ctx context.Context) (Answer, error) { return c.awaitPinned(ctx, rollout, r.OnWait) }
	return r, nil
}

// checkStrategy catches slips: the rollout would wait for a missing strategy, and an unknown stage would use up its
// name. Other errors are ignored, since starting a rollout needs no right to read its strategy.
func (c Client) checkStrategy(ctx context.Context, namespace string, spec holdfastv1.StackRolloutSpec) error {
	strategy, err := rolloutview.GetStrategy(ctx, c.Reader, namespace, spec.StrategyRef.Name)
	if apierrors.IsNotFound(err) {
		return err
	}
	if strategy == nil {
		return nil
	}
	var stages []string
	for _, stage := range strategy.Spec.Stages {
		stages = append(stages, stage.Name)
	}
	for _, skipped := range spec.SkipStages {
		if !slices.Contains(stages, skipped) {
			return view.Errorf(NoSuchStage, view.Action{}, "%s has no stage %q; it has %s", strategy.Name, skipped, strings.Join(stages, ", "))
		}
	}
	return nil
}

// createRollout creates the rollout, and sets its UID.
func (c Client) createRollout(ctx context.Context, rollout *holdfastv1.StackRollout) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(rollout)
	if err != nil {
		return err
	}
	created, err := c.Reader.Client.Resource(rolloutview.Resource).Namespace(rollout.Namespace).
		Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{FieldManager: c.FieldManager})
	if err != nil {
		return err
	}
	rollout.UID = created.GetUID()
	return nil
}

func (c Client) awaitPinned(ctx context.Context, created *holdfastv1.StackRollout, onWait func(string)) (Answer, error) {
	latest, told := created, ""
	err := view.Follow(ctx, c.Reader, rolloutview.Resource, created, func(current *holdfastv1.StackRollout) (bool, error) {
		latest = current
		waits, message := startWaits(current)
		if message != "" && message != told && onWait != nil {
			onWait(message)
			told = message
		}
		return !waits, nil
	})
	switch {
	case rolloutview.InReview(latest) && (err == nil || errors.Is(err, view.ErrGaveUp)):
		return Answer{Outcome: RolloutPinned, Rollout: latest}, nil
	case err != nil:
		return Answer{}, err
	case rolloutview.Phase(latest) == contract.RolloutInitializationFailed:
		return Answer{}, view.Errorf(RolloutRefused, view.Action{}, "%s", latest.Status.Message)
	}
	return Answer{Outcome: RolloutStarted, Rollout: latest}, nil
}

// startWaits reports whether a new rollout has yet to begin, or to make the plans of its review, and what it waits for.
func startWaits(rollout *holdfastv1.StackRollout) (waits bool, message string) {
	phase := rolloutview.Phase(rollout)
	switch {
	case phase == contract.RolloutInitializing:
		return true, rolloutview.Message(rollout)
	case rolloutview.InReview(rollout) && rolloutview.PlansToDecide(rollout).Awaited > 0:
		return true, "Waiting for the plans."
	}
	return phase == contract.RolloutInitialized && rollout.State() == holdfastv1.RunRollout, ""
}

// GateDecision approves or rejects a rollout at a gate.
type GateDecision struct {
	// Stage is the stage that the person means. It keeps the decision from reaching a later gate.
	Stage    string
	Decision holdfastv1.Decision
	Comment  string
}

// DecideGate decides the approval that the rollout waits for, and says on which side of its stage that gate is.
func (c Client) DecideGate(ctx context.Context, rollout *holdfastv1.StackRollout, d GateDecision) (holdfastv1.GateSide, error) {
	gate, stage := rolloutview.OpenGate(rollout)
	if gate == nil || stage != d.Stage {
		return "", view.Errorf(NoOpenGate, view.Action{},
			"%s waits for no approval at the stage %q: %s", rollout.Name, d.Stage, rollout.Status.Message)
	}
	approval := &metav1.ObjectMeta{Namespace: rollout.Namespace, Name: gate.Approval, UID: gate.ApprovalUID}
	return gate.When, c.patch(ctx, approvalResource, approval, nil, map[string]any{"decision": d.Decision, "comment": d.Comment})
}
