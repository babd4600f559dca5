package cli

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

var eventResource = corev1.SchemeGroupVersion.WithResource("events")

// refusalRepeats is more than the time between the events of a refusal that goes on.
const refusalRepeats = time.Minute

// readRefusal gives the object the annotation that the controller could not write either, from its events. It does without those that it may not read.
func (a *app) readRefusal(ctx context.Context, o *object) {
	client, err := a.client()
	if err != nil {
		return
	}
	events, err := client.Resource(eventResource).Namespace(o.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: "reason=" + string(contract.ReasonWriteRefused) + ",involvedObject.uid=" + string(o.UID),
	})
	if err != nil {
		return
	}
	for _, raw := range events.Items {
		var event corev1.Event
		if decodePlain(&raw, &event) != nil || a.now().Sub(event.LastTimestamp.Time) > refusalRepeats {
			continue
		}
		writtenSince := slices.ContainsFunc(o.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Subresource == "status" && !entry.Time.Before(&event.LastTimestamp)
		})
		if !writtenSince {
			metav1.SetMetaDataAnnotation(&o.ObjectMeta, holdfastv1.WriteRefusedAnnotation, event.Message)
		}
	}
}
