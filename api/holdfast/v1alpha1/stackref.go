package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// StackRef names a Stack, a Terraform or a CloudFormationStack in the same namespace.
type StackRef struct {
	Kind KindName `json:"kind"`
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// UID, if set, tells the object from earlier and later ones of the same name.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	UID types.UID `json:"uid,omitempty"`
}
