package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

var unreadableRecords = map[string]string{
	"a later format": `"format":99`,
	"a later field":  `"format":1,"fence":{"holder":"another"}`,
}

func withUnreadableRecord(t *testing.T, sign string) (f fixture, ref contract.ObjectRef, raw string) {
	t.Helper()
	f = newFixture(t)
	ref = f.create("app")
	raw = `{` + sign + `,"uid":"uid-app","sequence":1,"status":{"phase":"Ready"},"settled":{"change":{}},` +
		`"deployed":{"identity":{"backend":"s3://state","stack":"dev"}}}`
	f.writeLifecycle(ref, []byte(raw))
	return f, ref, raw
}

func TestNoWorkflowActsOnAnUnreadableRecord(t *testing.T) {
	for name, sign := range unreadableRecords {
		t.Run(name, func(t *testing.T) {
			f, ref, raw := withUnreadableRecord(t, sign)
			report := contract.Report{Object: ref, Record: contract.Record{Sequence: 2}}

			assert.Error(t, second(f.report(t.Context(), report)))
			verdict, _ := f.begin(t.Context(), contract.BeginRequest{Report: report, Ticket: "ticket"})
			assert.False(t, verdict.Granted)
			_, err := f.ledgers.Get(t.Context(), ref)
			assert.ErrorIs(t, err, ledger.ErrClosed, "no ticket is granted")

			f.deleteWith(ref, nil)
			verdict, _ = f.release(t.Context(), contract.FinalizeRequest{Report: report})
			assert.False(t, verdict.Granted)
			assert.JSONEq(t, raw, string(f.live(ref).Lifecycle().Lifecycle.Raw))
		})
	}
}

func TestUnreadableRecordKeepsItsStackAndProvesNothing(t *testing.T) {
	for name, sign := range unreadableRecords {
		f, ref, _ := withUnreadableRecord(t, sign)
		s := f.live(ref)
		claim, _ := claimOn(s, contract.Identity{Backend: "s3://state", Stack: "dev"})
		assert.Equal(t, contract.ClaimOwns, claim, name)
		assert.False(t, s.record.IsIdle(), "%s lets its dependents run", name)
	}
}

func TestForcedReleaseOfAnUnreadableRecordLosesNothing(t *testing.T) {
	for name, sign := range unreadableRecords {
		t.Run(name, func(t *testing.T) {
			f, ref, raw := withUnreadableRecord(t, sign)
			inputs := f.put(ref, &snapshot.Inputs{})
			f.forceFinalize(ref)

			o := f.onlyOrphan()
			assert.True(t, o.unreadable, "no destroy acts on what was half understood")
			assert.JSONEq(t, `{"unreadable":`+raw+`}`, string(o.Spec.Deployment.Raw))
			assert.Equal(t, "s3://state", o.Spec.Identity.Backend)
			require.NoError(t, f.snapshots.Get(t.Context(), ref, inputs, &snapshot.Inputs{}))
		})
	}
}

func TestAnUnreadableLedgerRefusesRunsWithItsReason(t *testing.T) {
	f := newFixture(t)
	ref := f.create("app")
	record := f.deploy(ref, &snapshot.Retained{})
	f.writeRecord(ref, record)
	require.NoError(t, f.cluster.Create(t.Context(), &corev1.Secret{
		ObjectMeta: snapshot.OwnedBy(ref, f.Namespace, ledger.Name(ref)), Data: map[string][]byte{"ledger.json": []byte(`{"format":99}`)},
	}))

	record.Sequence, record.Generation = 2, f.live(ref).object.GetGeneration()
	verdict, err := f.begin(t.Context(), contract.BeginRequest{Report: f.next(ref, record), Desired: "desired", Ticket: "ticket"})
	assert.NoError(t, err)
	if assert.NotNil(t, verdict.Obstacle) {
		assert.Equal(t, contract.ReasonRecordUnreadable, verdict.Obstacle.Reason)
	}

	f.forceFinalize(ref)
	o := f.onlyOrphan()
	o.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"}
	require.NoError(t, f.cluster.Update(t.Context(), &o.OrphanRecord))
	admission, err := f.admitOrphan(t.Context(), contract.OrphanRequest{Name: o.Name, Request: "now"})
	require.NoError(t, err)
	assert.Contains(t, admission.Refusal, ledger.Name(ref))
}
