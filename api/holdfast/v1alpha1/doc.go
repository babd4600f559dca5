// Package v1alpha1 contains Holdfast's own kinds, and the spec and status fields
// that it adds to every kind it serves.
//
// +kubebuilder:object:generate=true
// +groupName=holdfast.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "holdfast.dev", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &OrphanRecord{}, &OrphanRecordList{},
		&RolloutStrategy{}, &RolloutStrategyList{}, &StackRollout{}, &StackRolloutList{}, &StageApproval{}, &StageApprovalList{},
		&StackOperation{}, &StackOperationList{}, &RunLog{}, &RunLogList{}, &StackQuery{}, &StackQueryList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
