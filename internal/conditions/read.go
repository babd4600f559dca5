package conditions

import (
	"cmp"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/contract"
)

// Read returns the status that the conditions show, as far as they can tell it: its reason is the kind's word for it,
// its message includes what happens next, and it has no blockers. Without a Ready condition, it is zero.
func Read(conditions []metav1.Condition, reasons func(contract.Status) Reasons) contract.Status {
	ready := meta.FindStatusCondition(conditions, fluxmeta.ReadyCondition)
	if ready == nil {
		return contract.Status{}
	}
	phase := contract.PhaseWaiting
	detail := cmp.Or(meta.FindStatusCondition(conditions, fluxmeta.ReconcilingCondition), ready)
	switch {
	case ready.Status == metav1.ConditionTrue:
		phase, detail = contract.PhaseReady, ready
	case meta.IsStatusConditionTrue(conditions, fluxmeta.StalledCondition):
		phase, detail = contract.PhaseStalled, meta.FindStatusCondition(conditions, fluxmeta.StalledCondition)
	case detail.Reason == reasons(contract.Status{Phase: contract.PhaseRunning}).Detail:
		phase = contract.PhaseRunning
	}
	return contract.Status{
		Phase: phase, Reason: contract.Reason(detail.Reason), Message: ready.Message, Since: detail.LastTransitionTime.UTC(),
	}
}

// Match reports whether the conditions have the generation, the phase and the reasons that Set gives them for a status.
// It does not look at their messages.
func Match(conditions []metav1.Condition, status contract.Status, generation int64, reasons func(contract.Status) Reasons) bool {
	ready := meta.FindStatusCondition(conditions, fluxmeta.ReadyCondition)
	if ready == nil || ready.ObservedGeneration != generation {
		return false
	}
	shown := Read(conditions, reasons)
	want := reasons(status)
	sameDetail := status.Phase == contract.PhaseReady || string(shown.Reason) == want.Detail
	return shown.Phase == status.Phase && ready.Reason == want.Ready && sameDetail
}
