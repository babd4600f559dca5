// Package cloudformation translates the CloudFormationStack kind: its spec into the
// controller's terms, and a lifecycle's record into its status.
package cloudformation

import (
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kind"
)

const kindName = "CloudFormationStack"

// Defaults are the administrator's, for every stack.
type Defaults struct {
	Region, Bucket string
	Tags           map[string]string
}

// Kind describes CloudFormationStack to the controller.
func Kind(defaults Defaults) kind.Kind {
	return kind.Kind{
		Name:              kindName,
		CRD:               "cloudformationstacks." + cfnv1.GroupVersion.Group,
		Finalizer:         cfnv1.Finalizer,
		EventSource:       "cfn-flux-controller",
		RequestAnnotation: fluxmeta.ReconcileRequestAnnotation,
		New:               func() client.Object { return &cfnv1.CloudFormationStack{} },
		NewList:           func() client.ObjectList { return &cfnv1.CloudFormationStackList{} },
		Adapt: func(object client.Object) kind.Object {
			return adapter{object.(*cfnv1.CloudFormationStack), defaults} //nolint:forcetypeassert // It is from New.
		},
		EventReasons: eventReasons,
	}
}

// adapter implements kind.Object.
type adapter struct {
	object   *cfnv1.CloudFormationStack
	defaults Defaults
}

func (a adapter) Lifecycle() *holdfastv1.LifecycleStatus { return &a.object.Status.LifecycleStatus }

func (a adapter) Conditions() *[]metav1.Condition { return &a.object.Status.Conditions }
