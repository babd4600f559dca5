// Package kinds is the one table of the Kubernetes kinds whose objects have a lifecycle. The controller and the
// read model both take what they know of a kind from here.
//
// A new engine adds its types under api/, a row to this table, a translator under controller/ and an engine under
// activities/engine/, and wires the last two in cmd/. docs/architecture.md has the steps.
package kinds

import (
	"slices"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
)

// Kind is one row of the table.
type Kind struct {
	Name string
	// ShortName is the abbreviation that kubectl accepts for the kind, if there is one.
	ShortName string
	// Resource names the version that Holdfast reads and writes.
	Resource schema.GroupVersionResource

	// Finalizer is that of the replaced operator, so that an object which is taken over needs no new one.
	Finalizer string
	// RequestAnnotation is the annotation by which the replaced operator's users ask for a run.
	RequestAnnotation string
	// PrerequisitesField is the spec field that lists prerequisites, each by name and perhaps by kind and namespace.
	PrerequisitesField string
	// Reasons gives the reasons with which the kind's conditions show a status.
	Reasons func(contract.Status) conditions.Reasons
	// Unsupported has the actions of a StackOperation that the kind's engine cannot do, each with what to do instead.
	Unsupported map[contract.Action]string

	New         func() client.Object
	NewList     func() client.ObjectList
	AddToScheme func(*runtime.Scheme) error
}

// The rows.
var (
	Stack = Kind{
		Name:               "Stack",
		Resource:           pulumiv1.GroupVersion.WithResource("stacks"),
		Finalizer:          pulumiv1.StackFinalizer,
		RequestAnnotation:  pulumiv1.ReconcileRequestAnnotation,
		PrerequisitesField: "prerequisites",
		Reasons:            conditions.ForStack,
		Unsupported:        lacksNothing,
		New:                func() client.Object { return &pulumiv1.Stack{} },
		NewList:            func() client.ObjectList { return &pulumiv1.StackList{} },
		AddToScheme:        pulumiv1.AddToScheme,
	}
	Terraform = Kind{
		Name:               "Terraform",
		ShortName:          "tf",
		Resource:           terraformv1.GroupVersion.WithResource("terraforms"),
		Finalizer:          terraformv1.Finalizer,
		RequestAnnotation:  fluxmeta.ReconcileRequestAnnotation,
		PrerequisitesField: "dependsOn",
		Reasons:            conditions.ForTerraform,
		Unsupported:        lacksNothing,
		New:                func() client.Object { return &terraformv1.Terraform{} },
		NewList:            func() client.ObjectList { return &terraformv1.TerraformList{} },
		AddToScheme:        terraformv1.AddToScheme,
	}
	CloudFormationStack = Kind{
		Name:               "CloudFormationStack",
		ShortName:          "cfnstack",
		Resource:           cfnv1.GroupVersion.WithResource("cloudformationstacks"),
		Finalizer:          cfnv1.Finalizer,
		RequestAnnotation:  fluxmeta.ReconcileRequestAnnotation,
		PrerequisitesField: "dependsOn",
		Reasons:            conditions.ForCloudFormation,
		Unsupported:        cloudFormationLacks,
		New:                func() client.Object { return &cfnv1.CloudFormationStack{} },
		NewList:            func() client.ObjectList { return &cfnv1.CloudFormationStackList{} },
		AddToScheme:        cfnv1.AddToScheme,
	}
)

// All returns every row.
func All() []Kind { return []Kind{Stack, Terraform, CloudFormationStack} }

// Named returns the row with exactly this name.
func Named(name string) (Kind, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(k Kind) bool { return k.Name == name }); i >= 0 {
		return all[i], true
	}
	return Kind{}, false
}

// AddToScheme registers the types of every kind.
func AddToScheme(scheme *runtime.Scheme) error {
	for _, k := range All() {
		if err := k.AddToScheme(scheme); err != nil {
			return err
		}
	}
	return nil
}

// CRD is the name of the kind's CustomResourceDefinition, which is also the kind's full name for kubectl.
func (k Kind) CRD() string { return k.Resource.GroupResource().String() }

// GroupVersionKind identifies the type that New returns.
func (k Kind) GroupVersionKind() schema.GroupVersionKind {
	return k.Resource.GroupVersion().WithKind(k.Name)
}
