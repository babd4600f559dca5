package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func TestThePlanThatWasFirstSavedIsApplied(t *testing.T) {
	h, id := awaiting(t)
	reviewed := h.record.Plan.Planned
	h.observe(func(d *contract.Desired) { d.Change.Request.Flux = "now" })
	h.advance(3 * aRun)
	h.observe(commit("r1+approval"), func(d *contract.Desired) { d.Requests.Approve = id })
	h.advance(5 * aRun)

	plans := h.runs(contract.Plan)
	assert.Equal(t, []contract.Planned{{}, reviewed, reviewed}, []contract.Planned{plans[0].Reviewed, plans[1].Reviewed, plans[2].Reviewed})
	assert.Equal(t, []bool{true, false}, []bool{plans[1].Reselect, plans[2].Reselect})
	assert.Equal(t, reviewed, h.runs(contract.Apply)[0].Reviewed)
	assert.NotContains(t, h.record.Snapshots(), reviewed.Saved)
}

func TestAPlanThatAsksAgainSaysWhy(t *testing.T) {
	h, id := awaiting(t)
	moved := blockedBy(contract.ReasonPlanChanged)
	moved.Message = "The cloud has moved."
	h.script(contract.Apply.Activity(), moved)
	h.signal(contract.ApproveSignal, id)
	h.advance(5 * aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	require.NotEqual(t, id, h.record.Plan.ID)
	assert.Contains(t, h.record.Status.Message, moved.Message)

	id = h.record.Plan.ID
	h.script(contract.Plan.Activity(), reply{Result: contract.Result{Outcome: contract.Succeeded, Message: "db is now to be deleted."}})
	h.observe(commit("r2"))
	h.advance(5 * aRun)
	assert.Contains(t, h.record.Status.Message, "It replaces "+id+": db is now to be deleted.")
}

func TestACheckThatFailsWhileAPlanWaitsIsShown(t *testing.T) {
	h, _ := awaiting(t)
	m := memory{Record: h.record}
	m.Desired.Change, m.Desired.Policy.Approval = h.record.Plan.Covers, contract.ApproveAll
	again := h.record.Plan.Planned
	again.Warnings, again.Document, again.Saved = 1, "with-a-failed-check", "saved-again"
	m.Record.Current = &contract.Run{Operation: contract.Plan}
	m.concludePlan(contract.Result{Outcome: contract.Succeeded, Planned: &again}, time.Time{})
	assert.True(t, m.Record.Plan.NeedsApproval)
	assert.Equal(t, 1, m.Record.Plan.Warnings)
}
