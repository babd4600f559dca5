package contract

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
)

// OperationKey is what a StackOperation is remembered by. A manifest that is applied again has the same key, under any
// UID.
type OperationKey struct {
	Name string `json:"name"`
	// Digest covers the action and its addresses. It is not keyed, so it leaves out an import's id, which may be a secret.
	Digest string `json:"digest"`
}

// Key is stored, so the way in which it is made never changes.
func (o StackOperation) Key() OperationKey {
	arguments := fmt.Appendf(nil, "%q %q %q %q", o.Action, o.Addresses, o.To, o.ImportType)
	return OperationKey{Name: o.Name, Digest: fmt.Sprintf("%.8x", sha256.Sum256(arguments))}
}

// OperationQueue is what the controller sees of the StackOperations that name an object.
type OperationQueue struct {
	// Next is the operation to do now. More says that others wait behind it.
	Next *StackOperation `json:"next,omitempty"`
	More bool            `json:"more,omitempty"`
	// Barred lists operations that were meant for another object of this name. The record remembers them, so that they do
	// not act when a GitOps tool creates them again.
	Barred []OperationKey `json:"barred,omitempty"`
}

// ActiveOperation is a StackOperation that a workflow has taken up, and that has not ended.
type ActiveOperation struct {
	OperationKey

	UID    string    `json:"uid"`
	Action Action    `json:"action"`
	Since  time.Time `json:"since,omitzero"`
	// Summary says what the operation does.
	Summary string `json:"summary,omitempty"`
	// Target is what its last attempt ran on.
	Target Fetched `json:"target,omitzero"`
	// SpecFailure is why the present spec could not be planned. What was deployed is planned in its place.
	SpecFailure string       `json:"specFailure,omitempty"`
	Plan        *PendingPlan `json:"plan,omitempty"`
	// Replans counts the plans in a row that nobody had to approve, and that had changed before they were carried out.
	Replans int `json:"replans,omitempty"`
	// Run is the run that carries Plan out, once that has begun.
	Run string `json:"run,omitempty"`
	// Doubt is the ticket of an attempt at that run which was interrupted, and may have done some or all of the work.
	Doubt string `json:"doubt,omitempty"`
	// Setback is why the operation waits for its next attempt. It is apart from the stack's own.
	Setback *Setback `json:"setback,omitempty"`
}

// EndedOperation is a StackOperation that must not act again.
type EndedOperation struct {
	OperationKey

	UID string `json:"uid,omitempty"`
	// Outcome is empty for an operation that was barred.
	Outcome Outcome `json:"outcome,omitempty"`
	Reason  Reason  `json:"reason,omitempty"`
	OperationReport
}

// OperationReport is what a StackOperation's status shows beside its outcome.
type OperationReport struct {
	Message     string `json:"message,omitempty"`
	PlanID      string `json:"planID,omitempty"`
	PlanRun     string `json:"planRun,omitempty"`
	Run         string `json:"run,omitempty"`
	StateBackup string `json:"stateBackup,omitempty"`
}

// Cautions say why the stack's own plan needs approval, whatever the spec says. One that does not apply is empty.
type Cautions struct {
	// Destroying concerns a plan that replaces or deletes, and Creating also one that only creates.
	Destroying string `json:"destroying,omitempty"`
	Creating   string `json:"creating,omitempty"`
}

// DestroyHold keeps a destroy from starting until a person asks for it.
type DestroyHold struct {
	Message string `json:"message"`
	// Request is the one that the object had when the hold began. Any other ends the hold.
	Request ReconcileRequest `json:"request,omitzero"`
}

// Report says how far the operation has got, with no message.
func (o ActiveOperation) Report() OperationReport {
	if o.Plan == nil {
		return OperationReport{}
	}
	return OperationReport{PlanID: o.Plan.ID, PlanRun: o.Plan.Run, Run: o.Run, StateBackup: o.Plan.StateBackup}
}

// EndOf returns how the operation with that key has ended, or nil if the record does not say that it has.
func (r Record) EndOf(key OperationKey) *EndedOperation {
	if i := slices.IndexFunc(r.EndedOperations, func(e EndedOperation) bool { return e.OperationKey == key }); i >= 0 {
		return &r.EndedOperations[i]
	}
	return nil
}

// OperationPlan returns the plan of the active operation, if there is one.
func (r Record) OperationPlan() *PendingPlan {
	if r.Operation == nil {
		return nil
	}
	return r.Operation.Plan
}

// Deploys reports whether a run of the operation may create or update resources.
func (r Record) Deploys(operation Operation) bool {
	return operation == Apply || operation == Operate && r.Operation != nil && !r.Operation.Action.StateOnly()
}

// Hindrance is the setback that the object waits on: the active operation's, or else its own.
func (r Record) Hindrance() *Setback {
	if r.Operation != nil && r.Operation.Setback != nil {
		return r.Operation.Setback
	}
	return r.Setback
}

// LastOwnRun is LastRun without the runs of StackOperations.
func (r Record) LastOwnRun() Run {
	if i := slices.IndexFunc(r.History, func(run Run) bool { return run.Operation != Operate }); i >= 0 {
		return r.History[i]
	}
	return Run{}
}
