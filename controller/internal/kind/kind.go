// Package kind is the interface between the controller and the translator of each kind of object, with the helpers
// that translators share. A translator turns a spec into a Spec and a record into a status, and does no I/O.
package kind

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Kind is a kind of object that has a lifecycle, with its translator. From starts one.
type Kind struct {
	// These fields come from the kind's row in package kinds, which describes them.
	Name, CRD                    string
	Finalizer, RequestAnnotation string
	New                          func() client.Object
	NewList                      func() client.ObjectList

	// EventSource is the component that the kind's events name, which is that of the replaced operator.
	EventSource string
	// InlineSources has one object of each type that a source.Inline may name, for the controller to watch.
	InlineSources []client.Object
	// Adapt wraps an object of the kind. The wrapper reads and changes that very object, not a copy.
	Adapt func(client.Object) Object
	// Setup, if set, adds whatever else the kind needs to the manager.
	Setup func(manager.Manager) error
	// EventReasons gives the reasons that the kind's users expect for an event. The event is emitted once for each.
	EventReasons func(contract.Event) []string
	// ObsoleteFinalizers, if set, is the prefix of the finalizers that only the replaced operator needed.
	ObsoleteFinalizers string
	// OutputNamesOnly says that the status shows only the outputs' names, so no value is too large for it.
	OutputNamesOnly bool
	// IsInput, if set, reports whether a setting of the environment decides what is deployed, and so is no credential.
	IsInput func(scope, name string) bool
	// StateSecret, if set, returns the Secret that contains a stack's state, or false if the state is elsewhere.
	StateSecret func(namespace string, stack contract.Identity) (StateSecret, bool)
}

// From starts a Kind from its row in the table of kinds. The adapt function wraps an object of the row's type.
func From[T client.Object](row kinds.Kind, adapt func(T) Object) Kind {
	return Kind{
		Name:              row.Name,
		CRD:               row.CRD(),
		Finalizer:         row.Finalizer,
		RequestAnnotation: row.RequestAnnotation,
		New:               row.New,
		NewList:           row.NewList,
		Adapt: func(object client.Object) Object {
			return adapt(object.(T)) //nolint:forcetypeassert // Every object comes from New or NewList.
		},
	}
}

// Group is the kind's API group.
func (k Kind) Group() string {
	_, group, _ := strings.Cut(k.CRD, ".")
	return group
}

// Object translates one object.
type Object interface {
	// Spec translates the spec. It must translate as much as it can of a broken one, since a deletion needs the result.
	Spec() Spec
	// Inherit reads the status that the replaced operator left. It is called only for
	// an object with no record, and returns the zero record for a new object.
	Inherit() contract.Record

	// Lifecycle and Conditions point into the object's status.
	Lifecycle() *holdfastv1.LifecycleStatus
	Conditions() *[]metav1.Condition
	// ShowStatus sets the conditions that say how the generation is doing. Call it after ShowRecord.
	ShowStatus(status contract.Status, generation int64)
	// ShowRecord sets the kind's own status fields. Set the fields that all kinds share first.
	ShowRecord(record contract.Record)
	// ShowOutputs replaces the outputs in the status.
	ShowOutputs(outputs snapshot.Outputs)
}

// Inventoried is an Object whose status can list resources.
type Inventoried interface {
	ShowInventory(inventory snapshot.Inventory)
}

// StateSecret is a Secret in which an engine keeps a stack's state, gzipped.
type StateSecret struct {
	Name string
	// Lease names the Lease that is the state's lock.
	Lease string
	// Labels are those by which the engine finds the Secret.
	Labels map[string]string
}

// StoredPlan is where a kind's users read plans: a ConfigMap of the text, or a Secret of the gzipped JSON.
type StoredPlan struct {
	Name, Key string
	JSON      bool
	Labels    map[string]string
	// Annotations returns the annotations for a plan, given its id and its content before any compression.
	Annotations func(id string, content []byte) map[string]string
}
