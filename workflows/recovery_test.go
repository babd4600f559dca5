package workflows

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

// migrated returns an object that another operator deployed, before its first signal.
func migrated(t *testing.T) *harness {
	t.Helper()
	h := newHarness(t)
	h.cloud[stack("dev")] = true
	h.record = contract.Record{
		Deployed: &contract.Deployment{Fetched: contract.Fetched{Identity: contract.Identity{Project: "project"}}, Confirmed: true},
	}
	h.record.InheritSuccess(contract.Change{Generation: 1, Revision: "r1"}, epoch)
	return h
}

func TestARebuiltHealthyStackDoesNothing(t *testing.T) {
	h := deployed(t)
	h.rebuild()
	h.requireIdle()
	assert.Equal(t, contract.PhaseReady, h.describe().Phase)
}

func TestARebuildResumesTheRunInFlight(t *testing.T) {
	h := applying(t)
	h.rebuild()
	h.advance(aRun)

	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	runs := h.runs(contract.Apply)
	require.Len(t, runs, 2)
	assert.Equal(t, runs[0].Run, runs[1].Run, "the name finds a result that was never heard of")
	assert.NotEqual(t, runs[0].Ticket, runs[1].Ticket)
}

func TestARebuildFromAStaleRecordIsCorrectedAtBegin(t *testing.T) {
	h := deployed(t)
	current := h.record
	h.record = contract.Record{}
	h.remove()
	h.rebuild()
	h.record, h.mayBeBehind = current, true
	h.advance(aRun)
	require.True(t, h.behind)
	require.False(t, h.finalized)

	h.rebuild()
	h.advance(aRun)

	h.requireFinalized()
	assert.Empty(t, h.cloud)
}

func TestAMigratedStackIsAdoptedWithoutARun(t *testing.T) {
	h := migrated(t)
	h.observe()
	h.advance(aRun)

	assert.Empty(t, h.runs(contract.Apply))
	assert.Len(t, h.emitted(contract.ReasonAdopted), 1)
	for _, status := range h.statuses {
		assert.Equal(t, contract.PhaseReady, status.Phase)
	}

	h.remove()
	h.advance(aRun)
	h.requireFinalized()
	assert.Empty(t, h.cloud)
}

func TestAMigratedStackThatIsBehindRunsOnItsState(t *testing.T) {
	h := migrated(t)
	h.observe(commit("r2"))
	h.advance(aRun)

	require.Len(t, h.runs(contract.Apply), 1)
	assert.True(t, h.runs(contract.Apply)[0].StateExpected)
	assert.Empty(t, h.orphans)
}

func TestALostKeyStartsNoRun(t *testing.T) {
	h := deployed(t)
	h.edit()
	h.advance(moment)
	h.observe(func(d *contract.Desired) {
		d.Change.Key, d.Change.Inputs, d.Change.Source = "key-2", "dev/renamed", "renamed"
	})
	h.advance(aRun)
	assert.Len(t, h.runs(contract.Apply), 1)
	assert.Equal(t, h.object.Change, h.record.Deployed.Change)

	h.observe(inputs("dev", 2))
	h.advance(aRun)
	assert.Len(t, h.runs(contract.Apply), 2, "a rotated Secret counts again")
}

func TestAnEngineThatRetainsNothingBecomesIdle(t *testing.T) {
	change := newObject(self).Change
	fetched := contract.Fetched{Change: change, Identity: stack("dev")}
	m := memory{Desired: newObject(self), Record: contract.Record{
		Fetched: &fetched, Deployed: &contract.Deployment{Fetched: fetched}, Reconciled: &contract.Reconciled{Change: change},
	}}
	assert.Equal(t, contract.PhaseReady, m.decide(epoch).status.Phase)
}

func TestAnIdleWorkflowTakesUpANewerRecordFromTheNextSignal(t *testing.T) {
	h := deployed(t)
	h.record.Sequence += 5
	h.record.Approvals, h.lastSequence = 3, h.record.Sequence
	h.edit(suspend)
	h.advance(moment)
	h.requireStatus(contract.PhaseReady, contract.ReasonSuspended)
	assert.EqualValues(t, 3, h.record.Approvals)
}

// endedAs is what the controller finds in the ledger of the attempt in flight.
func (h *harness) endedAs(r reply) contract.PendingInputs {
	return contract.PendingInputs{Ended: &contract.EndedAttempt{Run: h.record.Current.Name, Result: r.Result}}
}

func TestAReplacementConcludesARunThoughTheObjectHasChanged(t *testing.T) {
	t.Run("by a commit", func(t *testing.T) {
		h := applying(t)
		pending := h.endedAs(succeeds)
		pending.Ended.Result.Outputs = "first outputs"
		h.always(applyActivity, failsEarly)
		h.replace(pending, commit("r2"))
		h.advance(aRun)

		require.Len(t, h.record.History, 2)
		assert.Equal(t, "r1", h.record.SucceededRevision)
		assert.Equal(t, "first outputs", h.record.Outputs)
		assert.Len(t, h.emitted(contract.ReasonRunSucceeded), 1)
		assert.True(t, h.runs(contract.Apply)[1].StateExpected)
	})
	t.Run("by its deletion", func(t *testing.T) {
		h := applying(t)
		h.remove()
		h.replace(h.endedAs(succeeds))
		h.advance(aRun)

		h.requireFinalized()
		assert.True(t, h.runs(contract.Destroy)[0].StateExpected)
	})
	t.Run("by a cancel", func(t *testing.T) {
		h := applying(t)
		pending := h.endedAs(fails)
		pending.CancelAsked = true
		h.replace(pending)
		h.advance(day)

		h.requireStatus(contract.PhaseStalled, contract.ReasonCancelled)
		assert.True(t, h.record.Deployed.Confirmed)
	})
}
