package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// StackOperation does one thing to a stack, once: it replaces, imports, forgets or moves resources, refreshes the state,
// or updates some targets.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=holdfast
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.stackRef.kind`
// +kubebuilder:printcolumn:name="Stack",type=string,JSONPath=`.spec.stackRef.name`
// +kubebuilder:printcolumn:name="Succeeded",type=string,JSONPath=`.status.conditions[?(@.type=="Succeeded")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Succeeded")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Succeeded")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type StackOperation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec StackOperationSpec `json:"spec"`
	// +kubebuilder:default={conditions: {{type: "Succeeded", status: "Unknown", reason: "Pending", message: "Waiting for the controller.", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status StackOperationStatus `json:"status,omitzero"`

	Undecoded Undecoded `json:"-"`
}

// StackOperationList is a list of StackOperation objects.
//
// +kubebuilder:object:root=true
type StackOperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []StackOperation `json:"items"`
}

// StackOperationSpec names the object, and exactly one thing to do. It cannot be changed.
//
// +kubebuilder:validation:XValidation:rule="[has(self.replace), has(self.forget), has(self.targets), has(self.__import__), has(self.move), has(self.refresh) && self.refresh].exists_one(set, set)",message="set exactly one of replace, forget, targets, import, move and refresh: true"
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the spec of a StackOperation cannot be changed; create another"
type StackOperationSpec struct {
	StackRef StackRef `json:"stackRef"`

	// Replace lists the resources to replace.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	Replace []string `json:"replace,omitempty"`
	// Forget lists the resources to remove from the state. They stay in the cloud.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	Forget []string `json:"forget,omitempty"`
	// Targets lists the only resources to update.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	Targets []string `json:"targets,omitempty"`
	// Import takes an existing resource into the state.
	Import *Import `json:"import,omitempty"`
	// Move gives a resource in the state another address.
	Move *Move `json:"move,omitempty"`
	// Refresh makes the state match the cloud.
	Refresh bool `json:"refresh,omitempty"`
}

// Import names a resource in the cloud, and the address that it is to have.
type Import struct {
	// Resource is the address.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Resource string `json:"resource"`
	// ID is the cloud's id of the resource. Whoever can read the StackOperation can read it, so it must not be a secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	ID string `json:"id"`
	// Type is the resource's type, for an address that does not include it.
	// +kubebuilder:validation:MaxLength=256
	Type string `json:"type,omitempty"`
}

// Move names a resource's address, and its new one.
//
// +kubebuilder:validation:XValidation:rule="self.from != self.to",message="from and to are the same address"
type Move struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	From string `json:"from"`
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	To string `json:"to"`
}

// StackOperationStatus says how far a StackOperation has got.
type StackOperationStatus struct {
	// Conditions has Succeeded, which is Unknown while the operation waits or runs, and says why. Once it is True or
	// False, it never changes.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// StackUID is the UID of the only object that the operation may act on.
	// +kubebuilder:validation:Type=string
	StackUID types.UID `json:"stackUID,omitempty"`
	// PlanID is the id of the operation's plan, and PlanRun the run that made it.
	PlanID  string `json:"planID,omitempty"`
	PlanRun string `json:"planRun,omitempty"`
	// Run is the run that carries the plan out.
	Run string `json:"run,omitempty"`
	// StateBackup names the copy of the state from before the operation.
	StateBackup string `json:"stateBackup,omitempty"`
}

// The reasons with which Succeeded is Unknown. An operation may also wait for a reason of its object's, such as
// Suspended, StackLocked or TemporalUnavailable.
const (
	// OperationQueued waits for an older operation on the same object.
	OperationQueued = "Queued"
	// OperationWaitingForRun waits for the end of the object's own run.
	OperationWaitingForRun = "WaitingForRun"
	// OperationPending has yet to be taken up by the controller, or by the object's workflow.
	OperationPending  = "Pending"
	OperationPlanning = "Planning"
	// OperationAwaitingApproval waits for the approval of status.planID.
	OperationAwaitingApproval = "AwaitingApproval"
	OperationRunning          = "Running"
)

// OperationDone is the reason with which Succeeded is True.
const OperationDone = "Done"

// The reasons with which Succeeded is False.
const (
	// OperationRefused cannot be done as it is written, and has changed nothing.
	OperationRefused = "OperationRefused"
	// OperationUnsupported is something that the object's engine cannot do.
	OperationUnsupported = "Unsupported"
	// OperationStackNotFound has no object to act on: there is none, or only another one of that name.
	OperationStackNotFound = "StackNotFound"
	// OperationFailed has failed, in its plan or in its run.
	OperationFailed    = "Failed"
	OperationCancelled = "Cancelled"
	// OperationInterrupted may have done all of its work, or a part, and is not repeated.
	OperationInterrupted = "Interrupted"
	// OperationRestored came back from a backup, and may have acted since that was made.
	OperationRestored = "Restored"
)

// Succeeded returns the operation's condition. It is nil for an operation that the API server has yet to store.
func (o *StackOperation) Succeeded() *metav1.Condition {
	return meta.FindStatusCondition(o.Status.Conditions, SucceededCondition)
}

// Ended reports whether the status says that the operation has ended.
func (o *StackOperation) Ended() bool {
	succeeded := o.Succeeded()
	return succeeded != nil && succeeded.Status != metav1.ConditionUnknown
}
