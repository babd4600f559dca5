// Package cloudformation translates the CloudFormationStack kind: its spec into the
// controller's terms, and a lifecycle's record into its status.
package cloudformation

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/kinds"
)

// Defaults are the administrator's settings for every CloudFormationStack.
type Defaults struct {
	Region, Bucket string
	Tags           map[string]string
}

// Kind describes CloudFormationStack to the controller.
func Kind(defaults Defaults) kind.Kind {
	k := kind.From(kinds.CloudFormationStack, func(object *cfnv1.CloudFormationStack) kind.Object { return adapter{object, defaults} })
	k.EventSource = "cfn-flux-controller"
	k.EventReasons = eventReasons
	return k
}

// adapter implements kind.Object.
type adapter struct {
	object   *cfnv1.CloudFormationStack
	defaults Defaults
}

func (a adapter) Lifecycle() *holdfastv1.LifecycleStatus { return &a.object.Status.LifecycleStatus }

func (a adapter) Conditions() *[]metav1.Condition { return &a.object.Status.Conditions }
