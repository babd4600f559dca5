package controller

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
)

var errNotOurs = errors.New("it exists, and belongs to something else")

// putOwned creates or updates a Secret or ConfigMap that goes with the object, and
// never one that does not. What the cluster refuses for good, as under a quota, is
// returned as a refusal, since no retry would help.
func (c *controller) putOwned(ctx context.Context, s *subject, object client.Object, fill func()) (refusal, err error) {
	_, err = controllerutil.CreateOrUpdate(ctx, c.cluster, object, func() error {
		if object.GetUID() != "" && !s.mayTake(object) {
			return errNotOurs
		}
		fill()
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{writtenForAnnotation: s.writtenFor()}))
		return controllerutil.SetControllerReference(s.object, object, c.cluster.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
	})
	if errors.Is(err, errNotOurs) || refused(err) {
		return err, nil
	} else if err != nil {
		return nil, fmt.Errorf("writing %s: %w", object.GetName(), err)
	}
	return nil, nil
}

// deleteOwned deletes the named Secret or ConfigMap, if it is the object's. One that
// the operator may no longer touch is left to go with its owner.
func (c *controller) deleteOwned(ctx context.Context, s *subject, coreKind, name string) error {
	object := metadataOf(coreKind)
	err := c.cluster.Get(ctx, client.ObjectKey{Namespace: s.ref.Namespace, Name: name}, object)
	if err == nil && s.owns(object) {
		object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(coreKind))
		err = c.cluster.Delete(ctx, object, client.Preconditions{UID: &object.UID})
	}
	if refused(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// owns accepts any owner reference, as not all that a replaced operator left name a controller.
func (s *subject) owns(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == s.object.GetUID() })
}

// writtenForAnnotation names the object that a Secret or ConfigMap was written for. Unlike an owner reference, it survives a restore.
const writtenForAnnotation = "holdfast.dev/written-for"

func (s *subject) writtenFor() string { return s.ref.Kind + "/" + s.ref.Name }

// mayTake reports whether the object is the subject's, or was that of a namesake and has no other controller.
func (s *subject) mayTake(object metav1.Object) bool {
	controller := metav1.GetControllerOf(object)
	return s.owns(object) || object.GetAnnotations()[writtenForAnnotation] == s.writtenFor() &&
		(controller == nil || controller.Kind+"/"+controller.Name == s.writtenFor())
}

// decorate adds labels and annotations, and leaves those of others.
func decorate(object *metav1.ObjectMeta, labels, annotations map[string]string) {
	for key, value := range labels {
		metav1.SetMetaDataLabel(object, key, value)
	}
	for key, value := range annotations {
		metav1.SetMetaDataAnnotation(object, key, value)
	}
}
