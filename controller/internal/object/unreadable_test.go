package object_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

var unreadableRecords = map[string]string{
	"a later format": `"format":99`,
	"a later field":  `"format":1,"fence":{"holder":"another"}`,
}

func withUnreadableRecord(t *testing.T, sign string) (f *controllertest.Fixture, ref contract.ObjectRef, raw string) {
	t.Helper()
	f = controllertest.New(t)
	ref = f.Create("app")
	raw = `{` + sign + `,"uid":"uid-app","sequence":1,"status":{"phase":"Ready"},"settled":{"change":{}},` +
		`"deployed":{"identity":{"backend":"s3://state","stack":"dev"}}}`
	f.SetRawRecord(ref, []byte(raw))
	return f, ref, raw
}

func TestNoWorkflowActsOnAnUnreadableRecord(t *testing.T) {
	for name, sign := range unreadableRecords {
		t.Run(name, func(t *testing.T) {
			f, ref, raw := withUnreadableRecord(t, sign)
			request := contract.Report{Object: ref, Record: contract.Record{Sequence: 2}}

			assert.Error(t, controllertest.Err(f.Report.Report(t.Context(), request)))
			reply, _ := f.Begin.Begin(t.Context(), contract.BeginRequest{Report: request, Ticket: "ticket"})
			assert.False(t, reply.Granted)
			_, err := f.Ledgers.Get(t.Context(), ref)
			assert.ErrorIs(t, err, ledger.ErrClosed, "no ticket is granted")

			f.Delete(ref, nil)
			reply, _ = f.Finalize.Finalize(t.Context(), contract.FinalizeRequest{Report: request})
			assert.False(t, reply.Granted)
			assert.JSONEq(t, raw, string(f.Live(ref).Status().Lifecycle.Raw))
		})
	}
}

func TestUnreadableRecordKeepsItsStackAndProvesNothing(t *testing.T) {
	for name, sign := range unreadableRecords {
		f, ref, _ := withUnreadableRecord(t, sign)
		s := f.Live(ref)
		assert.True(t, s.Record.Owns(contract.Identity{Backend: "s3://state", Stack: "dev"}), name)
		assert.False(t, s.Record.IsIdle(), "%s lets its dependents run", name)
	}
}

func TestForcedFinalizeOfAnUnreadableRecordLosesNothing(t *testing.T) {
	for name, sign := range unreadableRecords {
		t.Run(name, func(t *testing.T) {
			f, ref, raw := withUnreadableRecord(t, sign)
			inputs := f.Put(ref, &snapshot.Inputs{})
			f.ForceFinalize(ref)

			o := f.OnlyOrphan()
			assert.True(t, o.Unreadable, "no destroy acts on what was half understood")
			assert.JSONEq(t, `{"unreadable":`+raw+`}`, string(o.Spec.Deployment.Raw))
			assert.Equal(t, "s3://state", o.Spec.Identity.Backend)
			require.NoError(t, f.Snapshots.Get(t.Context(), ref, inputs, &snapshot.Inputs{}))
		})
	}
}
