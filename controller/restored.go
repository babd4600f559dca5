package controller

import (
	"bytes"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

// veleroRestoreLabel is on every object that Velero restores.
const veleroRestoreLabel = "velero.io/restore-name"

// restored keeps what still holds of a record that came back from a backup under a
// new UID. Its snapshots belong to the old one. So may its stack, which it must claim
// anew, as the original may be alive beside it.
func restored(old contract.Record) contract.Record {
	r := contract.Record{History: old.History, SucceededRevision: old.SucceededRevision, Interrupted: old.Interrupted, ApplyInterrupted: old.ApplyInterrupted, Handled: old.Handled}
	if d := old.Deployed; d != nil {
		r.Deployed = &contract.Deployment{
			Fetched:   contract.Fetched{Identity: d.Identity, Runtime: d.Runtime},
			Unclaimed: true, InheritedDoubt: d.InDoubt(), Confirmed: d.Confirmed, Populated: d.Populated, Prerequisites: d.Prerequisites, Pool: d.Pool,
		}
		r.Restore = &contract.Restore{FirstChange: true, StateBehind: old.StateIsBehind()}
	}
	return r
}

// noteRestore marks an object that has come from a backup without its status, which may come late or never. Such an object
// has our finalizer before we give it one. A new one that a restart makes look so costs a plan, and no more.
func (c *controller) noteRestore(s *subject) {
	if s.Lifecycle().Lifecycle != nil || s.record.Deployed != nil {
		c.bornNew.Delete(named(s.ref))
		return
	}
	if !controllerutil.ContainsFinalizer(s.object, s.kind.Finalizer) {
		c.bornNew.Store(named(s.ref), s.ref.UID)
	}
	if uid, _ := c.bornNew.Load(named(s.ref)); uid != s.ref.UID || s.object.GetLabels()[veleroRestoreLabel] != "" {
		s.record.Restore = &contract.Restore{FirstChange: true}
	}
}

// requestIsRestored reports whether the record was created with its destroy annotation. The controller never
// does that, so it came from a backup, and asked for a destroy that has had its try.
func (o orphan) requestIsRestored() bool {
	return slices.ContainsFunc(o.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		sets := func(field string) bool {
			return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
		}
		return sets(holdfastv1.DestroyAnnotation) && (sets("spec") && entry.Time.Equal(&o.CreationTimestamp) || entry.Time.Before(&o.CreationTimestamp))
	})
}

// stateWentBack reports whether a stack's state may have gone back along with its object's status. A state in a
// Secret shares etcd with the ledger, so it has not if the ledger has seen the end of the record's last run.
func (c *controller) stateWentBack(ctx context.Context, s *subject, own contract.Record) bool {
	if _, inCluster := c.stateOf(s.ref, own.Identity()); !inCluster {
		return false
	}
	last := lastRun(own)
	if own.Current != nil && !own.AttemptInFlight() {
		last = *own.Current
	}
	entries, err := c.ledgers.Get(ctx, s.ref)
	return err != nil || !slices.ContainsFunc(entries.Attempts, func(a ledger.Attempt) bool {
		return !a.EndedAt.IsZero() && a.Run == last.Name && a.Result != nil && a.Result.Outcome == last.Outcome
	})
}
