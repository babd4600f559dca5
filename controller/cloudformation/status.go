package cloudformation

import (
	"cmp"
	"slices"

	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/snapshot"
)

func (a adapter) ShowStatus(status contract.Status, generation int64) {
	a.object.Status.ObservedGeneration = generation
	conditions.Set(a.Conditions(), status, generation, kinds.CloudFormationStack.Reasons(status))
}

// eventReasons gives the replaced controller's reasons, which are only severities.
func eventReasons(event contract.Event) []string {
	switch {
	case event.Warning:
		return []string{"error"}
	case event.Reason == contract.ReasonRunSucceeded:
		return nil
	}
	return []string{"info"}
}

func (a adapter) ShowRecord(record contract.Record) {
	status := &a.object.Status
	status.StackName = a.object.Spec.StackName
	status.LastHandledReconcileAt = record.Request.Flux
	status.LastAppliedRevision = record.SucceededRevision
	switch {
	case record.Current != nil:
		status.LastAttemptedRevision = record.Current.Revision
	case record.Fetched != nil:
		status.LastAttemptedRevision = record.Fetched.Change.Revision
	}
	// A run's permalink is the change set that it executed. The status keeps it after the run has left the history.
	for _, run := range slices.Backward(record.History) {
		status.LastAttemptedChangeSet = cmp.Or(run.Permalink, status.LastAttemptedChangeSet)
		if run.Outcome == contract.Succeeded {
			status.LastAppliedChangeSet = cmp.Or(run.Permalink, status.LastAppliedChangeSet)
		}
	}
}

func (a adapter) ShowOutputs(outputs snapshot.Outputs) {
	a.object.Status.Outputs = map[string]string{}
	for name, output := range outputs {
		a.object.Status.Outputs[name] = snapshot.Output{Value: output.Shown}.Text()
	}
}
