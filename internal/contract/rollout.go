package contract

import "time"

// RolloutPhase is what a run is doing.
type RolloutPhase string

// The phases of a run.
const (
	RolloutInitializing RolloutPhase = "Initializing"
	RolloutInitialized  RolloutPhase = "Initialized"
	RolloutProgressing  RolloutPhase = "Progressing"
	RolloutWaiting      RolloutPhase = "Waiting"
	RolloutStuck        RolloutPhase = "Stuck"
	RolloutStopping     RolloutPhase = "Stopping"
	RolloutStopped      RolloutPhase = "Stopped"
	RolloutRollingBack  RolloutPhase = "RollingBack"
	RolloutSucceeded    RolloutPhase = "Succeeded"
	RolloutFailed       RolloutPhase = "Failed"
	RolloutRefused      RolloutPhase = "InitializationFailed"
)

// Ended reports whether the run will do nothing more.
func (p RolloutPhase) Ended() bool {
	return p == RolloutSucceeded || p == RolloutFailed || p == RolloutRefused
}

// StagePhase is how far a stage has got.
type StagePhase string

// The phases of a stage.
const (
	StagePending   StagePhase = "Pending"
	StageWaiting   StagePhase = "Waiting"
	StageUpdating  StagePhase = "Updating"
	StageSucceeded StagePhase = "Succeeded"
	StageFailed    StagePhase = "Failed"
	StageSkipped   StagePhase = "Skipped"
)

// TargetPhase is how far one stack has got.
type TargetPhase string

// The phases of a target.
const (
	// TargetSelected has no frozen change yet, and TargetPending has.
	TargetSelected       TargetPhase = "Selected"
	TargetPending        TargetPhase = "Pending"
	TargetUpdating       TargetPhase = "Updating"
	TargetSucceeded      TargetPhase = "Succeeded"
	TargetFailed         TargetPhase = "Failed"
	TargetSkipped        TargetPhase = "Skipped"
	TargetRollingBack    TargetPhase = "RollingBack"
	TargetRolledBack     TargetPhase = "RolledBack"
	TargetRollbackFailed TargetPhase = "RollbackFailed"
	// TargetLeftInPlace had nothing to go back to.
	TargetLeftInPlace TargetPhase = "LeftInPlace"
)

// Rollout is a run as its status has it.
type Rollout struct {
	Object ObjectRef `json:"object"`
	// Step names the last update that the status has taken.
	Step string `json:"step,omitempty"`
	RolloutStatus

	// Stages is empty until the run has chosen its targets. Targets holds those of all stages, in order.
	Stages  []Stage  `json:"stages,omitempty"`
	Targets []Target `json:"targets,omitempty"`
	// Problem says why it could not. One that is Absent may yet go away.
	Problem *Problem `json:"problem,omitempty"`
}

// RolloutStatus says what a run is doing or waiting for.
type RolloutStatus struct {
	Phase   RolloutPhase `json:"phase,omitempty"`
	Message string       `json:"message,omitempty"`
	// Failure is set from the moment that the run fails, and so during a rollback.
	Failure string `json:"failure,omitempty"`
}

// Stage is the frozen form of a strategy's stage.
type Stage struct {
	Name string `json:"name"`
	// First and Count say which of the run's targets it has.
	First       int           `json:"first"`
	Count       int           `json:"count"`
	Concurrency int           `json:"concurrency"`
	Tolerated   int           `json:"tolerated,omitempty"`
	StuckAfter  time.Duration `json:"stuckAfter"`
	StageState
}

// StageState is the part of a stage that changes.
type StageState struct {
	Phase     StagePhase `json:"phase"`
	StartedAt time.Time  `json:"startedAt,omitzero"`
	EndedAt   time.Time  `json:"endedAt,omitzero"`
	Gates     []Gate     `json:"gates,omitempty"`
}

// Gate is a timed wait or, if Wait is zero, an approval.
type Gate struct {
	After    bool          `json:"after,omitempty"`
	Wait     time.Duration `json:"wait,omitempty"`
	OpenedAt time.Time     `json:"openedAt,omitzero"`
	PassedAt time.Time     `json:"passedAt,omitzero"`
}

// Target is one stack of a run.
type Target struct {
	Object ObjectRef `json:"object"`
	// Needs are the positions of its prerequisites.
	Needs []int       `json:"needs,omitempty"`
	Phase TargetPhase `json:"phase"`
	// StartedAt is when its update began, or its rollback. It is zero if it was never touched.
	StartedAt time.Time `json:"startedAt,omitzero"`
}

// RolloutUpdate asks the controller to record a decision and to act on it: to release the
// targets that are Updating, return those RollingBack, and ask for the approvals that are open.
// With no Step, it only acts and looks.
type RolloutUpdate struct {
	Object ObjectRef `json:"object"`
	// Step names this update, which applies only if the last was After.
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
	// Revision and Kept come with a frozen change. Kept names the snapshot of its source's files.
	Revision         string `json:"revision,omitempty"`
	ArtifactSnapshot string `json:"kept,omitempty"`
}

// RolloutView is what the controller sees of a run and its targets.
type RolloutView struct {
	// Stale says that the run is gone, or is not as the workflow remembers it.
	Stale bool `json:"stale,omitempty"`
	// Running and Stopped are spec.state, and RollBack spec.onFailure.
	Running  bool `json:"running,omitempty"`
	Stopped  bool `json:"stopped,omitempty"`
	RollBack bool `json:"rollBack,omitempty"`

	// Ended holds some of the targets that have left the phase that the run has them in.
	Ended []TargetUpdate `json:"ended,omitempty"`
	// Unhealthy names a target of the last stage that has succeeded and begun to fail its health checks.
	Unhealthy string `json:"ailing,omitempty"`
	// Approval is the one that is open, if any.
	Approval *ApprovalView `json:"approval,omitempty"`
}

// ApprovalView is a StageApproval.
type ApprovalView struct {
	Name     string `json:"name"`
	Approved bool   `json:"approved,omitempty"`
	Rejected bool   `json:"rejected,omitempty"`
	Comment  string `json:"comment,omitempty"`
}

// PinRequest asks the controller to fix the change that each of some targets will get. Asking again changes nothing.
type PinRequest struct {
	Rollout ObjectRef   `json:"run"`
	Targets []ObjectRef `json:"targets"`
}

// Pinned answers for one target of a FreezeRequest.
type Pinned struct {
	Revision string `json:"revision,omitempty"`
	// Summary says how the change differs from what the stack has.
	Summary string `json:"summary,omitempty"`
	// SourceKey is the same for targets that follow one source.
	SourceKey string `json:"stream,omitempty"`
	// Keep, if set, is the fetch that retains a source which its origin would collect. Pool runs it.
	Keep *FetchRequest `json:"keep,omitempty"`
	Pool string        `json:"pool,omitempty"`

	// Gone says that the target is no longer one, Pending that its source is still being looked up,
	// and Refusal why it has no change to freeze.
	Gone    bool   `json:"gone,omitempty"`
	Pending bool   `json:"pending,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}
