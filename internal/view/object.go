package view

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/mask"
)

// Object is an object of any kind, as read at one moment. It has the fields that all kinds share.
type Object struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Suspend bool                     `json:"suspend"`
		Rollout *holdfastv1.RolloutOptIn `json:"rollout"`
	} `json:"spec"`
	Status struct {
		holdfastv1.LifecycleStatus

		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`

	Kind kinds.Kind `json:"-"`
	// Ref has no UID, so that it equals the references by which other objects name this one.
	Ref contract.ObjectRef `json:"-"`
	// Record is zero if the status has none, or one that cannot be decoded.
	Record contract.Record `json:"-"`

	// raw is the object as Kubernetes returned it, control characters included.
	raw *unstructured.Unstructured
}

func newObject(kind kinds.Kind, raw *unstructured.Unstructured) (*Object, error) {
	o, err := decodePlain[Object](raw)
	if err != nil {
		return nil, err
	}
	o.Kind = kind
	o.Ref = contract.ObjectRef{Kind: kind.Name, Namespace: raw.GetNamespace(), Name: raw.GetName()}
	o.raw = raw
	if stored := o.Status.Lifecycle; stored != nil && json.Unmarshal(stored.Raw, &o.Record) != nil {
		o.Record = contract.Record{} // State falls back on the conditions.
	}
	return o, nil
}

// ShortName names an object within its namespace, as kind/name, or by its name alone if its kind is not known.
func ShortName(ref contract.ObjectRef) string {
	if ref.Kind == "" {
		return ref.Name
	}
	return strings.ToLower(ref.Kind) + "/" + ref.Name
}

// Summary is what every view shows of an object. Scripts read its JSON.
type Summary struct {
	contract.ObjectRef
	contract.Status

	Deleting    bool   `json:"deleting,omitempty"`
	Suspended   bool   `json:"suspended,omitempty"`
	Revision    string `json:"revision,omitempty"`
	PendingPlan string `json:"pendingPlan,omitempty"`
}

// Summary summarises the object.
func (o *Object) Summary() Summary {
	return Summary{
		ObjectRef:   o.Ref,
		Status:      o.State(),
		Deleting:    o.Deleting(),
		Suspended:   o.Spec.Suspend,
		Revision:    o.Record.SucceededRevision,
		PendingPlan: o.PendingPlan(),
	}
}

// Deleting reports whether the object's deletion has begun.
func (o *Object) Deleting() bool { return o.DeletionTimestamp != nil }

// Condition returns the condition of that type, or nil.
func (o *Object) Condition(conditionType string) *metav1.Condition {
	return meta.FindStatusCondition(o.Status.Conditions, conditionType)
}

// PendingPlan is the id of the plan that waits for approval, or "".
func (o *Object) PendingPlan() string {
	// Under planOnly, a Terraform's status.plan has the id of a plan that nothing would apply.
	planOnly := o.Record.Plan == nil && o.Record.OperationPlan() == nil && o.Record.LastPlan != nil
	if o.Status.Plan == nil || planOnly {
		return ""
	}
	return o.Status.Plan.Pending
}

// Locks identifies the locks, or the earlier attempt, that blocked the object's last attempt.
func (o *Object) Locks() []string {
	if s := o.Record.Hindrance(); s != nil {
		return s.Locks
	}
	return nil
}

// InterruptedResources lists the resources of Status.InterruptedCreates, in the same order. The names are exactly the
// engine's, control characters included, so they are for requests and not for display.
func (o *Object) InterruptedResources() []string {
	creates, _, _ := unstructured.NestedSlice(o.raw.Object, "status", "interruptedCreates")
	var resources []string
	for _, create := range creates {
		fields, _ := create.(map[string]any)
		if resource, ok := fields["resource"].(string); ok {
			resources = append(resources, resource)
		}
	}
	return resources
}

// Prerequisites lists the objects that the spec says must succeed first.
func (o *Object) Prerequisites() []contract.ObjectRef {
	items, _, _ := unstructured.NestedSlice(o.raw.Object, "spec", o.Kind.PrerequisitesField)
	var refs []contract.ObjectRef
	for _, item := range items {
		fields, _ := plain(item).(map[string]any)
		name, _ := fields["name"].(string)
		namespace, _ := fields["namespace"].(string)
		kind, _ := fields["kind"].(string)
		refs = append(refs, contract.ObjectRef{Kind: cmp.Or(kind, o.Kind.Name), Namespace: cmp.Or(namespace, o.Namespace), Name: name})
	}
	return refs
}

// StackRef names this very object, and no later one of its name.
func (o *Object) StackRef() holdfastv1.StackRef {
	return holdfastv1.StackRef{Kind: holdfastv1.KindName(o.Kind.Name), Name: o.Name, UID: o.UID}
}

// RefWithUID is Ref for this very object.
func (o *Object) RefWithUID() contract.ObjectRef {
	ref := o.Ref
	ref.UID = string(o.UID)
	return ref
}

// Source names where the spec takes its program from. A URL loses its scheme, credentials and query.
func (o *Object) Source() string {
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(o.raw.Object, append([]string{"spec"}, path...)...)
		return mask.Plain(value)
	}
	if address := cmp.Or(text("projectRepo"), text("git", "url")); address != "" {
		address, _, _ = strings.Cut(address[strings.LastIndex(address, "@")+1:], "?")
		if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
			address = rest
		}
		return strings.TrimSuffix(address, ".git")
	}
	for _, path := range [][]string{{"sourceRef"}, {"fluxSource", "sourceRef"}, {"programRef"}} {
		field := func(name string) string { return text(append(slices.Clone(path), name)...) }
		if name := field("name"); name != "" {
			kind, namespace := cmp.Or(field("kind"), "Program"), cmp.Or(field("namespace"), o.Namespace)
			return contract.ObjectRef{Kind: kind, Namespace: namespace, Name: name}.String()
		}
	}
	return ""
}
