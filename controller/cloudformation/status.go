package cloudformation

import (
	"cmp"
	"slices"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/snapshot"
)

func (a adapter) ShowStatus(status contract.Status, generation int64) {
	a.object.Status.ObservedGeneration = generation
	conditions.Set(a.Conditions(), status, generation, kinds.CloudFormationStack.Reasons(status))
}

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
	status.StackName, status.LastHandledReconcileAt, status.LastAppliedRevision = a.object.Spec.StackName, record.Request.Flux, record.SucceededRevision
	switch {
	case record.Current != nil:
		status.LastAttemptedRevision = record.Current.Revision
	case record.Fetched != nil:
		status.LastAttemptedRevision = record.Fetched.Change.Revision
	}
	// A run's permalink is the change set that it executed. One that has left the history stays in the status.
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

// Inherit reads the status that the CloudFormation controller for Flux left.
func (a adapter) Inherit() contract.Record {
	status := a.object.Status
	if status.LastAttemptedChangeSet == "" && status.LastAppliedRevision == "" {
		return contract.Record{}
	}
	record := contract.Record{SucceededRevision: status.LastAppliedRevision, Deployed: &contract.Deployment{Confirmed: status.LastAppliedRevision != ""}}
	record.Deployed.Identity.Project = a.object.Spec.StackName
	for _, p := range a.Spec().Prerequisites {
		record.Deployed.Prerequisites = append(record.Deployed.Prerequisites, p.Object)
	}
	if ready := meta.FindStatusCondition(status.Conditions, fluxmeta.ReadyCondition); ready != nil && ready.Status == metav1.ConditionTrue {
		record.InheritSuccess(contract.Change{
			Generation: status.ObservedGeneration, Revision: status.LastAppliedRevision, Request: contract.ReconcileRequest{Flux: status.LastHandledReconcileAt},
		}, ready.LastTransitionTime.UTC())
	}
	return record
}
