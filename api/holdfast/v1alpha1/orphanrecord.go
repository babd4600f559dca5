package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OrphanRecord says that resources were left behind, where their state is and
// why. It lives in the operator's namespace and keeps what is needed to finish
// the destroy. Deleting it forgets the resources and destroys nothing.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=orphan;orphans,categories=holdfast
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.object.kind`
// +kubebuilder:printcolumn:name="From",type=string,JSONPath=`.spec.object.namespace`
// +kubebuilder:printcolumn:name="Object",type=string,JSONPath=`.spec.object.name`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.spec.identity.backend`,priority=10
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OrphanRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec OrphanRecordSpec `json:"spec"`
	// +optional
	Status OrphanRecordStatus `json:"status,omitzero"`

	Undecoded Undecoded `json:"-"`
}

// OrphanRecordSpec describes what was left.
type OrphanRecordSpec struct {
	// Object is the object that deployed the resources.
	Object ObjectReference `json:"object"`
	// Identity says where the state of the resources is.
	Identity Identity `json:"identity"`
	// Revision is the source revision that was last deployed.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Reason says in one word why the resources were left.
	Reason string `json:"reason"`
	// Message gives the reason in full, with the last error if there was one.
	Message string `json:"message"`
	// InterruptedCreates are not in the state, so no destroy removes them.
	// +optional
	InterruptedCreates []InterruptedCreate `json:"interruptedCreates,omitempty"`
	// StateCopy names the Secret, in this namespace, that has a copy of the state, or the first part of a large one.
	// +optional
	StateCopy string `json:"stateCopy,omitempty"`
	// Deployment tells the operator what to destroy. Its content is not an API.
	Deployment apiextensionsv1.JSON `json:"deployment"`
}

// ObjectReference names one object, as opposed to any other of the same name.
type ObjectReference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// OrphanRecordStatus tells of the last destroy that was refused or failed. A destroy
// that succeeds deletes the OrphanRecord.
type OrphanRecordStatus struct {
	// HandledRequest is the value of the destroy annotation that was last acted on.
	// +optional
	HandledRequest string `json:"handledRequest,omitempty"`
	// Message says why that destroy was refused or failed, or what a destroy would lack.
	// +optional
	Message string `json:"message,omitempty"`
}

// OrphanRecordList is a list of OrphanRecords.
//
// +kubebuilder:object:root=true
type OrphanRecordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OrphanRecord `json:"items"`
}
