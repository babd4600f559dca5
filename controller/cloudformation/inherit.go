package cloudformation

import (
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/contract"
)

// Inherit reads the status that the CloudFormation controller for Flux left.
func (a adapter) Inherit() contract.Record {
	status := a.object.Status
	if status.LastAttemptedChangeSet == "" && status.LastAppliedRevision == "" {
		return contract.Record{}
	}
	record := contract.Record{
		SucceededRevision: status.LastAppliedRevision,
		Deployed:          &contract.Deployment{Confirmed: status.LastAppliedRevision != ""},
	}
	record.Deployed.Identity.Project = a.object.Spec.StackName
	for _, p := range a.Spec().Prerequisites {
		record.Deployed.Prerequisites = append(record.Deployed.Prerequisites, p.Object)
	}
	if ready := meta.FindStatusCondition(status.Conditions, fluxmeta.ReadyCondition); ready != nil && ready.Status == metav1.ConditionTrue {
		record.InheritSuccess(contract.Change{
			Generation: status.ObservedGeneration, Revision: status.LastAppliedRevision,
			Request: contract.ReconcileRequest{Flux: status.LastHandledReconcileAt},
		}, ready.LastTransitionTime.UTC())
	}
	return record
}
