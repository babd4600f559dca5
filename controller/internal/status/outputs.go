package status

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// maxListedBytes bounds the outputs in a status, and also the inventory, to keep the object well within what etcd
// accepts.
const maxListedBytes = 256 << 10

// OutputsOutdated reports whether the outputs that the object shows may be others than the new record's.
func OutputsOutdated(o *object.Object, record contract.Record) bool {
	return record.OutputsVersion() != o.Record.OutputsVersion() || o.HasRecordFromBackup() || isShrunk(o)
}

// setOutputs shows the outputs, or else says in a condition why it cannot. That is no
// failure of the run: the apply succeeded, and repeating it would not make them smaller.
func (w *Writer) setOutputs(ctx context.Context, o *object.Object, record contract.Record) error {
	var outputs snapshot.Outputs
	var whyOmitted string
	if record.OutputsLost {
		whyOmitted = "The outputs are over the limit of a snapshot (--max-snapshot-bytes)."
	}
	if record.Outputs != "" {
		if err := w.Snapshots.Get(ctx, o.Ref, record.Outputs, &outputs); errors.Is(err, snapshot.ErrUnusable) {
			whyOmitted = fmt.Sprintf("The outputs cannot be read: %v.", err)
		} else if err != nil {
			return err
		}
	}
	size := 0
	for name, output := range outputs {
		size += len(name) + len(output.Shown)
	}
	if size > maxListedBytes && !o.Kind.OutputNamesOnly {
		outputs = nil
		whyOmitted = fmt.Sprintf("The outputs are %d bytes, and the status holds at most %d.", size, maxListedBytes)
	}

	o.Adapter.ShowOutputs(outputs)
	meta.RemoveStatusCondition(o.Adapter.Conditions(), holdfastv1.OutputsOmittedCondition)
	if whyOmitted != "" {
		meta.SetStatusCondition(o.Adapter.Conditions(), metav1.Condition{
			Type: holdfastv1.OutputsOmittedCondition, Status: metav1.ConditionTrue,
			Reason: string(contract.ReasonOutputsTooLarge), Message: whyOmitted,
		})
	}
	return nil
}

// setInventory lists as many resources as the status has room for, if the kind lists any.
func (w *Writer) setInventory(ctx context.Context, o *object.Object, record contract.Record) error {
	const overhead = len(`{"n":"","t":"","id":""},`)
	inventoried, ok := o.Adapter.(kind.Inventoried)
	if !ok {
		return nil
	}
	var inventory snapshot.Inventory
	if record.Inventory != "" {
		if err := w.Snapshots.Get(ctx, o.Ref, record.Inventory, &inventory); err != nil && !errors.Is(err, snapshot.ErrUnusable) {
			return err
		}
	}
	size := 0
	for i, resource := range inventory {
		size += overhead + len(resource.Name) + len(resource.Type) + len(resource.ID)
		if size > maxListedBytes {
			w.Events.Emit(o, events.Warning(contract.ReasonOutputsTooLarge,
				"status.inventory has room for %d of the %d resources.", i, len(inventory)))
			inventory = inventory[:i]
			break
		}
	}
	inventoried.ShowInventory(inventory)
	return nil
}
