package v1alpha1

import (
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
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type StackOperation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   StackOperationSpec   `json:"spec"`
	Status StackOperationStatus `json:"status,omitzero"`
}

// StackOperationList is a list of StackOperation objects.
//
// +kubebuilder:object:root=true
type StackOperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []StackOperation `json:"items"`
}

// StackOperationSpec names the object, and exactly one thing to do.
type StackOperationSpec struct {
	StackRef StackRef `json:"stackRef"`

	// Replace lists the resources to replace.
	Replace []string `json:"replace,omitempty"`
	// Forget lists the resources to remove from the state. They stay in the cloud.
	Forget []string `json:"forget,omitempty"`
	// Targets lists the only resources to update.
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
	Resource string `json:"resource"`
	// ID is the cloud's id of the resource.
	ID string `json:"id"`
	// Type is the resource's type, for an address that does not include it.
	Type string `json:"type,omitempty"`
}

// Move names a resource's address, and its new one.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// StackOperationStatus says how far a StackOperation has got.
type StackOperationStatus struct {
	// Conditions has Succeeded, which is Unknown while the operation waits or runs, and says why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// StackUID is the UID of the only object that the operation may act on.
	StackUID types.UID `json:"stackUID,omitempty"`
	// PlanID is the id of the operation's plan, and PlanRun the run that made it.
	PlanID  string `json:"planID,omitempty"`
	PlanRun string `json:"planRun,omitempty"`
	// Run is the run that carries the plan out.
	Run string `json:"run,omitempty"`
	// StateBackup names the copy of the state from before the operation.
	StateBackup string `json:"stateBackup,omitempty"`
}
