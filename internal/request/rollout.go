package request

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

var (
	strategyResource = holdfastv1.GroupVersion.WithResource("rolloutstrategies")
	approvalResource = holdfastv1.GroupVersion.WithResource("stageapprovals")
)

// StartRollout creates a rollout. It is answered when the rollout has pinned its changes.
func (c Client) StartRollout(ctx context.Context, namespace, name string, spec holdfastv1.StackRolloutSpec) (*Request, error) {
	// The rollout would wait for a missing strategy, but from a person that is more likely a slip. Other errors are
	// ignored, since starting a rollout needs no right to read its strategy.
	_, err := c.Reader.Client.Resource(strategyResource).Namespace(namespace).Get(ctx, spec.StrategyRef.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, err
	}
	rollout := &holdfastv1.StackRollout{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "StackRollout"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       spec,
	}
	return &Request{
		send:  func(ctx context.Context) error { return c.createRollout(ctx, rollout) },
		await: func(ctx context.Context) (Answer, error) { return c.awaitPinned(ctx, rollout) },
	}, nil
}

// createRollout creates the rollout, and sets its UID.
func (c Client) createRollout(ctx context.Context, rollout *holdfastv1.StackRollout) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(rollout)
	if err != nil {
		return err
	}
	created, err := c.Reader.Client.Resource(view.RolloutResource).Namespace(rollout.Namespace).
		Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{FieldManager: c.FieldManager})
	if err != nil {
		return err
	}
	rollout.UID = created.GetUID()
	return nil
}

func (c Client) awaitPinned(ctx context.Context, created *holdfastv1.StackRollout) (Answer, error) {
	var latest *holdfastv1.StackRollout
	err := c.Reader.FollowRollout(ctx, created, func(current *holdfastv1.StackRollout) (bool, error) {
		latest = current
		return view.RolloutPhase(current) != contract.RolloutInitializing, nil
	})
	switch {
	case err != nil:
		return Answer{}, err
	case view.RolloutPhase(latest) == contract.RolloutInitializationFailed:
		return Answer{}, view.Errorf(RolloutRefused, view.Action{}, "%s", latest.Status.Message)
	case created.Spec.State == holdfastv1.InitializeRollout:
		return Answer{Outcome: RolloutPinned, Rollout: latest}, nil
	}
	return Answer{Outcome: RolloutStarted, Rollout: latest}, nil
}

// SetRolloutState stops or resumes a rollout that has not ended.
func (c Client) SetRolloutState(ctx context.Context, rollout *holdfastv1.StackRollout, state holdfastv1.RolloutState) error {
	if view.RolloutPhase(rollout).Ended() {
		return view.Errorf(RolloutEnded, view.Action{}, "%s has ended, and never runs again: %s", rollout.Name, rollout.Status.Message)
	}
	return c.patch(ctx, view.RolloutResource, rollout, nil, map[string]any{"state": state})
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
	gate, stage := view.OpenGate(rollout)
	if gate == nil || stage != d.Stage {
		return "", view.Errorf(NoOpenGate, view.Action{},
			"%s waits for no approval at the stage %q: %s", rollout.Name, d.Stage, rollout.Status.Message)
	}
	approval := &metav1.ObjectMeta{Namespace: rollout.Namespace, Name: gate.Approval, UID: gate.ApprovalUID}
	return gate.When, c.patch(ctx, approvalResource, approval, nil, map[string]any{"decision": d.Decision, "comment": d.Comment})
}
