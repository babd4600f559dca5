package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// StackRollout follows a RolloutStrategy once. It promotes, stage by stage, the change that
// was held for each selected object when the rollout began.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=holdfast
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name may have 63 characters"
// +kubebuilder:printcolumn:name="Strategy",type=string,JSONPath=`.spec.strategyRef.name`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.spec.state`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type StackRollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec StackRolloutSpec `json:"spec"`
	// +optional
	Status StackRolloutStatus `json:"status,omitzero"`

	Undecoded Undecoded `json:"-"`
}

// StackRolloutList is a list of StackRollout objects.
//
// +kubebuilder:object:root=true
type StackRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []StackRollout `json:"items"`
}

// RolloutState is what a rollout is told to do.
//
// +kubebuilder:validation:Enum=Initialize;Run;Stop
type RolloutState string

// The states of a rollout.
const (
	InitializeRollout RolloutState = "Initialize"
	RunRollout        RolloutState = "Run"
	StopRollout       RolloutState = "Stop"
)

// FailurePolicy says what follows when a rollout fails.
//
// +kubebuilder:validation:Enum=Stop;Rollback
type FailurePolicy string

// The failure policies.
const (
	StopOnFailure     FailurePolicy = "Stop"
	RollbackOnFailure FailurePolicy = "Rollback"
)

// StackRolloutSpec says what to roll out, and how.
type StackRolloutSpec struct {
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; start another rollout"
	StrategyRef StrategyReference `json:"strategyRef"`
	// Selector picks the targets from the objects, of any kind, that accept this namespace's rollouts.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; start another rollout"
	Selector metav1.LabelSelector `json:"selector"`
	// State is Initialize to pin the changes for review, Run to promote them, or Stop to promote no more.
	// +kubebuilder:default=Initialize
	// +kubebuilder:validation:XValidation:rule="self != 'Stop' || oldSelf.orValue('Initialize') != 'Initialize'",optionalOldSelf=true,message="only a rollout that has been set to Run can be stopped"
	// +kubebuilder:validation:XValidation:rule="self != 'Initialize' || oldSelf == 'Initialize'",message="a rollout cannot go back to Initialize"
	State RolloutState `json:"state,omitempty"`
	// OnFailure is Stop, or Rollback to return the promoted targets to what they last ran successfully.
	// +kubebuilder:default=Stop
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
}

// StrategyReference names a RolloutStrategy in the rollout's namespace.
type StrategyReference struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9][-.a-z0-9]*$`
	Name string `json:"name"`
}

// The conditions of a StackRollout.
const (
	InitializedCondition = "Initialized"
	ProgressingCondition = "Progressing"
	SucceededCondition   = "Succeeded"
)

// StackRolloutStatus is all that a rollout knows. A lost workflow is rebuilt from this status.
type StackRolloutStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Phase is Initializing, Initialized, Progressing, Waiting, Stuck, Stopping, Stopped,
	// RollingBack, Succeeded, Failed or InitializationFailed.
	Phase string `json:"phase,omitempty"`
	// Message says what the rollout is doing or waiting for, and Since when that phase began.
	Message string       `json:"message,omitempty"`
	Since   *metav1.Time `json:"since,omitempty"`
	// Failure says why the rollout has failed. It is set at once, before any rollback.
	Failure string `json:"failure,omitempty"`
	// Stages are the strategy as it was pinned, with the targets in their order.
	Stages []StageStatus `json:"stages,omitempty"`
	// Step is the operator's own name for the last update. It is not an API.
	Step string `json:"step,omitempty"`
}

// StageStatus is one stage of a rollout.
type StageStatus struct {
	Name string `json:"name"`
	// Phase is Pending, Waiting, Updating, Succeeded, Failed or Skipped.
	Phase     string       `json:"phase"`
	StartTime *metav1.Time `json:"startTime,omitempty"`
	EndTime   *metav1.Time `json:"endTime,omitempty"`

	MaxConcurrency    int `json:"maxConcurrency"`
	ToleratedFailures int `json:"toleratedFailures,omitempty"`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}(\.[0-9]{1,9})?(ns|µs|ms|s))?$`
	StuckAfter metav1.Duration `json:"stuckAfter"`

	Gates   []GateStatus   `json:"gates,omitempty"`
	Targets []TargetStatus `json:"targets,omitempty"`
}

// GateStatus is one task of a stage.
type GateStatus struct {
	When GateSide      `json:"when"`
	Type StageTaskType `json:"type"`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}(\.[0-9]{1,9})?(ns|µs|ms|s))?$`
	WaitTime metav1.Duration `json:"waitTime,omitzero,omitempty"`
	// OpenedAt is when the rollout reached the gate.
	OpenedAt *metav1.Time `json:"openedAt,omitempty"`
	PassedAt *metav1.Time `json:"passedAt,omitempty"`
	// Approval and ApprovalUID are those of the StageApproval that the rollout has created.
	Approval    string    `json:"approval,omitempty"`
	ApprovalUID types.UID `json:"approvalUID,omitempty"`
}

// TargetStatus is one object that a rollout updates.
type TargetStatus struct {
	ObjectReference `json:",inline"`

	// Phase is Selected, Pending, Updating, Succeeded, Failed, Skipped, RollingBack, RolledBack,
	// RollbackFailed or LeftInPlace.
	Phase string `json:"phase"`
	// Revision is the source revision of the pinned change.
	Revision string `json:"revision,omitempty"`
	// Message says what the change is, and later what has become of it.
	Message   string       `json:"message,omitempty"`
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// Needs are the target's prerequisites, by their position among all the rollout's targets. It is not an API.
	Needs []int `json:"needs,omitempty"`
}
