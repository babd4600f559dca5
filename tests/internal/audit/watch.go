package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
)

var (
	recordKind    = holdfastv1.GroupVersion.WithKind("OrphanRecord")
	operationKind = holdfastv1.GroupVersion.WithKind("StackOperation")
	programKind   = pulumiv1.GroupVersion.WithKind("Program")
	stackKinds    = []schema.GroupVersionKind{
		pulumiv1.GroupVersion.WithKind("Stack"), terraformv1.GroupVersion.WithKind("Terraform"),
		cfnv1.GroupVersion.WithKind("CloudFormationStack"),
	}
	otherKinds = []schema.GroupVersionKind{
		programKind, holdfastv1.GroupVersion.WithKind("StackRollout"), operationKind,
		holdfastv1.GroupVersion.WithKind("RunLog"), holdfastv1.GroupVersion.WithKind("StackQuery"),
		corev1.SchemeGroupVersion.WithKind("ConfigMap"), corev1.SchemeGroupVersion.WithKind("Event"),
	}
)

// source is the objects of one kind in one namespace.
type source struct {
	kind      schema.GroupVersionKind
	namespace string
}

func (s source) blankList() *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(s.kind.GroupVersion().WithKind(s.kind.Kind + "List"))
	return list
}

// watch notes every version of the source's objects. Tests restart and restore the API server, so each watch starts afresh.
func (a *Auditor) watch(ctx context.Context, s source) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		watcher, err := a.cluster.Watch(ctx, s.blankList(), client.InNamespace(s.namespace))
		if err != nil {
			return
		}
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			if object, is := event.Object.(*unstructured.Unstructured); is && event.Type != watch.Error {
				a.note(ctx, object)
			}
		}
	}, time.Second)
}

// note takes in one version of an object. It returns the party as that version has it, if the object is one of the tenants'.
func (a *Auditor) note(ctx context.Context, object *unstructured.Unstructured) *party {
	kind := object.GroupVersionKind()
	var seen *party
	if kind == recordKind || slices.Contains(stackKinds, kind) {
		if seen = partyOf(object); !a.covers(seen.namespace) {
			return nil
		}
	}
	if kind == recordKind {
		// Forgetting a record may take its state along, so it is read while there is one.
		seen.lastState, _ = a.stateOf(ctx, *seen)
	}
	text, _ := object.MarshalJSON() // It was decoded from JSON.

	a.mu.Lock()
	defer a.mu.Unlock()
	a.secrets.places = append(a.secrets.places, place{fmt.Sprintf("the %s %s", kind.Kind, object.GetName()), string(text)})
	if kind == programKind {
		a.programs.note(programName{programKind.Kind, object.GetNamespace(), object.GetName()}, inlineProgram(object))
	}
	if kind == operationKind {
		a.operations.note(object)
	}
	if seen != nil {
		seen.inherit(a.parties[seen.uid])
		a.parties[seen.uid] = seen
	}
	return seen
}

func (a *Auditor) covers(namespace string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.tenants, func(t Tenant) bool { return t.Namespace == namespace })
}

// claim is a party, with what is in the state that it names.
type claim struct {
	party
	state state
}

// claims reads every party and its state as they are now. Those that have gone are as they were last seen.
func (a *Auditor) claims(ctx context.Context) ([]claim, error) {
	live := map[string]party{}
	for _, s := range a.partySources() {
		list := s.blankList()
		if err := a.cluster.List(ctx, list, client.InNamespace(s.namespace)); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		for i := range list.Items {
			if p := a.note(ctx, &list.Items[i]); p != nil {
				live[p.uid] = *p
			}
		}
	}

	var claims []claim
	a.mu.Lock()
	for uid, last := range a.parties {
		p, isLive := live[uid]
		if !isLive {
			p = *last
		}
		p.gone = !isLive
		claims = append(claims, claim{party: p})
	}
	a.mu.Unlock()
	for i, c := range claims {
		var err error
		if claims[i].state, err = a.stateOf(ctx, c.party); err != nil {
			return nil, fmt.Errorf("reading the state of %s: %w", c.label, err)
		}
	}
	return claims, nil
}

// partySources has the records last, since an object's record is written before it goes.
func (a *Auditor) partySources() (sources []source) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, tenant := range a.tenants {
		for _, kind := range stackKinds {
			sources = append(sources, source{kind, tenant.Namespace})
		}
	}
	return append(sources, source{recordKind, a.operator})
}
