package begin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/report"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestAReturnToALeftStackCanStopAfterAnyWrite(t *testing.T) {
	controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
		ref, ctx := f.Create("app"), t.Context()
		f.SetRecord(ref, contract.Record{Deployed: controllertest.Deployment("b")})
		require.NoError(t, f.Orphans.Create(ctx, f.Live(ref), contract.Orphan{Reason: contract.ReasonIdentityChanged, Deployment: *controllertest.Deployment("a")}))
		request := contract.BeginRequest{
			Report: f.NextReport(ref, contract.Record{Deployed: controllertest.Deployment("a")}), Desired: controllertest.DesiredDigest, Ticket: "ticket", Claim: controllertest.Deployment("a").Identity,
			Abandon: &contract.Orphan{Reason: contract.ReasonIdentityChanged, Deployment: *controllertest.Deployment("b")},
		}
		return func() error { return controllertest.Err(f.Begin.Begin(ctx, request)) }, func(finished bool) {
			owned := f.Live(ref).Record.Identity().Stack
			assert.Subset(t, append(f.OrphanedStacks(), owned), []string{"a", "b"}, "a stack is in no status and no record")
			assert.True(t, owned == "a" || !finished)
			require.NoError(t, f.Orphans.ReclaimAll(ctx))
			assert.ElementsMatch(t, []string{"a", "b"}, append(f.OrphanedStacks(), owned), "the sweep leaves no false record")
		}
	})
}

func TestABeginNeedsTheDesiredStateThatTheControllerSees(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	delivered := contract.Desired{Object: ref, Digest: controllertest.DesiredDigest}
	f.Workflows.Deliver(t.Context(), delivered)
	request := contract.BeginRequest{Report: f.NextReport(ref, contract.Record{}), Desired: "an older one", Ticket: "ticket"}
	reply, err := f.Begin.Begin(t.Context(), request)
	require.NoError(t, err)
	assert.False(t, reply.Granted)
	assert.True(t, f.Workflows.Deliver(t.Context(), delivered).Sent, "the workflow is sent its desired state again")

	f.Observed.Forget(ref)
	assert.ErrorIs(t, controllertest.Err(f.Begin.Begin(t.Context(), request)), report.ErrUnobserved)
}

func TestATicketThatWasNeverUsedIsRevoked(t *testing.T) {
	f := controllertest.New(t)
	ref, ctx := f.Create("app"), t.Context()
	run := contract.Run{Name: "run", Ticket: "ticket"}
	require.NoError(t, controllertest.Err(f.Begin.Begin(ctx, contract.BeginRequest{Report: f.NextReport(ref, contract.Record{Current: &run}), Desired: controllertest.DesiredDigest, Ticket: run.Ticket})))
	require.NoError(t, controllertest.Err(f.Report.Report(ctx, f.NextReport(ref, contract.Record{History: []contract.Run{{Name: "run", Outcome: contract.Cancelled}}}))))
	entries, err := f.Ledgers.Get(ctx, ref)
	require.NoError(t, err)
	assert.Empty(t, entries.Ticket)
}

func TestAnUnreadableLedgerRefusesRunsWithItsReason(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	record := f.Deploy(ref, &snapshot.Retained{})
	f.SetRecord(ref, record)
	require.NoError(t, f.Cluster.Create(t.Context(), &corev1.Secret{
		ObjectMeta: snapshot.OwnedBy(ref, f.Namespace, ledger.Name(ref)), Data: map[string][]byte{"ledger.json": []byte(`{"format":99}`)},
	}))

	record.Sequence, record.Generation = 2, f.Live(ref).Resource.GetGeneration()
	reply, err := f.Begin.Begin(t.Context(), contract.BeginRequest{Report: f.NextReport(ref, record), Desired: controllertest.DesiredDigest, Ticket: "ticket"})
	assert.NoError(t, err)
	if assert.NotNil(t, reply.Obstacle) {
		assert.Equal(t, contract.ReasonRecordUnreadable, reply.Obstacle.Reason)
	}

	f.ForceFinalize(ref)
	o := f.OnlyOrphan()
	o.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"}
	require.NoError(t, f.Cluster.Update(t.Context(), &o.OrphanRecord))
	admission, err := f.OrphanDestroy.Admit(t.Context(), contract.OrphanRequest{Name: o.Name, Request: "now"})
	require.NoError(t, err)
	assert.Contains(t, admission.Refusal, ledger.Name(ref))
}
