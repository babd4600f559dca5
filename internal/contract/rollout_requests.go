package contract

import "time"

// RolloutUpdate asks the controller to record a decision and to act on it: to promote the changes of the targets that
// are Updating, return those that are RollingBack, and ask for the approvals that are open. With no Step, the
// controller records nothing: it only acts and returns a RolloutView.
type RolloutUpdate struct {
	Object ObjectRef `json:"object"`
	// Step names this update, which applies only if the last update was After.
	Step  string `json:"step,omitempty"`
	After string `json:"after,omitempty"`

	Status  RolloutStatus  `json:"status,omitzero"`
	Stage   *StageUpdate   `json:"stage,omitempty"`
	Targets []TargetUpdate `json:"targets,omitempty"`
}

// StageUpdate replaces the state of one stage.
type StageUpdate struct {
	Index int `json:"index"`
	StageState
}

// TargetUpdate moves one target to a phase.
type TargetUpdate struct {
	Index     int         `json:"index"`
	Phase     TargetPhase `json:"phase"`
	Message   string      `json:"message,omitempty"`
	StartedAt time.Time   `json:"startedAt,omitzero"`
	// Revision and ArtifactSnapshot come with a pinned change. ArtifactSnapshot names the snapshot of its source's files.
	Revision         string `json:"revision,omitempty"`
	ArtifactSnapshot string `json:"kept,omitempty"`
}

// RolloutView is what the controller sees of a rollout and its targets.
type RolloutView struct {
	// Stale says that the rollout is gone, or is not as the workflow remembers it.
	Stale bool `json:"stale,omitempty"`
	// Running and Stopped are spec.state, and RollBack spec.onFailure.
	Running  bool `json:"running,omitempty"`
	Stopped  bool `json:"stopped,omitempty"`
	RollBack bool `json:"rollBack,omitempty"`

	// Ended has some of the targets that have left the phase that the rollout's status has them in.
	Ended []TargetUpdate `json:"ended,omitempty"`
	// Unhealthy names a target of the last stage that has succeeded and begun to fail its health checks.
	Unhealthy string `json:"ailing,omitempty"`
	// Approval is the StageApproval that is open, if any.
	Approval *ApprovalView `json:"approval,omitempty"`
}

// ApprovalView is a StageApproval.
type ApprovalView struct {
	Name     string `json:"name"`
	Approved bool   `json:"approved,omitempty"`
	Rejected bool   `json:"rejected,omitempty"`
	Comment  string `json:"comment,omitempty"`
}

// PinRequest asks the controller to pin the change that each of some targets will get. Asking again changes nothing.
type PinRequest struct {
	Rollout ObjectRef   `json:"run"`
	Targets []ObjectRef `json:"targets"`
}

// Pinned answers for one target of a PinRequest.
type Pinned struct {
	Revision string `json:"revision,omitempty"`
	// Summary says how the change differs from what the stack has.
	Summary string `json:"summary,omitempty"`
	// Stream is the same for targets that follow one source.
	Stream string `json:"stream,omitempty"`
	// RetainSource, if set, is the fetch that retains a source which its origin would collect. Pool runs it.
	RetainSource *FetchRequest `json:"keep,omitempty"`
	Pool         string        `json:"pool,omitempty"`

	// Gone says that the object is no longer a target, Pending that its source is still being looked up, and Refusal why
	// it has no change to pin.
	Gone    bool   `json:"gone,omitempty"`
	Pending bool   `json:"pending,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}
