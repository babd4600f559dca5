// Package kind is what the controller needs to know of a kind of object. A kind
// only translates, spec to Spec and record to status. It does no I/O.
package kind

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/source"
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
	// InlineSources has one object of each type that source.Inline may name.
	InlineSources []client.Object
	// Adapt takes an object of the kind, and shares its memory.
	Adapt func(client.Object) Object
	// Setup, if set, adds whatever else the kind needs to the manager.
	Setup func(manager.Manager) error
	// EventReasons gives an event the words that the kind's users expect. It is emitted under each.
	EventReasons func(contract.Event) []string
	// ObsoleteFinalizers, if set, begins the names of finalizers that only the replaced operator needed.
	ObsoleteFinalizers string
	// OutputNamesOnly says that the status holds no output's value, and so has room for any.
	OutputNamesOnly bool
	// IsInput, if set, tells the settings of the environment that decide what is deployed from credentials.
	IsInput func(scope, name string) bool
	// StateSecret, if set, says which Secret holds a stack's state, where one in the namespace does.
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
	// Spec must make what it can of a broken spec, since a deletion depends on it.
	Spec() Spec
	// Inherit reads the status that the replaced operator left. It is asked only of
	// an object with no record, and returns the zero record for a new one.
	Inherit() contract.Record

	// Lifecycle and Conditions point into the object's status.
	Lifecycle() *holdfastv1.LifecycleStatus
	Conditions() *[]metav1.Condition
	// ShowStatus sets the conditions that say how the generation is doing. It comes after ShowRecord.
	ShowStatus(status contract.Status, generation int64)
	// ShowRecord sets the kind's own status fields. The shared ones are set by then.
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
	// Lease is its lock.
	Lease string
	// Labels are those by which the engine finds it.
	Labels map[string]string
}

// StoredPlan is where a kind's users read plans: a ConfigMap of the text, or a Secret of the gzipped JSON.
type StoredPlan struct {
	Name, Key string
	JSON      bool
	Labels    map[string]string
	// Annotations returns those of a plan, given what is stored before any compression.
	Annotations func(id string, content []byte) map[string]string
}

// Spec is a spec in the controller's terms, with its references not yet read.
type Spec struct {
	Inputs snapshot.Inputs
	Source source.Spec
	Policy contract.Policy
	// FinalizeTimeout is nil for never.
	FinalizeTimeout *time.Duration
	TriggerPaths    []string
	Prerequisites   []Prerequisite
	HealthChecks    snapshot.HealthChecks
	Outputs         *OutputsSecret
	// Approval is the plan id that the spec itself approves.
	Approval string
	// StoredPlan, if set, asks for a copy of every plan that changes something.
	StoredPlan *StoredPlan
	// StateLabels are given to a StateSecret that does not exist yet.
	StateLabels map[string]string
	// Foreign describes the first reference to another namespace.
	Foreign string
	// Rollout is set if the stack's changes wait for a rollout.
	Rollout *holdfastv1.RolloutOptIn
	// StackName is equal for any two objects that may have one identity.
	StackName string
	// Likeness is equal for two that probably do: it covers what a rename leaves alone.
	Likeness string

	// CheckEnv, if set, vets the name of each variable once references are read.
	CheckEnv func(name string) error
	// Problem is the first thing found wrong with the spec.
	Problem *contract.Problem
	// Partial says that some of the spec could not be decoded, as Problem tells. Nothing may run, not even a destroy.
	Partial bool
	// Ignored explains each field that is set and has no effect.
	Ignored []string
}

// Prerequisite names an object that must succeed first.
type Prerequisite struct {
	Object contract.ObjectRef
	Within time.Duration
}
