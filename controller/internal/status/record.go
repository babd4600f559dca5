package status

import (
	"context"
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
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
	shared.Site = shownSite(record.Site)
	shared.History = nil
	for _, run := range record.History {
		shared.History = append(shared.History, holdfastv1.Run{
			Name: run.Name, Operation: string(run.Operation), Outcome: string(run.Outcome), Revision: run.Revision,
			Generation: run.Generation, Message: run.Message, StartedAt: kind.Time(run.StartedAt), EndedAt: kind.Time(run.EndedAt),
			Site: shownSite(run.Site), Cause: run.Cause, StackOperation: run.StackOperation, PlanID: run.PlanID, ApprovedBy: run.Approver.String(),
		})
	}
}

func shownSite(site contract.Site) *holdfastv1.Site {
	if site.Place == "" {
		return nil
	}
	shown := &holdfastv1.Site{Place: string(site.Place), Reason: string(site.Reason), Message: site.Sentence()}
	if site.Reason != contract.SiteAccountGone {
		shown.ServiceAccount = site.Account
	}
	return shown
}
