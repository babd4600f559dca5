package finalize_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestFinalizeCanStopAfterAnyWrite(t *testing.T) {
	controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
		ref, ctx := f.Create("app"), t.Context()
		deployed := controllertest.Deployment("a")
		deployed.Change.Inputs = f.Put(ref, &snapshot.Inputs{Engine: "deployed"})
		f.Put(ref, &snapshot.Inputs{Engine: "unused"})
		require.NoError(t, controllertest.Err(f.Begin.Begin(ctx, contract.BeginRequest{Report: f.NextReport(ref, contract.Record{Deployed: deployed}), Desired: controllertest.DesiredDigest, Ticket: "ticket"})))
		f.Delete(ref, nil)
		request := contract.FinalizeRequest{Report: f.NextReport(ref, contract.Record{Deployed: deployed}), Desired: controllertest.DesiredDigest, Orphan: &contract.Orphan{Deployment: *deployed}}
		return func() error { return controllertest.Err(f.Finalize.Finalize(ctx, request)) }, func(bool) {
			_, err := f.Objects.Live(ctx, ref)
			entries, _ := f.Ledgers.Get(ctx, ref)
			assert.True(t, err == nil || entries.Closed && len(f.OrphanedStacks()) == 1, "the object went first")
			require.NoError(t, controllertest.Err(f.Finalize.Finalize(ctx, request)))
			require.NoError(t, f.Collector.Collect(ctx, ref))
			assert.Equal(t, []string{"a"}, f.OrphanedStacks())
			assert.ElementsMatch(t, []string{ledger.Name(ref), deployed.Change.Inputs}, f.SecretsOf(ref))
		}
	})
}

func TestAnOrphanRecordSaysWhatItsDestroyWouldLack(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	record := f.Deploy(ref, &snapshot.Retained{})
	record.Deployed.Retention = contract.RetainedOverBudget
	f.SetRecord(ref, record)
	f.ForceFinalize(ref)
	assert.Contains(t, f.OnlyOrphan().Spec.Message, "used up their budget. A destroy fetches the revision v1 again")
}
