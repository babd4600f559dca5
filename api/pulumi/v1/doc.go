// Package v1 contains the Stack and Program kinds. It accepts the manifests of the
// Pulumi Kubernetes Operator unchanged.
//
// +kubebuilder:object:generate=true
// +groupName=pulumi.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "pulumi.com", Version: "v1"}

const (
	// StackFinalizer is on every Stack.
	StackFinalizer = "finalizer.stack.pulumi.com"
	// ReconcileRequestAnnotation forces a run whenever it changes or is removed.
	ReconcileRequestAnnotation = "pulumi.com/reconciliation-request"
)

// AddToScheme registers this API's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &Stack{}, &StackList{}, &Program{}, &ProgramList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
