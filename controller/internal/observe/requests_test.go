package observe

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/cloudformation"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/obstacle"
	"holdfast.dev/holdfast/controller/stack"
	"holdfast.dev/holdfast/controller/terraform"
	"holdfast.dev/holdfast/internal/contract"
)

func TestNothingRunsFromAHalfDecodedSpec(t *testing.T) {
	const text = `{"metadata": {"annotations": {"` + holdfastv1.ResolveAnnotation + `": "{\"discard\": [\"a\"]}"}}, "spec": {"triggerPaths": [1], "suspend": true}}`
	for _, k := range []kind.Kind{stack.Kind(), terraform.Kind(), cloudformation.Kind(cloudformation.Defaults{})} {
		resource := k.New()
		require.NoError(t, json.Unmarshal([]byte(text), resource))
		s := object.New(k, resource)
		require.NotNil(t, s.Spec.Problem)
		assert.Contains(t, s.Spec.Problem.Message, "spec.triggerPaths[0]")
		assert.False(t, s.Spec.Policy.Suspend, "a suspension would hide the problem")
		assert.Empty(t, requestsOf(s).Resolve)

		found, err := (&obstacle.Finder{}).Find(t.Context(), s)
		require.NoError(t, err)
		if assert.NotNil(t, found) {
			assert.Equal(t, contract.ReasonSpecInvalid, found.Reason)
		}
	}
}

func TestOnlyAResolveThatMakesSenseAsksForAnything(t *testing.T) {
	for annotation, want := range map[string][]contract.Resolution{
		`{"import": {"b": "id-b", "a": "id-a"}, "discard": ["c"]}`: {{Resource: "a", ImportID: "id-a"}, {Resource: "b", ImportID: "id-b"}, {Resource: "c"}},
		`{"import": {"a": "id-a", "b": ""}, "discard": ["c"]}`:     nil,
		`discard everything`: nil,
		``:                   nil,
	} {
		assert.Equal(t, want, resolutionsIn(annotation), annotation)
	}
}

func TestAnApprovalNamesOnlyWhoGaveThatVeryOne(t *testing.T) {
	approval := func(approvedBy string) contract.Requests {
		text := fmt.Sprintf(`{"spec": {"approvePlan": "plan-3"}, "metadata": {"annotations": {%q: "plan-2", %q: %q}, "managedFields": [
			{"manager": "kustomize-controller", "fieldsV1": {"f:spec": {"f:approvePlan": {}}}},
			{"manager": "holdfast", "fieldsV1": {"f:metadata": {"f:annotations": {"f:holdfast.dev/approved-by": {}}}}},
			{"manager": "kubectl-annotate", "fieldsV1": {"f:metadata": {"f:annotations": {"f:holdfast.dev/approve": {}}}}}]}}`,
			holdfastv1.ApproveAnnotation, holdfastv1.ApprovedByAnnotation, approvedBy)
		resource := terraform.Kind().New()
		require.NoError(t, json.Unmarshal([]byte(text), resource))
		return requestsOf(object.New(terraform.Kind(), resource))
	}
	assert.Equal(t, "on call (unverified)", approval("plan-2 on\ncall").Approver.String())
	assert.Equal(t, "the annotation, written with kubectl-annotate", approval("plan-1 earlier").Approver.String())
	assert.Equal(t, "the spec, written with kustomize-controller", approval("").ApproverInSpec.String())
}
