package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// StageApproval is a StackRollout's request to pass one gate. The rollout creates it, and ignores
// one of the same name that anyone else has created. It is deleted with the rollout.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=holdfast
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.spec.rollout`
// +kubebuilder:printcolumn:name="When",type=string,JSONPath=`.spec.when`
// +kubebuilder:printcolumn:name="Stage",type=string,JSONPath=`.spec.stage`
// +kubebuilder:printcolumn:name="Decision",type=string,JSONPath=`.spec.decision`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type StageApproval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec StageApprovalSpec `json:"spec"`

	Undecoded Undecoded `json:"-"`
}

// StageApprovalList is a list of StageApproval objects.
//
// +kubebuilder:object:root=true
type StageApprovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []StageApproval `json:"items"`
}

// Decision is the answer to a StageApproval.
//
// +kubebuilder:validation:Enum=Approved;Rejected
type Decision string

// The decisions.
const (
	Approved Decision = "Approved"
	Rejected Decision = "Rejected"
)

// GateSide says on which side of its stage a gate is.
//
// +kubebuilder:validation:Enum=Before;After
type GateSide string

// The sides of a stage.
const (
	BeforeStage GateSide = "Before"
	AfterStage  GateSide = "After"
)

// StageApprovalSpec names the gate, and has the decision.
//
// +kubebuilder:validation:XValidation:rule="self.rollout == oldSelf.rollout && self.rolloutUID == oldSelf.rolloutUID && self.stage == oldSelf.stage && self.when == oldSelf.when",message="only decision and comment can be set"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.decision) || has(self.decision) && self.decision == oldSelf.decision",message="a decision is final"
type StageApprovalSpec struct {
	Rollout    string    `json:"rollout"`
	RolloutUID types.UID `json:"rolloutUID"`
	Stage      string    `json:"stage"`
	When       GateSide  `json:"when"`

	// Decision, once given, is final. Rejected fails the rollout.
	Decision Decision `json:"decision,omitempty"`
	// Comment gives the reason for the decision.
	// +kubebuilder:validation:MaxLength=512
	Comment string `json:"comment,omitempty"`
}
