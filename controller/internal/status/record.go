package status

import (
	"context"
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runsummary"
)

// Published names what has been written beside an object for a record.
type Published struct {
	OutputsSecret string
	Plan          *holdfastv1.Plan
}

// WriteRecord stores a workflow's record in the status, with all the fields and conditions that follow from it.
// Once it has succeeded, o has that record.
func (w *Writer) WriteRecord(ctx context.Context, o *object.Object, record contract.Record, published Published) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	newOutputs := OutputsOutdated(o, record)
	shared := o.Adapter.Lifecycle()
	shared.Lifecycle = &apiextensionsv1.JSON{Raw: encoded}
	shared.OutputsSecret = published.OutputsSecret
	shared.Plan = published.Plan
	setSharedFields(shared, record)

	if newOutputs {
		if err := w.setOutputs(ctx, o, record); err != nil {
			return err
		}
	}
	if newOutputs || record.Inventory != o.Record.Inventory {
		if err := w.setInventory(ctx, o, record); err != nil {
			return err
		}
	}
	setSharedConditions(o.Adapter.Conditions(), record)
	w.setRetention(ctx, o, record)
	o.Adapter.ShowRecord(record)
	if record.Status.Phase != "" {
		o.Adapter.ShowStatus(record.Status, record.Generation)
	}
	if err := w.write(ctx, o); err != nil {
		return err
	}
	o.Record = record
	o.Stored = record.Version()
	w.CaughtUp(o.Ref)
	return nil
}

func setSharedFields(shared *holdfastv1.LifecycleStatus, record contract.Record) {
	shared.Identity = nil
	if identity := record.Identity(); identity.Resolved() {
		shared.Identity = new(holdfastv1.Identity(identity))
	}
	if !record.AttemptInFlight() {
		shared.Progress = nil
	}
	shared.InterruptedCreates = object.InterruptedCreates(record.Interrupted)
	shared.Site = runsummary.Site(record.Site)
	shared.History = nil
	for _, run := range record.History {
		shared.History = append(shared.History, runsummary.Of(run))
	}
}
