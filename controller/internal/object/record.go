package object

import (
	"bytes"
	"encoding/json"
	"slices"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/stored"
)

// inheritRecord makes a record of the status that the replaced operator left.
func (o *Object) inheritRecord() {
	o.Record = o.Adapter.Inherit()
	// An operator with an annotation of its own never read Flux's, whose value must therefore not force a run now.
	if reconciled := o.Record.Reconciled; reconciled != nil && o.Kind.RequestAnnotation != fluxmeta.ReconcileRequestAnnotation {
		reconciled.Change.Request.Flux = o.ReconcileRequest().Flux
	}
}

func (o *Object) decodeRecord(text []byte) {
	var err error
	if o.Record, err = stored.Record(text); err != nil {
		o.Record = claimsOnly(o.Record)
		o.RecordUnreadable = true
	}
	o.Stored = o.Record.Version()
	if o.Record.UID != o.Ref.UID {
		o.Record = restored(o.Record)
	}
}

// HasRecord reports whether the status has this very record.
func (o *Object) HasRecord(record contract.Record) bool {
	if o.Stored != record.Version() {
		return false
	}
	has, _ := json.Marshal(o.Record) // Nothing in a record can fail to encode.
	wanted, _ := json.Marshal(record)
	return bytes.Equal(has, wanted)
}

// HasRecordFromBackup reports whether the record in the status was written for an earlier object, with another UID.
func (o *Object) HasRecordFromBackup() bool { return o.Stored.UID != "" && o.Stored.UID != o.Ref.UID }

// claimsOnly reduces a record that is not wholly understood to what makes other objects wait: its stack
// is not free, and its prerequisites must not be destroyed. Nothing in the result lets anything go ahead.
func claimsOnly(r contract.Record) contract.Record {
	claims := contract.Record{UID: r.UID}
	if d := r.Deployed; d != nil {
		claims.Deployed = &contract.Deployment{
			Fetched: contract.Fetched{Identity: d.Identity}, Unclaimed: d.Unclaimed, Prerequisites: d.Prerequisites,
		}
	}
	return claims
}

// restored keeps what is still true of a record that came back from a backup under a new UID. The record's snapshots
// belong to the old UID. The original object may also be alive and own the stack, so the copy must claim it anew.
func restored(old contract.Record) contract.Record {
	r := contract.Record{
		History: old.History, OtherRuns: old.OtherRuns, SucceededRevision: old.SucceededRevision,
		Interrupted: old.Interrupted, ApplyInterrupted: old.ApplyInterrupted, Handled: old.Handled,
		EndedOperations: old.EndedOperations,
	}
	if op := old.Operation; op != nil { // It may have acted since the backup was made.
		r.EndedOperations = slices.Concat([]contract.EndedOperation{{OperationKey: op.OperationKey}}, r.EndedOperations)
	}
	if d := old.Deployed; d != nil {
		r.Deployed = &contract.Deployment{
			Fetched:   contract.Fetched{Identity: d.Identity, Runtime: d.Runtime},
			Unclaimed: true, InheritedDoubt: d.InDoubt(), Confirmed: d.Confirmed, Populated: d.Populated,
			Prerequisites: d.Prerequisites, Pool: d.Pool,
		}
		r.Restore = &contract.Restore{FirstChange: true, StateBehind: old.StateIsBehind()}
	}
	return r
}

// InterruptedCreates converts a record's interrupted creates to the form in which an object or an orphan record shows
// them.
func InterruptedCreates(creates []contract.InterruptedCreate) (shown []holdfastv1.InterruptedCreate) {
	for _, create := range creates {
		shown = append(shown, holdfastv1.InterruptedCreate{
			Resource: create.Resource, Type: create.Type, Progress: string(create.Progress), ID: create.ID,
		})
	}
	return shown
}
