// Package stack translates the Stack kind: its spec into the controller's terms,
// and a lifecycle's record into its status.
package stack

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/kinds"
)

// Kind describes Stack to the controller.
func Kind() kind.Kind {
	k := kind.From(kinds.Stack, func(stack *pulumiv1.Stack) kind.Object { return adapter{stack} })
	k.EventSource = "stack-controller"
	k.EventReasons = eventReasonsOf
	k.InlineSources = []client.Object{&pulumiv1.Program{}}
	k.Setup = setup
	return k
}

// adapter implements kind.Object.
type adapter struct {
	stack *pulumiv1.Stack
}

func (a adapter) Lifecycle() *holdfastv1.LifecycleStatus { return &a.stack.Status.LifecycleStatus }
func (a adapter) Conditions() *[]metav1.Condition        { return &a.stack.Status.Conditions }
