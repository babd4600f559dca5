package object

import (
	"slices"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/internal/contract"
)

// maxRequestBytes bounds a reconcile annotation's value, which a record repeats a dozen times.
const maxRequestBytes = 1024

// Annotation returns the value of one of the object's annotations.
func (o *Object) Annotation(name string) string { return o.Resource.GetAnnotations()[name] }

// ReconcileRequest returns the annotations that force a run when they change.
func (o *Object) ReconcileRequest() contract.ReconcileRequest {
	bounded := func(name string) string {
		return strings.ToValidUTF8(contract.Shorten(o.Annotation(name), maxRequestBytes), "")
	}
	request := contract.ReconcileRequest{Flux: bounded(fluxmeta.ReconcileRequestAnnotation)}
	if o.Kind.RequestAnnotation != fluxmeta.ReconcileRequestAnnotation {
		request.Own = bounded(o.Kind.RequestAnnotation)
	}
	return request
}

// ForceFinalized reports whether the force-finalize annotation got its value after the deletion began.
// A value that was left in a manifest must not make every later deletion skip its destroy.
func (o *Object) ForceFinalized() bool {
	value := o.Annotation(holdfastv1.ForceFinalizeAnnotation)
	return value != "" && value != o.Status().IgnoredForceFinalize && o.SetDuringDeletion(holdfastv1.ForceFinalizeAnnotation)
}

// SetDuringDeletion reports whether an annotation was written after the deletion began. It goes by the time of the last
// change that the annotation's field manager made, as the controller may have been down when the annotation was set.
func (o *Object) SetDuringDeletion(annotation string) bool {
	return o.Deleting() && !slices.ContainsFunc(o.Resource.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return kube.SetsField(entry, annotation) && entry.Time.Before(o.Resource.GetDeletionTimestamp())
	})
}
