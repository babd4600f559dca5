package contract

// Report asks the controller to copy a record into its object's status.
type Report struct {
	Object ObjectRef `json:"object"`
	Record Record    `json:"record"`
	// After is the version that the workflow expects the status to have. The controller replaces no other version.
	After  RecordVersion `json:"afterVersion,omitzero"`
	Events []Event       `json:"events,omitempty"`
	// EndedRuns have ended since the last report that was stored, and go to the archive.
	EndedRuns []Run `json:"endedRuns,omitempty"`
}

// BeginRequest asks for permission to start an attempt or to adopt a stack. The controller checks the live object
// against what the workflow decided on, and stores the report before it answers.
type BeginRequest struct {
	Report

	// Desired is the digest of the desired state that the workflow decided on.
	Desired string `json:"desired"`
	// Deleting is whether the workflow took the object to be in deletion.
	Deleting bool `json:"deleting,omitempty"`
	// Ticket, if set, becomes the only ticket with which a worker may start an engine.
	Ticket string `json:"ticket,omitempty"`
	// Claim, if set, is a stack that no other object may own. An owner that is handing over is allowed if there is no Ticket.
	Claim Identity `json:"claim,omitzero"`
	// Abandon is what the object deployed under an earlier identity, for an orphan record.
	Abandon *Orphan `json:"abandon,omitempty"`
	// OldIdentity is that earlier identity. It is set without Abandon if the state has moved.
	OldIdentity Identity `json:"leaves,omitzero"`
}

// FinalizeRequest asks the controller to remove a deleted object's finalizer.
type FinalizeRequest struct {
	Report

	// Desired is as in a BeginRequest.
	Desired string `json:"desired"`
	// Orphan, if set, is recorded first.
	Orphan *Orphan `json:"orphan,omitempty"`
}

// Reply answers a Report, a BeginRequest or a FinalizeRequest. A reply that is not granted, and gives no cause, means
// that the object has changed since the workflow decided.
type Reply struct {
	Granted bool `json:"granted,omitempty"`

	// Gone says that the object no longer exists, or has been finalized.
	Gone bool `json:"gone,omitempty"`
	// Stored is the version that the status now has.
	Stored RecordVersion `json:"stored,omitzero"`
	// Older is the record in the status, if a restore or a person has put it in place of the workflow's.
	Older *Record `json:"older,omitempty"`
	// StateWentBack comes with Older, and says that the stack's state may be as old.
	StateWentBack bool `json:"stateWentBack,omitempty"`
	// Refusal describes a write that the cluster keeps refusing.
	Refusal *Problem `json:"refusal,omitempty"`
	// Owner is the object that owns the claimed stack.
	Owner *ObjectRef `json:"owner,omitempty"`
	// Left is the object that has left the stack in place, as in ClaimLeft.
	Left *Peer `json:"left,omitempty"`
	// Obstacle rules out the run. During a deletion, it rules out the destroy.
	Obstacle *Problem `json:"obstacle,omitempty"`
}

// RunAgain asks a prerequisite for a run after the run named. Asking twice, or from many dependents, makes one run.
type RunAgain struct {
	Object ObjectRef `json:"object"`
	After  string    `json:"after"`
}
