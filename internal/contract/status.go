package contract

import "time"

// Status says what an object is doing or waiting for, since when, and what
// happens next.
type Status struct {
	Phase   Phase     `json:"phase,omitempty"`
	Reason  Reason    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Next says what will end the wait, if the object is waiting.
	Next string `json:"next,omitempty"`
	// Blockers are the objects waited for.
	Blockers []ObjectRef `json:"blockers,omitempty"`
	// Detail is the Problem.Detail behind Reason, if there is one.
	Detail string `json:"detail,omitempty"`
}

// Phase is the coarse state of an object.
type Phase string

// The phases.
const (
	PhaseReady   Phase = "Ready"
	PhaseRunning Phase = "Running"
	// PhaseWaiting is a wait that is expected to end.
	PhaseWaiting Phase = "Waiting"
	// PhaseStalled is a wait that probably needs a person. Retries may go on.
	PhaseStalled Phase = "Stalled"
)

// Reason names a cause in one word. A kind may translate it into the word that
// its users' tools expect.
type Reason string

// Reasons of a Status.
const (
	ReasonUpToDate   Reason = "UpToDate"
	ReasonFetching   Reason = "Fetching"
	ReasonApplying   Reason = "Applying"
	ReasonPreviewing Reason = "Previewing"
	ReasonPlanning   Reason = "Planning"
	ReasonDestroying Reason = "Destroying"
	ReasonResolving  Reason = "Resolving"
	ReasonOperating  Reason = "Operating"
	ReasonSuspended  Reason = "Suspended"

	ReasonSpecInvalid       Reason = "SpecInvalid"
	ReasonSourceUnavailable Reason = "SourceUnavailable"
	ReasonWorkspaceFailed   Reason = "WorkspaceFailed"
	ReasonEngineTooOld      Reason = "EngineTooOld"
	ReasonStateMissing      Reason = "StateMissing"
	ReasonStateUnreadable   Reason = "StateUnreadable"
	ReasonStateForbidden    Reason = "StateForbidden"
	ReasonOutOfSync         Reason = "OutOfSync"
	ReasonAccessDenied      Reason = "AccessDenied"
	ReasonWriteRefused      Reason = "WriteRefused"
	ReasonRetryLimit        Reason = "RetryLimitReached"
	ReasonRunFailed         Reason = "RunFailed"
	ReasonOutOfMemory       Reason = "OutOfMemory"
	ReasonPreviewFailed     Reason = "PreviewFailed"
	ReasonCancelled         Reason = "Cancelled"
	ReasonInterrupted       Reason = "Interrupted"
	ReasonReadingState      Reason = "ReadingState"
	// ReasonCredentialsChanged is also an Orphan's.
	ReasonCredentialsChanged Reason = "CredentialsChanged"
	ReasonNeedsApproval      Reason = "NeedsApproval"

	ReasonLocked             Reason = "StackLocked"
	ReasonPredecessorRunning Reason = "EarlierAttemptRunning"
	ReasonInterruptedCreates Reason = "InterruptedCreates"
	ReasonOwnedByAnother     Reason = "OwnedByAnother"
	ReasonPrerequisite       Reason = "PrerequisiteNotSatisfied"
	ReasonPrerequisiteCycle  Reason = "PrerequisiteCycle"
	ReasonDependents         Reason = "WaitingForDependents"
	ReasonHandingOver        Reason = "HandingOver"
	ReasonWaitingForNode     Reason = "WaitingForNode"
	ReasonWaitingForPod      Reason = "WaitingForPod"

	ReasonObjectChanged     Reason = "ObjectChanged"
	ReasonAwaitingApproval  Reason = "AwaitingApproval"
	ReasonHeldForRollout    Reason = "HeldForRollout"
	ReasonPlanChanged       Reason = "PlanChanged"
	ReasonCheckingHealth    Reason = "CheckingHealth"
	ReasonUnhealthy         Reason = "HealthCheckFailed"
	ReasonWritingOutputs    Reason = "WritingOutputs"
	ReasonOutputsNotWritten Reason = "OutputsNotWritten"
)

// AwaitsPod reports whether the reason is that a job's own pod is on its way.
func (r Reason) AwaitsPod() bool { return r == ReasonWaitingForNode || r == ReasonWaitingForPod }

// Reasons that the controller gives while no workflow is making progress.
const (
	ReasonResolvingSource     Reason = "ResolvingSource"
	ReasonTemporalUnavailable Reason = "TemporalUnavailable"
	ReasonRecordUnreadable    Reason = "RecordUnreadable"
	ReasonNoWorker            Reason = "WaitingForWorker"
	ReasonReplacingWorkflow   Reason = "ReplacingWorkflow"
)

// Reasons of an Orphan, beside Suspended and InterruptedCreates.
const (
	ReasonForceFinalized       Reason = "ForceFinalized"
	ReasonFinalizeTimeout      Reason = "FinalizeTimeout"
	ReasonPreviewOnly          Reason = "PreviewOnly"
	ReasonCRDDeleted           Reason = "CRDDeleted"
	ReasonNamespaceTerminating Reason = "NamespaceTerminating"
	ReasonIdentityChanged      Reason = "IdentityChanged"
	ReasonOutsideTargets       Reason = "OutsideTargets"
	ReasonMayNeverHaveDeployed Reason = "MayNeverHaveDeployed"
	ReasonStateBehind          Reason = "StateBehind"
	ReasonManagedByAnother     Reason = "ManagedByAnother"
	ReasonNeverApplied         Reason = "NeverApplied"
	ReasonStateKept            Reason = "StateKept"
	ReasonStateUnsaved         Reason = "StateUnsaved"
)

// Reasons that only an Event has.
const (
	ReasonRunStarted      Reason = "RunStarted"
	ReasonRunProgress     Reason = "RunProgress"
	ReasonRunSucceeded    Reason = "RunSucceeded"
	ReasonDestroyed       Reason = "Destroyed"
	ReasonRestored        Reason = "Restored"
	ReasonAdopted         Reason = "Adopted"
	ReasonStateMoved      Reason = "StateMoved"
	ReasonOrphaned        Reason = "ResourcesOrphaned"
	ReasonRequestIgnored  Reason = "RequestIgnored"
	ReasonFieldIgnored    Reason = "FieldIgnored"
	ReasonOutputsTooLarge Reason = "OutputsTooLarge"
	ReasonOutputsWritten  Reason = "OutputsWritten"
	ReasonApproved        Reason = "PlanApproved"
	ReasonApprovalRefused Reason = "ApprovalRefused"
	ReasonDrifted         Reason = "DriftDetected"
	ReasonDriftUnknown    Reason = "DriftCheckFailed"
	ReasonUnlocked        Reason = "Unlocked"
	ReasonPlanNotWritten  Reason = "PlanNotWritten"
	ReasonSourceNotKept   Reason = "SourceNotRetained"

	ReasonOperationSucceeded Reason = "OperationSucceeded"
	ReasonOperationFailed    Reason = "OperationFailed"
)

// Event is something that happened, for the object's event stream.
type Event struct {
	// Sequence is the sequence of the first record sent with the event, so that the event is emitted once however often it
	// is sent.
	Sequence int64  `json:"sequence,omitempty"`
	Warning  bool   `json:"warning,omitempty"`
	Reason   Reason `json:"reason"`
	Message  string `json:"message"`
	// Operation is set if the event is about a run. Detail is as in a Problem.
	Operation Operation `json:"operation,omitempty"`
	Detail    string    `json:"detail,omitempty"`
}
