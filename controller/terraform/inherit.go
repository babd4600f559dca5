package terraform

import (
	"cmp"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// Inherit reads the status that tofu-controller left.
func (a adapter) Inherit() contract.Record {
	status := a.object.Status
	plan := ptr.Deref(status.Plan, holdfastv1.Plan{})
	inSync := meta.IsStatusConditionTrue(status.Conditions, fluxmeta.ReadyCondition) && status.LastAttemptedRevision != ""
	applied := status.LastAppliedRevision != "" || plan.LastApplied != ""
	// A plan with no changes, over a state that was made elsewhere, counts as a deployment too.
	foundState := a.mode() == "" && (inSync || status.LastDriftDetectedAt != nil || len(status.AvailableOutputs) > 0)
	if !applied && !foundState && meta.FindStatusCondition(status.Conditions, applyCondition) == nil {
		return contract.Record{}
	}

	spec := a.Spec()
	record := contract.Record{SucceededRevision: status.LastAppliedRevision, Deployed: &contract.Deployment{Confirmed: applied}}
	for _, p := range spec.Prerequisites {
		record.Deployed.Prerequisites = append(record.Deployed.Prerequisites, p.Object)
	}
	if applied {
		record.Applied = &contract.PastPlan{Planned: contract.Planned{ID: plan.LastApplied}, Revision: status.LastAppliedRevision}
	}
	// The id that was last approved under tofu-controller is spent, and must not cause a warning.
	if strings.HasPrefix(plan.LastApplied, spec.Approval) {
		record.Handled.ApproveInSpec = spec.Approval
	}
	if !inSync || plan.Pending != "" || a.mode() != "" {
		return record
	}

	record.InheritSuccess(contract.Change{
		Generation: status.ObservedGeneration, Revision: status.LastAttemptedRevision,
		Request: contract.ReconcileRequest{Flux: status.LastHandledReconcileAt},
	}, cmp.Or(status.LastSuccessfulReconcileAt, status.LastPlanAt, &a.object.CreationTimestamp).UTC())
	return record
}
