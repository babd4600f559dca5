// Package v1alpha1 contains the CloudFormationStack kind. It accepts the manifests of the
// CloudFormation controller for Flux unchanged.
//
// +kubebuilder:object:generate=true
// +groupName=cloudformation.contrib.fluxcd.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "cloudformation.contrib.fluxcd.io", Version: "v1alpha1"}

// Finalizer is on every CloudFormationStack.
const Finalizer = "finalizers.cloudformation.contrib.fluxcd.io"

// AddToScheme registers this API's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &CloudFormationStack{}, &CloudFormationStackList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
