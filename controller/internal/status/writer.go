// Package status is the one place that writes the status of a Stack, a Terraform or any other object that has a
// lifecycle. Each exported method of Writer is one reason for a write, and changes the fields of that reason alone.
package status

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/controller/internal/retention"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Writer writes statuses. A write fails with a conflict if the object has changed since it was read.
type Writer struct {
	Cluster   client.Client
	Objects   *object.Store
	Snapshots *snapshot.Store
	Retention *retention.Checker
	Events    events.Emitter
	Log       logr.Logger

	// behind has the name of each object whose last report the cluster refused.
	behind sync.Map
}

// Show sets the conditions to a status that the controller knows and no workflow can report, such as an outage of
// Temporal. With nil, it shows the record's status again. It writes only if that changes anything.
func (w *Writer) Show(ctx context.Context, o *object.Object, own *contract.Status) error {
	before := o.Resource.DeepCopyObject()
	switch {
	case own != nil:
		shown := *own
		if shown.Since.IsZero() {
			shown.Since = time.Now()
		}
		o.Adapter.ShowStatus(shown, o.Generation())
	case o.Record.Sequence > 0 && o.Record.Status.Phase != "":
		o.Adapter.ShowStatus(o.Record.Status, o.Record.Generation)
	}
	if !o.Unreadable {
		w.setRetention(ctx, o, o.Record) // An earlier release's status lacks the condition, and an idle workflow reports nothing.
	}
	if equality.Semantic.DeepEqual(before, o.Resource) && o.Annotation(holdfastv1.WriteRefusedAnnotation) == "" {
		return nil
	}
	return w.write(ctx, o)
}

// WriteProgress sets status.progress.
func (w *Writer) WriteProgress(ctx context.Context, o *object.Object, p *holdfastv1.Progress) error {
	o.Adapter.Lifecycle().Progress = p
	return w.write(ctx, o)
}

// WritePromotions sets status.released.
func (w *Writer) WritePromotions(ctx context.Context, o *object.Object, promotions *holdfastv1.ReleaseStatus) error {
	o.Adapter.Lifecycle().Released = promotions
	return w.write(ctx, o)
}

// WriteOutputsSecret sets status.outputsSecret.
func (w *Writer) WriteOutputsSecret(ctx context.Context, o *object.Object, name string) error {
	o.Adapter.Lifecycle().OutputsSecret = name
	return w.write(ctx, o)
}

// WritePlan sets status.plan, to which the object's kind may add.
func (w *Writer) WritePlan(ctx context.Context, o *object.Object, plan *holdfastv1.Plan) error {
	o.Adapter.Lifecycle().Plan = plan
	o.Adapter.ShowRecord(o.Record)
	return w.write(ctx, o)
}

// WriteIgnoredForceFinalize sets status.ignoredForceFinalize.
func (w *Writer) WriteIgnoredForceFinalize(ctx context.Context, o *object.Object, value string) error {
	o.Adapter.Lifecycle().IgnoredForceFinalize = value
	return w.write(ctx, o)
}

// write leaves out the fields that are only there to be read, if the object would be too large with them.
func (w *Writer) write(ctx context.Context, o *object.Object) error {
	err := w.Cluster.Status().Update(ctx, o.Resource)
	if refusal.IsTooLarge(err) {
		shrink(o)
		err = w.Cluster.Status().Update(ctx, o.Resource)
	}
	if err != nil {
		return fmt.Errorf("writing the status of %s: %w", o.Ref, err)
	}
	w.clearRefusal(ctx, o)
	return nil
}

// objectTooLarge is the reason of the OutputsOmitted condition of a status that shrink has cut down.
const objectTooLarge = "ObjectTooLarge"

func shrink(o *object.Object) {
	o.Adapter.ShowOutputs(nil)
	if inventoried, ok := o.Adapter.(kind.Inventoried); ok {
		inventoried.ShowInventory(nil)
	}
	shared := o.Adapter.Lifecycle()
	shared.History = nil
	shared.Progress = nil
	meta.SetStatusCondition(o.Adapter.Conditions(), metav1.Condition{
		Type: holdfastv1.OutputsOmittedCondition, Status: metav1.ConditionTrue, Reason: objectTooLarge,
		Message: "The object is too large for the cluster to store it with its outputs, inventory and history. " +
			"Make its spec or its annotations smaller.",
	})
}

func isShrunk(o *object.Object) bool {
	omitted := meta.FindStatusCondition(*o.Adapter.Conditions(), holdfastv1.OutputsOmittedCondition)
	return omitted != nil && omitted.Reason == objectTooLarge
}
