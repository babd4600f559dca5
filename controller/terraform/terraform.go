// Package terraform translates the Terraform kind: its spec into the controller's terms, and
// a lifecycle's record into its status.
package terraform

import (
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

const kindName = "Terraform"

// Kind describes Terraform to the controller.
func Kind() kind.Kind {
	return kind.Kind{
		Name:               kindName,
		CRD:                "terraforms." + terraformv1.GroupVersion.Group,
		Finalizer:          terraformv1.Finalizer,
		ObsoleteFinalizers: "tf.dependency.of.",
		EventSource:        "tf-controller",
		RequestAnnotation:  fluxmeta.ReconcileRequestAnnotation,
		New:                func() client.Object { return &terraformv1.Terraform{} },
		NewList:            func() client.ObjectList { return &terraformv1.TerraformList{} },
		Adapt:              func(object client.Object) kind.Object { return adapter{object.(*terraformv1.Terraform)} }, //nolint:forcetypeassert // It is from New.
		EventReasons:       eventReasons,
		OutputNamesOnly:    true,
		IsInput:            isInput,
		StateSecret:        stateSecret,
	}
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
