package controller

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/cloudformation"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/stack"
	"holdfast.dev/holdfast/controller/terraform"
	"holdfast.dev/holdfast/internal/contract"
)

func TestNothingRunsFromAHalfDecodedSpec(t *testing.T) {
	const text = `{"metadata": {"annotations": {"` + holdfastv1.ResolveAnnotation + `": "{\"discard\": [\"a\"]}"}}, "spec": {"triggerPaths": [1], "suspend": true}}`
	for _, k := range []kind.Kind{stack.Kind(), terraform.Kind(), cloudformation.Kind(cloudformation.Defaults{})} {
		object := k.New()
		require.NoError(t, json.Unmarshal([]byte(text), object))
		s := newSubject(k, object)
		require.NotNil(t, s.spec.Problem)
		assert.Contains(t, s.spec.Problem.Message, "spec.triggerPaths[0]")
		assert.False(t, s.spec.Policy.Suspend, "a suspension would hide the problem")
		assert.Empty(t, requestsOf(s).Resolve)

		obstacle, err := newFixture(t).obstacle(t.Context(), s)
		require.NoError(t, err)
		if assert.NotNil(t, obstacle) {
			assert.Equal(t, contract.ReasonSpecInvalid, obstacle.Reason)
		}
	}
}

// answering answers every Get with the same JSON, which a fake cluster would refuse to store.
type answering struct {
	client.Client

	text string
}

func (a answering) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return json.Unmarshal([]byte(a.text), into)
}

func TestAHalfDecodedOrphanRecordDestroysNothing(t *testing.T) {
	const text = `{"metadata": {"annotations": {"` + holdfastv1.DestroyAnnotation + `": "now"}}, "spec": {"object": {"uid": 1}, "deployment": {"format": 1}}}`
	var record holdfastv1.OrphanRecord
	require.NoError(t, json.Unmarshal([]byte(text), &record))
	assert.True(t, newOrphan(record).unreadable)

	admission, err := (&controller{cluster: answering{text: text}}).admitOrphan(t.Context(), contract.OrphanRequest{Request: "now"})
	require.NoError(t, err)
	assert.Contains(t, admission.Refusal, "SpecInvalid: spec.object.uid")
}

func TestAHalfDecodedApprovalOpensNoGate(t *testing.T) {
	run := &holdfastv1.StackRollout{}
	run.Status.Stages = []holdfastv1.StageStatus{{Gates: []holdfastv1.GateStatus{{Type: holdfastv1.ApprovalTask, OpenedAt: new(metav1.Now())}}}}
	for comment, approved := range map[string]bool{`"fine"`: true, "1": false} {
		c := &controller{cluster: answering{text: `{"spec": {"decision": "Approved", "comment": ` + comment + `}}`}}
		view, err := c.viewApproval(t.Context(), run)
		require.NoError(t, err)
		assert.Equal(t, approved, view.Approved, comment)
	}
}
