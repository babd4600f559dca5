package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// StackRollout is one run of a RolloutStrategy: it releases, stage by stage, the change that
// each selected stack was holding when the run began.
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

// RolloutState is what a run is told to do.
//
// +kubebuilder:validation:Enum=Initialize;Run;Stop
type RolloutState string

// The states of a run.
const (
	InitializeRollout RolloutState = "Initialize"
	RunRollout        RolloutState = "Run"
	StopRollout       RolloutState = "Stop"
)

// FailurePolicy says what follows when a run fails.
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
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; start another run"
	StrategyRef StrategyReference `json:"strategyRef"`
	// Selector picks the stacks, of any kind, from those that accept this namespace's runs.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; start another run"
	Selector metav1.LabelSelector `json:"selector"`
	// State is Initialize to freeze the changes for review, Run to release them, or Stop to release no more.
	// +kubebuilder:default=Initialize
	// +kubebuilder:validation:XValidation:rule="self != 'Stop' || oldSelf.orValue('Initialize') != 'Initialize'",optionalOldSelf=true,message="only a run that has been set to Run can be stopped"
	// +kubebuilder:validation:XValidation:rule="self != 'Initialize' || oldSelf == 'Initialize'",message="a run cannot go back to Initialize"
	State RolloutState `json:"state,omitempty"`
	// OnFailure is Stop, or Rollback to return the stacks that were touched to what they last ran successfully.
	// +kubebuilder:default=Stop
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
}

// StrategyReference names a RolloutStrategy in the run's namespace.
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

// StackRolloutStatus is all that a run knows. Its workflow is rebuilt from it.
type StackRolloutStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Phase is Initializing, Initialized, Progressing, Waiting, Stuck, Stopping, Stopped,
	// RollingBack, Succeeded, Failed or InitializationFailed.
	Phase string `json:"phase,omitempty"`
	// Message says what the run is doing or waiting for, and Since when that phase began.
	Message string       `json:"message,omitempty"`
	Since   *metav1.Time `json:"since,omitempty"`
	// Failure is why the run has failed, from the moment that it did.
	Failure string `json:"failure,omitempty"`
	// Stages are the frozen strategy, with the targets in their order.
	Stages []StageStatus `json:"stages,omitempty"`
	// Step is the operator's own name for the last update. It is not an API.
	Step string `json:"step,omitempty"`
}

// StageStatus is one stage of a run.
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
	// OpenedAt is when the run reached it.
	OpenedAt *metav1.Time `json:"openedAt,omitempty"`
	PassedAt *metav1.Time `json:"passedAt,omitempty"`
	// Approval and ApprovalUID are those of the StageApproval that the run has made.
	Approval    string    `json:"approval,omitempty"`
	ApprovalUID types.UID `json:"approvalUID,omitempty"`
}

// TargetStatus is one stack of a run.
type TargetStatus struct {
	ObjectReference `json:",inline"`

	// Phase is Selected, Pending, Updating, Succeeded, Failed, Skipped, RollingBack, RolledBack,
	// RollbackFailed or LeftInPlace.
	Phase string `json:"phase"`
	// Revision is that of the frozen change.
	Revision string `json:"revision,omitempty"`
	// Message says what the change is, and later what has become of it.
	Message   string       `json:"message,omitempty"`
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// Needs are its prerequisites, by their position among all the run's targets. It is not an API.
	Needs []int `json:"needs,omitempty"`
}
