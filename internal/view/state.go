package view

import (
	"cmp"
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/conditions"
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

// BriefWait is how long a wait that should end by itself may last before it counts as stuck.
const BriefWait = time.Minute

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
	if !conditions.Match(o.Status.Conditions, o.Record.Status, o.Record.Generation, o.Kind.Reasons) {
		return conditions.Read(o.Status.Conditions, o.Kind.Reasons)
	}
	return withLatestWords(o.Record.Status, ready.Message)
}

// withLatestWords decides only the wording of a status. The controller may explain the record's phase and reason in
// words of its own, as when a run goes on under a workflow that is to be replaced, and those are then the newer.
func withLatestWords(status contract.Status, readyMessage string) contract.Status {
	if !strings.HasSuffix(readyMessage, conditions.Describe(status)) { // A kind may put words of its own in front.
		status.Message, status.Next = readyMessage, ""
	}
	return status
}

// AtRest reports whether the object has come to rest: it is ready or has made its preview, and is not being deleted, or
// it is stalled with no attempt in flight.
func (o *Object) AtRest() bool {
	phase := o.State().Phase
	done := phase == contract.PhaseReady || phase == contract.PhaseWaiting && o.HasPreviewed()
	return done && !o.Deleting() || phase == contract.PhaseStalled && !o.Record.AttemptInFlight()
}

// HasPreviewed reports whether an object that only previews has its plan, and nothing left to do. A Terraform is then not
// ready if that plan has changes.
func (o *Object) HasPreviewed() bool {
	idle := o.Record.Status.Phase == contract.PhaseReady && o.Record.Generation == o.Generation
	return idle && o.Status.Plan != nil && o.Status.Plan.Preview && o.Condition(fluxmeta.ReconcilingCondition) == nil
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

// Held reports whether the object holds a change for a rollout.
func (o *Object) Held() bool { return o.State().Reason == contract.ReasonHeldForRollout }
