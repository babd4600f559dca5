// Package terraform translates the Terraform kind: its spec into the controller's terms, and
// a lifecycle's record into its status.
package terraform

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/kinds"
)

// Kind describes Terraform to the controller.
func Kind() kind.Kind {
	k := kind.From(kinds.Terraform, func(object *terraformv1.Terraform) kind.Object { return adapter{object} })
	k.EventSource = "tf-controller"
	k.EventReasons = eventReasons
	k.ObsoleteFinalizers = "tf.dependency.of."
	k.OutputNamesOnly = true
	k.IsInput = isInput
	k.StateSecret = stateSecret
	return k
}

// adapter implements kind.Object and kind.Inventoried.
type adapter struct {
	object *terraformv1.Terraform
}

func (a adapter) Lifecycle() *holdfastv1.LifecycleStatus { return &a.object.Status.LifecycleStatus }

func (a adapter) Conditions() *[]metav1.Condition { return &a.object.Status.Conditions }

// stateSecret describes the Secret as the Kubernetes backend itself would make it.
func stateSecret(namespace string, stack contract.Identity) (kind.StateSecret, bool) {
	name := tofuopts.StateSecret(stack.Stack, stack.Project)
	return kind.StateSecret{
		Name: name, Lease: "lock-" + name,
		Labels: tofuopts.StateLabels(stack.Stack, stack.Project),
	}, stack.Backend == tofuopts.InCluster+namespace && len(validation.IsDNS1123Subdomain(name)) == 0
}
