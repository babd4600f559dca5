package view

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// maxRefusalAge is longer than the time between the events that the controller emits while its writes are refused.
const maxRefusalAge = time.Minute

// withRefusalEvents covers a cluster that refuses every write to the object, so that only an event tells of it. It
// returns a copy with the annotation that the controller could not write, or o itself if the events cannot be read.
func (r *Reader) withRefusalEvents(ctx context.Context, o *Object) *Object {
	events, err := r.Client.Resource(corev1.SchemeGroupVersion.WithResource("events")).Namespace(o.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: "reason=" + string(contract.ReasonWriteRefused) + ",involvedObject.uid=" + string(o.UID),
	})
	if err != nil {
		return o
	}
	annotated := *o
	annotated.Annotations = maps.Clone(o.Annotations)
	for i := range events.Items {
		event, err := decodePlain[corev1.Event](&events.Items[i])
		if err != nil || r.Now().Sub(event.LastTimestamp.Time) > maxRefusalAge {
			continue
		}
		writtenSince := slices.ContainsFunc(o.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Subresource == "status" && !entry.Time.Before(&event.LastTimestamp)
		})
		if !writtenSince {
			metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, holdfastv1.WriteRefusedAnnotation, event.Message)
		}
	}
	return &annotated
}
