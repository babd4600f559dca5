package audit

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// operations holds the last version of each StackOperation that there has been, in the order in which they were first seen.
type operations []holdfastv1.StackOperation

func (all *operations) note(object *unstructured.Unstructured) {
	var seen holdfastv1.StackOperation
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &seen) // What cannot be read asks for nothing.
	for i, earlier := range *all {
		if earlier.UID == seen.UID {
			(*all)[i] = seen
			return
		}
	}
	*all = append(*all, seen)
}

// forgotten names the things that people in a namespace have asked to have forgotten, and have not imported since.
func (all operations) forgotten(namespace string) map[string]bool {
	names := map[string]bool{}
	for _, o := range all {
		if o.Namespace != namespace || meta.IsStatusConditionFalse(o.Status.Conditions, holdfastv1.SucceededCondition) {
			continue
		}
		for _, address := range o.Spec.Forget {
			names[thingName(address)] = true
		}
		if o.Spec.Import != nil && meta.IsStatusConditionTrue(o.Status.Conditions, holdfastv1.SucceededCondition) {
			delete(names, thingName(o.Spec.Import.Resource))
		}
	}
	return names
}

// thingName is the last part of an address or a URN, as the tests' programs name a resource after its thing.
func thingName(address string) string { return address[strings.LastIndexAny(address, ":.")+1:] }
