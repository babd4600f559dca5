package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RunLog is one chunk of the masked output of a run. Holdfast writes and deletes these, and `holdfast logs` joins them.
//
// +kubebuilder:object:root=true
type RunLog struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec RunLogSpec `json:"spec"`
}

// RunLogList is a list of RunLog objects.
//
// +kubebuilder:object:root=true
type RunLogList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RunLog `json:"items"`
}

// RunLogSpec has some lines, and says whose they are.
type RunLogSpec struct {
	StackRef StackRef `json:"stackRef"`
	Run      string   `json:"run"`
}
