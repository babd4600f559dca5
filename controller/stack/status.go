package stack

import (
	"cmp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/outputsecret"
	"holdfast.dev/holdfast/internal/snapshot"
)

func (a adapter) ShowStatus(status contract.Status, generation int64) {
	a.stack.Status.ObservedGeneration = generation
	conditions.Set(a.Conditions(), status, generation, kinds.Stack.Reasons(status))
}

// eventReasons are the replaced operator's, where it had an event for the same thing.
var eventReasons = map[contract.Reason]string{
	contract.ReasonRunStarted:      "StackUpdateDetected",
	contract.ReasonRunSucceeded:    "StackCreated",
	contract.ReasonDestroyed:       "StackDestroyed",
	contract.ReasonRunFailed:       "StackUpdateFailure",
	contract.ReasonPreviewFailed:   "StackUpdateFailure",
	contract.ReasonSpecInvalid:     "StackConfigInvalid",
	contract.ReasonWorkspaceFailed: "StackInitializationFailure",
	contract.ReasonLocked:          "StackUpdateConflictDetected",
}

func eventReasonsOf(event contract.Event) []string {
	return []string{cmp.Or(eventReasons[event.Reason], string(event.Reason))}
}

func (a adapter) ShowRecord(record contract.Record) {
	status := &a.stack.Status
	status.ObservedReconcileRequest = record.Request.Own
	status.LastHandledReconcileAt = record.Request.Flux
	if d := record.Deployed; d != nil && d.Confirmed && d.Runtime != "" {
		status.ProjectInfo = &pulumiv1.ProjectInfo{Name: d.Identity.Project, Runtime: d.Runtime}
	}
	status.CurrentUpdate = nil
	if run := record.Current; record.AttemptInFlight() {
		status.CurrentUpdate = &pulumiv1.CurrentStackUpdate{
			Generation: run.Generation, ReconcileRequest: run.Request.Own, Name: run.Name, Commit: run.Revision,
		}
	}
	isUpdate := func(run contract.Run) bool {
		return run.Operation != contract.Resolve && run.Operation != contract.Operate
	}
	if i := slices.IndexFunc(record.History, isUpdate); i >= 0 {
		status.LastUpdate = lastUpdate(record, record.History[i])
	}
}

func lastUpdate(record contract.Record, run contract.Run) *pulumiv1.StackUpdateState {
	last := &pulumiv1.StackUpdateState{
		Generation: run.Generation, ReconcileRequest: run.Request.Own, Name: run.Name, Type: cmp.Or(run.Verb, string(run.Operation)),
		State: pulumiv1.UpdateSucceeded, LastAttemptedCommit: run.Revision, LastSuccessfulCommit: record.SucceededRevision,
		Permalink: run.Permalink, LastResyncTime: kind.Time(run.EndedAt),
	}
	if last.Type == string(contract.Apply) {
		last.Type = pulumiopts.Up
	}
	switch {
	case run.Outcome != contract.Succeeded:
		last.State, last.Message = pulumiv1.UpdateFailed, run.Message
		if record.Setback != nil {
			last.Failures = int64(record.Setback.Failures)
		}
	case record.Reconciled != nil && run.Operation != contract.Destroy:
		// Tools take a lastUpdate of the current generation and revision to mean "in sync".
		last.Generation, last.LastAttemptedCommit = record.Reconciled.Change.Generation, record.Reconciled.Change.Revision
	}
	return last
}

// ShowOutputs spells names as the replaced operator did, except where two names would then be the same.
func (a adapter) ShowOutputs(outputs snapshot.Outputs) {
	uses := map[string]int{}
	for name := range outputs {
		uses[outputsecret.Key(name)]++
	}
	shown := map[string]apiextensionsv1.JSON{}
	for name, output := range outputs {
		if key := outputsecret.Key(name); uses[key] == 1 {
			name = key
		}
		shown[name] = apiextensionsv1.JSON{Raw: output.Shown}
	}
	a.stack.Status.Outputs = shown
}
