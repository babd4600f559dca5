// Package conditions maps a status to the Ready, Reconciling and Stalled conditions of an object, and back.
package conditions

import (
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/contract"
)

// Set sets Ready and, unless it is true, one of Reconciling and Stalled.
// That is the shape which kstatus, and so Flux and kubectl, understand.
func Set(conditions *[]metav1.Condition, status contract.Status, generation int64, reasons Reasons) {
	ready := metav1.ConditionFalse
	detail := fluxmeta.ReconcilingCondition
	switch status.Phase {
	case contract.PhaseReady:
		ready, detail = metav1.ConditionTrue, ""
	case contract.PhaseStalled:
		detail = fluxmeta.StalledCondition
	case contract.PhaseRunning, contract.PhaseWaiting:
	}

	if reasons.Undecided {
		ready = metav1.ConditionUnknown
	}
	condition := metav1.Condition{
		Type: fluxmeta.ReadyCondition, Status: ready, Reason: reasons.Ready, Message: contract.Clip(Describe(status), 2*contract.MaxMessage),
		ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(status.Since.Truncate(time.Second)),
	}
	meta.SetStatusCondition(conditions, condition)
	for _, name := range []string{fluxmeta.ReconcilingCondition, fluxmeta.StalledCondition} {
		// A new reason is a new wait, so the condition is removed to restart its transition time.
		if old := meta.FindStatusCondition(*conditions, name); old != nil && (name != detail || old.Reason != reasons.Detail) {
			meta.RemoveStatusCondition(conditions, name)
		}
	}
	if detail != "" {
		condition.Type, condition.Status, condition.Reason = detail, metav1.ConditionTrue, reasons.Detail
		meta.SetStatusCondition(conditions, condition)
	}
}

// Describe says what is going on and what happens next.
func Describe(status contract.Status) string {
	message := strings.TrimSpace(status.Message)
	if status.Next == "" {
		return message
	}
	if !strings.HasSuffix(message, ".") {
		message += "."
	}
	return message + " " + status.Next
}
