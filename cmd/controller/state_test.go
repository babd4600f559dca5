package main

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

// These tests write a status with each kind's real translator, and read it back as the CLI does.

const (
	deadline  = "context deadline exceeded"
	onceFixed = "Goes on by itself once that is fixed."
)

var workflowStatuses = []contract.Status{
	{Phase: contract.PhaseReady, Reason: contract.ReasonUpToDate, Message: "The stack is up to date."},
	{Phase: contract.PhaseRunning, Reason: contract.ReasonApplying, Message: "Updating."},
	{Phase: contract.PhaseWaiting, Reason: contract.ReasonRunFailed, Detail: "ApplyFailed", Message: "No quota", Next: "Tries again."},
	// An engine's error may be part of the controller's message, and Next may be the same or empty.
	{Phase: contract.PhaseStalled, Reason: contract.ReasonSourceUnavailable, Message: deadline, Next: onceFixed},
	{Phase: contract.PhaseStalled, Reason: contract.ReasonRunFailed, Message: deadline},
	{Phase: contract.PhaseStalled, Reason: contract.ReasonRetryLimit, Detail: "ApplyFailed", Message: "No quota.", Next: "Runs on retry."},
	{Phase: contract.PhaseWaiting, Reason: contract.ReasonAwaitingApproval, Message: "The plan waits.", Next: "Goes on when approved."},
	viewtest.WaitingFor(contract.ReasonPrerequisite, "net"),
	// The controller gives these two reasons as well.
	{Phase: contract.PhaseWaiting, Reason: contract.ReasonNoWorker, Message: "No worker took the apply.", Next: "Goes on when one does."},
	{Phase: contract.PhaseStalled, Reason: contract.ReasonWriteRefused, Message: "A quota is used up.", Next: "Tries again."},
}

// controllerStatuses are those that the controller writes to the conditions and not to the record.
var controllerStatuses = []contract.Status{
	{Phase: contract.PhaseRunning, Reason: contract.ReasonResolvingSource, Message: "Looking up the source's revision."},
	{Phase: contract.PhaseRunning, Reason: contract.ReasonReplacingWorkflow, Message: "Its workflow is to be replaced.", Next: "Goes on."},
	{Phase: contract.PhaseWaiting, Reason: contract.ReasonTemporalUnavailable, Message: "Temporal does not answer: " + deadline, Next: "Goes on."},
	{Phase: contract.PhaseWaiting, Reason: contract.ReasonNoWorker, Message: "No worker is polling.", Next: "Goes on when one does."},
	{Phase: contract.PhaseStalled, Reason: contract.ReasonRecordUnreadable, Message: "status.lifecycle is damaged.", Next: "Remove it."},
	{Phase: contract.PhaseStalled, Reason: contract.ReasonWriteRefused, Message: "The cluster refuses the operator: " + deadline, Next: onceFixed},
}

// stateOf stores a record of generation 1 in an object, shows the controller's own status over it if there is one,
// and returns what the read model makes of the object.
func stateOf(t *testing.T, k controller.Kind, recorded contract.Status, own *contract.Status, generation int64) contract.Status {
	t.Helper()
	row, _ := kinds.Named(k.Name)
	ref := contract.ObjectRef{Kind: k.Name, Namespace: "team", Name: "app"}
	object := k.New()
	object.GetObjectKind().SetGroupVersionKind(row.GroupVersionKind())
	object.SetNamespace(ref.Namespace)
	object.SetName(ref.Name)
	object.SetGeneration(generation)

	record := contract.Record{Generation: 1, Status: recorded}
	encoded, err := json.Marshal(record)
	require.NoError(t, err)
	translator := k.Adapt(object)
	translator.Lifecycle().Lifecycle = &apiextensionsv1.JSON{Raw: encoded}
	if recorded.Reason == contract.ReasonAwaitingApproval {
		translator.Lifecycle().Plan = &holdfastv1.Plan{Pending: "plan-abc"}
	}
	translator.ShowRecord(record)
	translator.ShowStatus(recorded, record.Generation)
	if own != nil {
		translator.ShowStatus(*own, generation)
	}

	read, err := viewtest.NewCluster(t, object).Reader().Get(t.Context(), ref)
	require.NoError(t, err)
	return read.State()
}

func TestStateIsTheRecordsWhileTheConditionsShowIt(t *testing.T) {
	for _, k := range translators(options{}) {
		for _, recorded := range workflowStatuses {
			t.Run(fmt.Sprintf("%s/%s %s", k.Name, recorded.Phase, recorded.Reason), func(t *testing.T) {
				recorded.Since = viewtest.Now.Add(-time.Hour)
				state := stateOf(t, k, recorded, nil, 1)
				if k.Name == kinds.Terraform.Name && recorded.Phase == contract.PhaseReady {
					assert.Equal(t, contract.PhaseReady, state.Phase)
					assert.EqualValues(t, "TerraformPlannedNoChanges", state.Reason, "its conditions say more than its record")
					return
				}
				assert.Equal(t, recorded, state)
			})
		}
	}
}

func TestStateIsTheControllersWhileTheConditionsShowThat(t *testing.T) {
	for _, k := range translators(options{}) {
		row, _ := kinds.Named(k.Name)
		for _, own := range controllerStatuses {
			for _, recorded := range workflowStatuses {
				for _, generation := range []int64{1, 2} {
					t.Run(fmt.Sprintf("%s/%s over %s %s/%d", k.Name, own.Reason, recorded.Phase, recorded.Reason, generation), func(t *testing.T) {
						reason := contract.Reason(row.Reasons(own).Detail)
						if own.Phase == contract.PhaseRunning && recorded.Phase == contract.PhaseRunning && generation == 1 {
							reason = recorded.Reason // The conditions have one reason for all work, and the record says which work.
						}
						state := stateOf(t, k, recorded, &own, generation)
						assert.Equal(t, own.Phase, state.Phase)
						assert.Equal(t, reason, state.Reason)
						assert.Equal(t, conditions.Describe(own), conditions.Describe(state))
						assert.Empty(t, state.Blockers)
					})
				}
			}
		}
	}
}
