package request

import (
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/view"
)

// Answer says what came of a request.
type Answer struct {
	Outcome Outcome
	// Problem goes with RunBlocked.
	Problem string
	// Settled and Remaining count interrupted creates, and go with Resolved.
	Settled, Remaining int
	// Rollout is the rollout as it answered a request about it.
	Rollout *holdfastv1.StackRollout
}

// Outcome is a way in which a request succeeds.
type Outcome string

// The outcomes.
const (
	PlanApproved Outcome = "PlanApproved"
	// RunStopping means that the run ends when the resource operations in flight have.
	RunStopping  Outcome = "RunStopping"
	RunCancelled Outcome = "RunCancelled"
	// OperationCancelled is about the StackOperation that was active when the request was made.
	OperationCancelled Outcome = "OperationCancelled"
	RunRequested       Outcome = "RunRequested"
	// RunBlocked means that a run is requested, but cannot start until a problem with its inputs is fixed.
	RunBlocked Outcome = "RunBlocked"
	// Unlocked means that the next attempt overrides the lock.
	Unlocked  Outcome = "Unlocked"
	Resolved  Outcome = "Resolved"
	Finalized Outcome = "Finalized"
	// ObjectGone means that the object's deletion ended before an answer was seen.
	ObjectGone      Outcome = "ObjectGone"
	OrphanDestroyed Outcome = "OrphanDestroyed"
	// RolloutPinned means that the rollout has pinned its changes, and promotes none until it is resumed.
	RolloutPinned  Outcome = "RolloutPinned"
	RolloutStarted Outcome = "RolloutStarted"
	// RolloutGoesBack means that an undo has begun, and RolloutWentBack that it has ended.
	RolloutGoesBack Outcome = "RolloutGoesBack"
	RolloutWentBack Outcome = "RolloutWentBack"
	TargetRetried   Outcome = "TargetRetried"
	TargetSkipped   Outcome = "TargetSkipped"
)

// The codes of requests that were refused, so that nothing was written.
const (
	NoRunInFlight view.Code = "NoRunInFlight"
	Suspended     view.Code = "Suspended"
	Deleting      view.Code = "Deleting"
	NotDeleting   view.Code = "NotDeleting"
	WrongPlan     view.Code = "WrongPlan"
	NotLocked     view.Code = "NotLocked"
	LockChanged   view.Code = "LockChanged"
	BadResolution view.Code = "BadResolution"
	BadOperation  view.Code = "BadOperation"
	MaybeCreated  view.Code = "MaybeCreated"
	// Replaced means that the target was deleted, or deleted and created again, after it was read.
	Replaced      view.Code = "Replaced"
	RolloutEnded  view.Code = "RolloutEnded"
	NoOpenGate    view.Code = "NoOpenGate"
	NoSuchStage   view.Code = "NoSuchStage"
	NotRetriable  view.Code = "NotRetriable"
	NothingToSkip view.Code = "NothingToSkip"
	// StateElsewhere means that a state belongs in a backend that only its engine can write.
	StateElsewhere view.Code = "StateElsewhere"
	StateExists    view.Code = "StateExists"
	NoNamespace    view.Code = "NoNamespace"
)

// The codes of requests that were sent, and did not have their effect.
const (
	RunEnded       view.Code = "RunEnded"
	PlanChanged    view.Code = "PlanChanged"
	AnotherLock    view.Code = "AnotherLock"
	NotAllSettled  view.Code = "NotAllSettled"
	NotDestroyed   view.Code = "NotDestroyed"
	RolloutRefused view.Code = "RolloutRefused"
	RequestIgnored view.Code = "RequestIgnored"
	// RequestReplaced means that another request overwrote this one before it was answered.
	RequestReplaced view.Code = "RequestReplaced"
)
