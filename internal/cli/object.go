package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/lenient"
	"holdfast.dev/holdfast/internal/mask"
)

// The phases that only this tool gives.
const (
	// phasePending is that of an object whose status is older than its spec.
	phasePending contract.Phase = "Pending"
	// phaseMissing is that of an object that does not exist.
	phaseMissing contract.Phase = "Missing"
	// phaseUnknown is that of an object that could not be read.
	phaseUnknown contract.Phase = "Unknown"

	reasonNotObserved contract.Reason = "NotObserved"
)

// object is an object of any kind. All its text is safe to print, except in raw.
type object struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Suspend bool `json:"suspend"`
	} `json:"spec"`
	Status struct {
		holdfastv1.LifecycleStatus

		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`

	kind   kind
	ref    contract.ObjectRef
	record contract.Record
	raw    *unstructured.Unstructured
}

func newObject(k kind, raw *unstructured.Unstructured) (*object, error) {
	o := &object{kind: k, raw: raw, ref: contract.ObjectRef{Kind: k.name, Namespace: raw.GetNamespace(), Name: raw.GetName()}}
	if err := decodePlain(raw, o); err != nil {
		return nil, err
	}
	if stored := o.Status.Lifecycle; stored != nil && json.Unmarshal(stored.Raw, &o.record) != nil {
		o.record = contract.Record{} // The conditions still tell the most of it.
	}
	return o, nil
}

// decodePlain is the one way in for text from the cluster, so that no command can
// forget to take terminal escapes out of it. It passes over a value that does not
// fit, which the controller reports where it matters.
func decodePlain[T any](raw *unstructured.Unstructured, into *T) error {
	encoded, err := json.Marshal(plain(raw.Object))
	if err == nil {
		_, err = lenient.Object(encoded, into)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s %s: %w", raw.GetKind(), raw.GetName(), err)
	}
	return nil
}

func plain(value any) any {
	switch value := value.(type) {
	case string:
		return mask.Plain(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = plain(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, field := range value {
			fields[name] = plain(field)
		}
		return fields
	}
	return value
}

// state says what the object is doing. The record has the detail, but the
// controller writes to the conditions alone what no workflow can report.
func (o *object) state() contract.Status {
	if refusal := o.Annotations[holdfastv1.WriteRefusedAnnotation]; refusal != "" {
		return contract.Status{Phase: contract.PhaseStalled, Reason: contract.ReasonWriteRefused, Since: o.changedAt(), Message: refusal, Next: "Goes on by itself once that is fixed."}
	}
	ready := meta.FindStatusCondition(o.Status.Conditions, "Ready")
	if ready == nil || ready.ObservedGeneration < o.Generation {
		return contract.Status{
			Phase: phasePending, Reason: reasonNotObserved, Since: o.changedAt(),
			Message: "The controller has not reported on its latest change.", Next: "That takes seconds if the controller is running.",
		}
	}
	if s := o.record.Status; s.Phase != "" && (s.Phase == contract.PhaseReady) == (ready.Status == metav1.ConditionTrue) &&
		strings.Contains(ready.Message, strings.TrimSpace(s.Message)) && strings.HasSuffix(ready.Message, s.Next) {
		return s
	}

	phase, detail := contract.PhaseWaiting, cmp.Or(meta.FindStatusCondition(o.Status.Conditions, "Reconciling"), ready)
	switch {
	case ready.Status == metav1.ConditionTrue:
		phase, detail = contract.PhaseReady, ready
	case meta.IsStatusConditionTrue(o.Status.Conditions, "Stalled"):
		phase, detail = contract.PhaseStalled, meta.FindStatusCondition(o.Status.Conditions, "Stalled")
	case detail.Reason == o.kind.working:
		phase = contract.PhaseRunning
	}
	return contract.Status{Phase: phase, Reason: contract.Reason(detail.Reason), Message: ready.Message, Since: detail.LastTransitionTime.UTC()}
}

// changedAt is when anything but the status last changed.
func (o *object) changedAt() time.Time {
	last := cmp.Or(o.DeletionTimestamp, &o.CreationTimestamp)
	for _, entry := range o.ManagedFields {
		if entry.Subresource == "" && last.Before(entry.Time) {
			last = entry.Time
		}
	}
	return last.UTC()
}

// prerequisites lists what the spec says must succeed first.
func (o *object) prerequisites() []contract.ObjectRef {
	items, _, _ := unstructured.NestedSlice(o.raw.Object, "spec", o.kind.prerequisites)
	var refs []contract.ObjectRef
	for _, item := range items {
		fields, _ := plain(item).(map[string]any)
		name, _ := fields["name"].(string)
		namespace, _ := fields["namespace"].(string)
		kind, _ := fields["kind"].(string)
		refs = append(refs, contract.ObjectRef{Kind: cmp.Or(kind, o.kind.name), Namespace: cmp.Or(namespace, o.Namespace), Name: name})
	}
	return refs
}

// pendingPlan is the id that waits for approval, if there is one.
func (o *object) pendingPlan() string {
	// A kind may also show the id of a plan that nothing would apply.
	if o.Status.Plan == nil || o.record.Plan == nil && o.record.LastPlan != nil {
		return ""
	}
	return o.Status.Plan.Pending
}

// running reports whether an attempt is in flight, as it can be while Stalled.
func (o *object) running() bool { return o.record.Current != nil && o.record.Current.Outcome == "" }

// locks identifies what the object's last attempt found in its way.
func (o *object) locks() []string {
	if o.record.Setback == nil {
		return nil
	}
	return o.record.Setback.Locks
}
