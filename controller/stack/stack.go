// Package stack translates the Stack kind: its spec into the controller's terms,
// and a lifecycle's record into its status.
package stack

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/controller/internal/kind"
)

const kindName = "Stack"

// Kind describes Stack to the controller.
func Kind() kind.Kind {
	return kind.Kind{
		Name: kindName, CRD: "stacks.pulumi.com",
		Finalizer: pulumiv1.StackFinalizer, EventSource: "stack-controller", RequestAnnotation: pulumiv1.ReconcileRequestAnnotation,

		New:           func() client.Object { return &pulumiv1.Stack{} },
		NewList:       func() client.ObjectList { return &pulumiv1.StackList{} },
		InlineSources: []client.Object{&pulumiv1.Program{}},
		Adapt:         func(object client.Object) kind.Object { return adapter{object.(*pulumiv1.Stack)} }, //nolint:forcetypeassert // It is from New.
		Setup:         setup,
		EventReasons:  eventReasonsOf,
	}
}

// adapter implements kind.Object.
type adapter struct {
	stack *pulumiv1.Stack
}

func (a adapter) Lifecycle() *holdfastv1.LifecycleStatus { return &a.stack.Status.LifecycleStatus }
func (a adapter) Conditions() *[]metav1.Condition        { return &a.stack.Status.Conditions }
