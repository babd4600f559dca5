package status

import (
	"context"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/internal/contract"
)

// ShowRefusal tells of a write that the cluster refuses, by every means that is left:
// an event, and the conditions or, if the status cannot be written either, an annotation.
func (w *Writer) ShowRefusal(ctx context.Context, ref contract.ObjectRef, problem *contract.Problem) {
	err := w.Objects.WithLive(ctx, ref, func(o *object.Object) error {
		w.Events.Emit(o, events.Warning(problem.Reason, "%s", problem.Message))
		err := w.Show(ctx, o, refusal.Status(problem.Message))
		if refusal.Of(err) != nil && o.Annotation(holdfastv1.WriteRefusedAnnotation) == "" {
			return w.annotateRefusal(ctx, o, &problem.Message)
		}
		return err
	})
	w.Log.Error(errors.Join(problem, object.IgnoreGone(err)), "Cannot write", "object", ref.String())
}

// ShowRefusedReport is ShowRefusal for a workflow's report. The status is then Behind.
func (w *Writer) ShowRefusedReport(ctx context.Context, ref contract.ObjectRef, problem *contract.Problem) {
	w.behind.Store(ref.WithoutUID(), true)
	w.ShowRefusal(ctx, ref, problem)
}

// Behind reports whether the record in the object's status is known to be older than its workflow's.
func (w *Writer) Behind(ref contract.ObjectRef) bool {
	_, behind := w.behind.Load(ref.WithoutUID())
	return behind
}

// CaughtUp is for an object whose status has its workflow's record again, or that is gone.
func (w *Writer) CaughtUp(ref contract.ObjectRef) { w.behind.Delete(ref.WithoutUID()) }

// clearRefusal removes ShowRefusal's annotation, after a write of the status has succeeded.
func (w *Writer) clearRefusal(ctx context.Context, o *object.Object) {
	if o.Annotation(holdfastv1.WriteRefusedAnnotation) == "" {
		return
	}
	if err := w.annotateRefusal(ctx, o, nil); err != nil {
		w.Log.Error(err, "Cannot remove an annotation; the next write of the status will", "object", o.Ref.String())
	}
}

// annotateRefusal sets the annotation, or with nil removes it.
func (w *Writer) annotateRefusal(ctx context.Context, o *object.Object, message *string) error {
	type metadata struct {
		Annotations map[string]*string `json:"annotations"`
	}
	changed := metadata{Annotations: map[string]*string{holdfastv1.WriteRefusedAnnotation: message}}
	patch, _ := json.Marshal(map[string]metadata{"metadata": changed}) // Strings always encode.
	return w.Cluster.Patch(ctx, o.Resource, client.RawPatch(types.MergePatchType, patch))
}
