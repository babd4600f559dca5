package waitview

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// maxRefusalAge is longer than the time between the events that the controller emits while its writes are refused.
const maxRefusalAge = time.Minute

// withRefusalEvents covers a cluster that refuses every write to the object, so that only an event tells of it. It
// returns a copy with the annotation that the controller could not write, or o itself if the events cannot be read.
func withRefusalEvents(ctx context.Context, r *view.Reader, o *view.Object) *view.Object {
	events, err := view.ListAs[corev1.Event](ctx, r, corev1.SchemeGroupVersion.WithResource("events"), view.Scope{
		Namespace: o.Namespace, Fields: "reason=" + string(contract.ReasonWriteRefused) + ",involvedObject.uid=" + string(o.UID),
	})
	if err != nil {
		return o
	}
	annotated := *o
	annotated.Annotations = maps.Clone(o.Annotations)
	for _, event := range events {
		if r.Now().Sub(event.LastTimestamp.Time) > maxRefusalAge {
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
