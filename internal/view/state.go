package view

import (
	"cmp"
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// The phases and the reason that only a view gives.
const (
	// PhasePending is the phase of an object whose status is older than its spec.
	PhasePending contract.Phase = "Pending"
	// PhaseMissing is the phase of an object that does not exist.
	PhaseMissing contract.Phase = "Missing"
	// PhaseUnknown is the phase of an object that could not be read.
	PhaseUnknown contract.Phase = "Unknown"

	// ReasonNotObserved goes with PhasePending.
	ReasonNotObserved contract.Reason = "NotObserved"
)

// State says what the object is doing. The record has the most detail, but what a workflow cannot report, such as an
// outage of Temporal, the controller writes only to the conditions, or failing that to an annotation.
func (o *Object) State() contract.Status {
	if refusal := o.Annotations[holdfastv1.WriteRefusedAnnotation]; refusal != "" {
		return contract.Status{
			Phase: contract.PhaseStalled, Reason: contract.ReasonWriteRefused, Since: o.changedAt(),
			Message: refusal, Next: "Goes on by itself once that is fixed.",
		}
	}
	ready := o.Condition(fluxmeta.ReadyCondition)
	if ready == nil || ready.ObservedGeneration < o.Generation {
		return contract.Status{
			Phase: PhasePending, Reason: ReasonNotObserved, Since: o.changedAt(),
			Message: "The controller has not reported on its latest change.", Next: "That takes seconds if the controller is running.",
		}
	}
	if s := o.Record.Status; s.Phase != "" && (s.Phase == contract.PhaseReady) == (ready.Status == metav1.ConditionTrue) &&
		strings.Contains(ready.Message, strings.TrimSpace(s.Message)) && strings.HasSuffix(ready.Message, s.Next) {
		return s
	}

	phase, detail := contract.PhaseWaiting, cmp.Or(o.Condition("Reconciling"), ready)
	switch {
	case ready.Status == metav1.ConditionTrue:
		phase, detail = contract.PhaseReady, ready
	case meta.IsStatusConditionTrue(o.Status.Conditions, "Stalled"):
		phase, detail = contract.PhaseStalled, o.Condition("Stalled")
	case detail.Reason == o.Kind.Reasons(contract.Status{Phase: contract.PhaseRunning}).Detail:
		phase = contract.PhaseRunning
	}
	return contract.Status{Phase: phase, Reason: contract.Reason(detail.Reason), Message: ready.Message, Since: detail.LastTransitionTime.UTC()}
}

// Settled reports whether the object has come to rest: it is ready and not being deleted, or stalled with no attempt
// in flight.
func (o *Object) Settled() bool {
	phase := o.State().Phase
	return phase == contract.PhaseReady && !o.Deleting() || phase == contract.PhaseStalled && !o.Record.AttemptInFlight()
}

// changedAt is when anything but the status last changed.
func (o *Object) changedAt() time.Time {
	last := cmp.Or(o.DeletionTimestamp, &o.CreationTimestamp)
	for _, entry := range o.ManagedFields {
		if entry.Subresource == "" && last.Before(entry.Time) {
			last = entry.Time
		}
	}
	return last.UTC()
}
