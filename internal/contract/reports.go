package contract

// Report asks the controller to copy a record into its object's status.
type Report struct {
	Object ObjectRef `json:"object"`
	Record Record    `json:"record"`
	// After is the version that the workflow takes the status to have. No other is replaced.
	After  RecordVersion `json:"afterVersion,omitzero"`
	Events []Event       `json:"events,omitempty"`
}

// BeginRequest asks leave to act. The controller checks the live object against
// what the workflow decided on, and stores the report before it answers.
type BeginRequest struct {
	Report

	// Desired is the digest of the desired state that the workflow decided on.
	Desired string `json:"desired"`
	// Deleting is whether the workflow took the object to be in deletion.
	Deleting bool `json:"deleting,omitempty"`
	// Ticket, if set, becomes the only one with which a worker may start an engine.
	Ticket string `json:"ticket,omitempty"`
	// Claim, if set, is a stack that no other object may own, unless it yields and there is no ticket.
	Claim Identity `json:"claim,omitzero"`
	// Abandon is what the object deployed under an earlier identity.
	Abandon *Orphan `json:"abandon,omitempty"`
	// Leaves is that earlier identity. It is set without Abandon if the state has moved.
	Leaves Identity `json:"leaves,omitzero"`
}

// FinalizeRequest asks the controller to let a deleted object go.
type FinalizeRequest struct {
	Report

	// Desired is as in a BeginRequest.
	Desired string `json:"desired"`
	// Orphan, if set, is recorded first.
	Orphan *Orphan `json:"orphan,omitempty"`
}

// Reply answers a Report, a BeginRequest or a ReleaseRequest. One that is not granted,
// and gives no cause, says that the object is not as the workflow thinks.
type Reply struct {
	Granted bool `json:"granted,omitempty"`

	// Gone says that the object no longer exists, or has been released.
	Gone bool `json:"gone,omitempty"`
	// Stored is the version that the status now has.
	Stored RecordVersion `json:"stored,omitzero"`
	// Older is the record in the status, if someone has put that in place of the workflow's.
	Older *Record `json:"older,omitempty"`
	// StateWentBack comes with Older, and says that the stack's state may be as old.
	StateWentBack bool `json:"stateWentBack,omitempty"`
	// Refusal tells of a write that the cluster keeps refusing.
	Refusal *Problem `json:"refusal,omitempty"`
	// Owner is the object that owns the claimed stack.
	Owner *ObjectRef `json:"owner,omitempty"`
	// Left is the object that has left the stack in place, as in ClaimLeft.
	Left *Peer `json:"left,omitempty"`
	// Obstacle rules out the run. During a deletion, it rules out the destroy.
	Obstacle *Problem `json:"obstacle,omitempty"`
}

// RunAgain asks a prerequisite for a run after the one named. Asking twice, or
// from many dependents, makes one run.
type RunAgain struct {
	Object ObjectRef `json:"object"`
	After  string    `json:"after"`
}

// OrphanRequest is the input of an OrphanDestroy workflow.
type OrphanRequest struct {
	// Name is the OrphanRecord's.
	Name string `json:"name"`
	// Request is the value of its destroy annotation.
	Request string `json:"request"`
	// StateReads answers the Read of an earlier admission.
	StateReads []StateRead `json:"readings,omitempty"`
	// AsDeployed asks for the deployed credentials, as the renewed ones did not find the resources.
	AsDeployed bool `json:"asDeployed,omitempty"`
}

// StateRead is the result of a ReadState.
type StateRead struct {
	Object ObjectRef `json:"object"`
	// Managed is the survey's. Failure says why there is no survey.
	Managed string `json:"managed,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Missing says that the state is gone.
	Missing bool `json:"missing,omitempty"`
}

// PooledRun is a run, with the pool that it goes to.
type PooledRun struct {
	Pool string     `json:"pool,omitempty"`
	Run  RunRequest `json:"run,omitzero"`
}

// OrphanAdmission answers the AdmitOrphan activity.
type OrphanAdmission struct {
	// Refusal says why nothing may be destroyed. It is empty if Run may start.
	Refusal string `json:"refusal,omitempty"`
	// Read, if set, lists the states to read before asking again: the record's own, and then those of live objects.
	Read []PooledRun `json:"read,omitempty"`
	PooledRun
	// Leftovers tells of what no destroy removes, for which the record must stay.
	Leftovers string `json:"leftovers,omitempty"`
}

// OrphanConclusion ends an OrphanDestroy workflow.
type OrphanConclusion struct {
	OrphanRequest

	// Remains says why the record must stay. It is empty if nothing is left.
	Remains string `json:"remains,omitempty"`
}
