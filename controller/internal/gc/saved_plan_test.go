package gc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestASavedPlanGoesAsSoonAsItIsSpent(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	record := f.Deploy(ref, controllertest.LargeSource())
	saved := f.Put(ref, &snapshot.SavedPlan{Details: []byte("{}")})
	survives := func(plan *contract.PendingPlan, current *contract.Run) bool {
		record.Plan, record.Current = plan, current
		f.SetRecord(ref, record)
		require.NoError(t, f.Collector.Collect(t.Context(), ref))
		return f.Snapshots.Get(t.Context(), ref, saved, &snapshot.SavedPlan{}) == nil
	}
	assert.True(t, survives(nil, &contract.Run{Operation: contract.Plan, Outcome: contract.Interrupted}), "its result may be in the ledger")
	assert.True(t, survives(&contract.PendingPlan{Planned: contract.Planned{Fingerprint: "f", Saved: saved}}, nil))
	assert.False(t, survives(nil, nil))
}
