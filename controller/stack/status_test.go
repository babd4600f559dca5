package stack

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/snapshot"
)

func kstatus(t *testing.T, a adapter) status.Status {
	t.Helper()
	a.stack.SetGroupVersionKind(kinds.Stack.GroupVersionKind())
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(a.stack)
	require.NoError(t, err)
	result, err := status.Compute(&unstructured.Unstructured{Object: object})
	require.NoError(t, err)
	return result.Status
}

func TestConditionsPassKstatusAfterEveryTransition(t *testing.T) {
	states := []struct {
		phase  contract.Phase
		reason contract.Reason
		want   status.Status
		shown  string
	}{
		{contract.PhaseReady, contract.ReasonUpToDate, status.CurrentStatus, "ProcessingCompleted"},
		{contract.PhaseReady, contract.ReasonSuspended, status.CurrentStatus, "ProcessingCompleted"},
		{contract.PhaseRunning, contract.ReasonApplying, status.InProgressStatus, "StackProcessing"},
		{contract.PhaseWaiting, contract.ReasonRunFailed, status.InProgressStatus, "RetryingAfterFailure"},
		{contract.PhaseWaiting, contract.ReasonPreviewFailed, status.InProgressStatus, "PreviewFailed"},
		{contract.PhaseWaiting, contract.ReasonPrerequisite, status.InProgressStatus, "PrerequisiteNotSatisfied"},
		{contract.PhaseStalled, contract.ReasonRunFailed, status.FailedStatus, "UpdateFailed"},
		{contract.PhaseStalled, contract.ReasonEngineTooOld, status.FailedStatus, "PulumiVersionTooLow"},
		{contract.PhaseStalled, contract.ReasonSpecInvalid, status.FailedStatus, "SpecInvalid"},
	}
	for _, from := range states {
		for _, to := range states {
			a := stackOf(t, program, "")
			a.ShowStatus(contract.Status{Phase: from.phase, Reason: from.reason, Since: time.Now()}, 2)
			assert.Equal(t, status.InProgressStatus, kstatus(t, a), "%v of an earlier generation", from)

			a.ShowStatus(contract.Status{Phase: to.phase, Reason: to.reason, Since: time.Now()}, 3)
			conditions := *a.Conditions()
			assert.Equal(t, to.want, kstatus(t, a), "%v to %v", from, to)
			assert.Equal(t, to.shown, conditions[len(conditions)-1].Reason)
			assert.Equal(t, to.want == status.CurrentStatus, meta.IsStatusConditionTrue(conditions, "Ready"))
			assert.Empty(t, validation.ValidateConditions(conditions, nil))
		}
	}
}

func TestOutputNamesNeverCollide(t *testing.T) {
	a := stackOf(t, program, "outputs: {stale: 1}")
	a.ShowOutputs(snapshot.Outputs{"a b": {}, "a/b": {}, "c d": {}})
	assert.ElementsMatch(t, []string{"a b", "a/b", "c_d"}, slices.Collect(maps.Keys(a.stack.Status.Outputs)))

	a.ShowOutputs(nil)
	assert.Empty(t, a.stack.Status.Outputs)
}
