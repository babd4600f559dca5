package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// StackQuery asks the controller for something about the stacks of its namespace that only the operator can read, such
// as their archived runs. It is short-lived.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=stackqueries
type StackQuery struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec StackQuerySpec `json:"spec"`
}

// StackQueryList is a list of StackQuery objects.
//
// +kubebuilder:object:root=true
type StackQueryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []StackQuery `json:"items"`
}

// StackQuerySpec is the question.
type StackQuerySpec struct {
	StackRef *StackRef `json:"stackRef,omitempty"`
}
