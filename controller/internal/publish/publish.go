// Package publish writes the Secrets and ConfigMaps that users read beside an object: its outputs, and its plans.
package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/controller/internal/status"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// writtenForAnnotation names the object that a Secret or ConfigMap was written for. Unlike an owner reference, it
// survives a restore.
const writtenForAnnotation = "holdfast.dev/written-for"

var errNotOurs = errors.New("it exists, and belongs to something else")

// Publisher never changes a Secret or ConfigMap that belongs to something else.
type Publisher struct {
	kube.Clients
	Objects   *object.Store
	Snapshots *snapshot.Store
	Status    *status.Writer
	Events    events.Emitter
}

// Publish writes what a new record calls for, and returns what the status must then name.
// It comes before the write of the status, so that whoever sees Ready finds the outputs' Secret current.
func (p *Publisher) Publish(ctx context.Context, o *object.Object, record contract.Record) (status.Published, error) {
	published := status.Published{OutputsSecret: o.Status().OutputsSecret}
	var err error
	if status.OutputsOutdated(o, record) {
		// The reconcile that follows finds any problem again, and tells the workflow.
		if published.OutputsSecret, _, err = p.outputs(ctx, o, record); err != nil {
			return published, err
		}
	}
	published.Plan, err = p.plan(ctx, o, record, published.OutputsSecret)
	return published, errors.Join(err, p.storedPlan(ctx, o, record.LastPlan))
}

// put creates or updates a Secret or ConfigMap that the object owns, after fill has set its content.
// What no retry would change, such as a quota or a name that is taken, is returned as refused and not as err.
func (p *Publisher) put(ctx context.Context, o *object.Object, owned client.Object, fill func()) (refused, err error) {
	_, err = controllerutil.CreateOrUpdate(ctx, p.Cluster, owned, func() error {
		if owned.GetUID() != "" && !mayTake(o, owned) {
			return errNotOurs
		}
		fill()
		owned.SetAnnotations(labels.Merge(owned.GetAnnotations(), labels.Set{writtenForAnnotation: writtenFor(o)}))
		return controllerutil.SetControllerReference(o.Resource, owned, p.Cluster.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
	})
	if errors.Is(err, errNotOurs) || refusal.Is(err) {
		return err, nil
	} else if err != nil {
		return nil, fmt.Errorf("writing %s: %w", owned.GetName(), err)
	}
	return nil, nil
}

// remove deletes the named Secret or ConfigMap, if the object owns it. One that
// the operator may no longer touch is left to go with its owner.
func (p *Publisher) remove(ctx context.Context, o *object.Object, coreKind, name string) error {
	found := kube.Metadata(coreKind)
	err := p.Cluster.Get(ctx, client.ObjectKey{Namespace: o.Ref.Namespace, Name: name}, found)
	if err == nil && owns(o, found) {
		found.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(coreKind))
		err = p.Cluster.Delete(ctx, found, client.Preconditions{UID: &found.UID})
	}
	if refusal.Is(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// owns accepts any owner reference, as not all that a replaced operator left name a controller.
func owns(o *object.Object, other metav1.Object) bool {
	return slices.ContainsFunc(other.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == o.Resource.GetUID() })
}

func writtenFor(o *object.Object) string { return o.Ref.Kind + "/" + o.Ref.Name }

// mayTake reports whether o owns the other object, or that was written for an earlier object of o's name and has no
// other controller.
func mayTake(o *object.Object, other metav1.Object) bool {
	owner := metav1.GetControllerOf(other)
	noOtherController := owner == nil || owner.Kind+"/"+owner.Name == writtenFor(o)
	return owns(o, other) || other.GetAnnotations()[writtenForAnnotation] == writtenFor(o) && noOtherController
}

// addMetadata adds labels and annotations, and leaves those that others have set.
func addMetadata(to *metav1.ObjectMeta, newLabels, newAnnotations map[string]string) {
	for key, value := range newLabels {
		metav1.SetMetaDataLabel(to, key, value)
	}
	for key, value := range newAnnotations {
		metav1.SetMetaDataAnnotation(to, key, value)
	}
}
