package viewtest

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
)

// Namespace is that of every Stack.
const Namespace = "team"

// Common statuses.
var (
	Ready   = contract.Status{Phase: contract.PhaseReady, Reason: contract.ReasonUpToDate, Message: "Up to date."}
	Running = contract.Status{Phase: contract.PhaseRunning, Reason: contract.ReasonApplying, Message: "Updating."}
	Failing = contract.Status{
		Phase: contract.PhaseStalled, Reason: contract.ReasonRunFailed, Message: "Quota exceeded.", Next: "Tries again soon.",
	}
)

// WaitingFor is the status of a wait for other Stacks.
func WaitingFor(reason contract.Reason, names ...string) contract.Status {
	status := contract.Status{Phase: contract.PhaseWaiting, Reason: reason, Message: "Waiting.", Next: "Goes on later."}
	for _, name := range names {
		status.Blockers = append(status.Blockers, Ref(name))
	}
	return status
}

// Ref names a Stack.
func Ref(name string) contract.ObjectRef {
	return contract.ObjectRef{Kind: kinds.Stack.Name, Namespace: Namespace, Name: name}
}

// Edit changes a Stack or its record, before the record is stored in it.
type Edit func(*pulumiv1.Stack, *contract.Record)

// Stack returns a Stack that has had the status for five minutes, as the controller shows it.
func Stack(name string, status contract.Status, edits ...Edit) *pulumiv1.Stack {
	s := &pulumiv1.Stack{
		TypeMeta:   metav1.TypeMeta{APIVersion: pulumiv1.GroupVersion.String(), Kind: kinds.Stack.Name},
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name, UID: "uid", Generation: 1, Finalizers: []string{kinds.Stack.Finalizer}},
	}
	status.Since = Now.Add(-5 * time.Minute)
	record := contract.Record{Generation: s.Generation, Status: status}
	for _, edit := range append([]Edit{Showing(status)}, edits...) {
		edit(s, &record)
	}
	encoded, _ := json.Marshal(record) // Nothing in a record can fail to encode.
	s.Status.Lifecycle = &apiextensionsv1.JSON{Raw: encoded}
	return s
}

// Showing puts a status in the conditions and not in the record, as the controller does with its own.
func Showing(status contract.Status) Edit {
	return func(s *pulumiv1.Stack, _ *contract.Record) {
		conditions.Set(&s.Status.Conditions, status, s.Generation, kinds.Stack.Reasons(status))
	}
}

// Needs adds prerequisites.
func Needs(names ...string) Edit {
	return func(s *pulumiv1.Stack, _ *contract.Record) {
		for _, name := range names {
			s.Spec.Prerequisites = append(s.Spec.Prerequisites, pulumiv1.PrerequisiteRef{Name: name})
		}
	}
}

// Interrupted adds interrupted creates.
func Interrupted(resources ...string) Edit {
	return func(s *pulumiv1.Stack, _ *contract.Record) {
		for _, resource := range resources {
			s.Status.InterruptedCreates = append(s.Status.InterruptedCreates, holdfastv1.InterruptedCreate{Resource: resource})
		}
	}
}

// InterruptedAtEachStep adds one create that completed, one that began, and two that were only planned.
func InterruptedAtEachStep(s *pulumiv1.Stack, _ *contract.Record) {
	s.Status.InterruptedCreates = []holdfastv1.InterruptedCreate{
		{Resource: "made", Progress: "Completed", ID: "vpc-1"},
		{Resource: "begun", Progress: "Started"},
		{Resource: "later", Progress: "Planned"},
		{Resource: "last", Progress: "Planned"},
	}
}

// Deleting begins the deletion.
func Deleting(s *pulumiv1.Stack, _ *contract.Record) { s.DeletionTimestamp = new(metav1.NewTime(Now)) }

// Suspended sets spec.suspend.
func Suspended(s *pulumiv1.Stack, _ *contract.Record) { s.Spec.Suspend = true }

// Locked makes the last attempt one that the lock "a" blocked.
func Locked(_ *pulumiv1.Stack, r *contract.Record) {
	r.Setback = &contract.Setback{Message: "Locked by ada.", Locks: []string{"a"}}
}

// InFlight adds an attempt in flight.
func InFlight(_ *pulumiv1.Stack, r *contract.Record) { r.Current = &contract.Run{Name: "run"} }

// Planned adds the pending plan "plan-abc".
func Planned(s *pulumiv1.Stack, _ *contract.Record) {
	s.Status.Plan = &holdfastv1.Plan{Pending: "plan-abc", ConfigMap: "app-plan", Summary: &holdfastv1.PlanSummary{Delete: 2}}
}

// PlanConfigMap returns the ConfigMap of the plan that Planned adds.
func PlanConfigMap(text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "app-plan"},
		Data:       map[string]string{holdfastv1.PlanIDKey: "plan-abc", holdfastv1.PlanKey: text},
	}
}

// OrphanRecord returns the orphan record "left", in the namespace "operator", of the Stack "old".
func OrphanRecord(message string) *holdfastv1.OrphanRecord {
	return &holdfastv1.OrphanRecord{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "OrphanRecord"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "operator", Name: "left"},
		Spec: holdfastv1.OrphanRecordSpec{
			Object: holdfastv1.ObjectReference(Ref("old")), Message: message, Deployment: apiextensionsv1.JSON{Raw: []byte("{}")},
		},
	}
}
