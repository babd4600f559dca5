package request

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func rolloutIn(phase contract.RolloutPhase) *holdfastv1.StackRollout {
	return &holdfastv1.StackRollout{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "StackRollout"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "first"},
		Status:     holdfastv1.StackRolloutStatus{Phase: string(phase)},
	}
}

func ownObject(kind, name string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name},
	}
}

func TestStartRollout(t *testing.T) {
	for _, test := range []struct {
		state   holdfastv1.RolloutState
		phase   contract.RolloutPhase
		outcome Outcome
		code    view.Code
	}{
		{holdfastv1.RunRollout, contract.RolloutSucceeded, RolloutStarted, ""},
		{holdfastv1.InitializeRollout, "Initialized", RolloutPinned, ""},
		{holdfastv1.RunRollout, contract.RolloutInitializationFailed, "", RolloutRefused},
	} {
		c := viewtest.NewCluster(t, ownObject("RolloutStrategy", "waves"))
		c.ThenBecomes(rolloutIn(contract.RolloutInitializing), rolloutIn(test.phase))
		spec := holdfastv1.StackRolloutSpec{StrategyRef: holdfastv1.StrategyReference{Name: "waves"}, State: test.state}
		r, err := Client{Reader: c.Reader()}.StartRollout(t.Context(), "team", "first", spec)
		require.NoError(t, err)
		require.NoError(t, r.Send(t.Context()))
		answer, err := r.Await(t.Context())
		assert.Equal(t, test.outcome, answer.Outcome)
		assert.Equal(t, test.code, view.CodeOf(err))
	}
}

func TestAnEndedRolloutIsNotResumed(t *testing.T) {
	rollout := rolloutIn(contract.RolloutSucceeded)
	c := viewtest.NewCluster(t, rollout)
	assert.Equal(t, RolloutEnded, view.CodeOf(Client{Reader: c.Reader()}.SetRolloutState(t.Context(), rollout, holdfastv1.RunRollout)))
	assert.Empty(t, c.Writes())
}

func TestADecisionReachesOnlyTheOpenGateOfItsStage(t *testing.T) {
	rollout := rolloutIn("Progressing")
	now := new(metav1.NewTime(viewtest.Now))
	rollout.Status.Stages = []holdfastv1.StageStatus{
		{Name: "dev", Gates: []holdfastv1.GateStatus{{Approval: "first-dev", ApprovalUID: "1", OpenedAt: now, PassedAt: now}}},
		{Name: "prod", Gates: []holdfastv1.GateStatus{{When: holdfastv1.BeforeStage, Approval: "first-prod", ApprovalUID: "2", OpenedAt: now}}},
	}
	c := viewtest.NewCluster(t, ownObject("StageApproval", "first-prod"))
	client := Client{Reader: c.Reader()}

	_, err := client.DecideGate(t.Context(), rollout, GateDecision{Stage: "dev", Decision: holdfastv1.Approved})
	assert.Equal(t, NoOpenGate, view.CodeOf(err))
	side, err := client.DecideGate(t.Context(), rollout, GateDecision{Stage: "prod", Decision: holdfastv1.Approved, Comment: "ok"})
	require.NoError(t, err)
	assert.Equal(t, holdfastv1.BeforeStage, side)
	assert.Equal(t, []string{`{"metadata":{"uid":"2"},"spec":{"comment":"ok","decision":"Approved"}}`}, c.Writes())
}
