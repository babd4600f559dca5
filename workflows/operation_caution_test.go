package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func TestTheDestroyWaitsForAForget(t *testing.T) {
	deleted := func(t *testing.T, approval contract.Approval, queue ...contract.Action) *harness {
		h := deployed(t)
		h.edit(requiring(approval))
		for _, action := range queue {
			h.ask(string(action), action)
		}
		h.remove()
		return h
	}
	for name, queue := range map[string][]contract.Action{
		"that waits for approval": {contract.ActionForget}, "that is queued": {contract.ActionRefresh, contract.ActionForget},
	} {
		t.Run(name, func(t *testing.T) {
			h := deleted(t, contract.ApproveAll, queue...)
			for range queue {
				h.advance(time.Hour)
				require.Empty(t, h.runs(contract.Destroy))
				h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
				h.signal(contract.ApproveSignal, h.record.OperationPlan().ID)
			}
			h.advance(time.Hour)
			h.requireFinalized()
		})
		t.Run(name+", and is not tried at the deadline", func(t *testing.T) {
			h := deleted(t, contract.ApproveAll, queue...)
			h.advance(2 * day)
			h.requireFinalized(contract.ReasonFinalizeTimeout)
			assert.Empty(t, h.runs(contract.Destroy))
		})
	}
	for name, release := range map[string]func(*harness){
		"withdrawn": func(h *harness) { h.withdraw("forget") }, "cancelled": func(h *harness) { h.signal(contract.CancelSignal, nil) },
	} {
		t.Run("until it is "+name, func(t *testing.T) {
			h := deleted(t, contract.ApproveAll, contract.ActionForget)
			h.advance(time.Hour)
			release(h)
			h.advance(time.Hour)
			h.requireFinalized()
		})
	}
	for name, retry := range map[string]func(*harness){
		"signal":     func(h *harness) { h.signal(contract.RetrySignal, nil) },
		"annotation": func(h *harness) { h.observe(func(d *contract.Desired) { d.Change.Request.Flux = "now" }) },
	} {
		t.Run("that has failed, until a retry by "+name, func(t *testing.T) {
			h := deployed(t)
			h.script(planOperationActivity, isWrong)
			h.ask("op", contract.ActionForget)
			h.remove()
			h.advance(time.Hour)
			h.rebuild()
			h.advance(time.Hour)
			require.Empty(t, h.runs(contract.Destroy))
			h.requireStatus(contract.PhaseStalled, contract.ReasonOperationFailed)
			retry(h)
			h.advance(time.Hour)
			h.requireFinalized()
		})
	}
}

func TestAfterAFailedEditOnlyAPlanThatItWasToPreventWaits(t *testing.T) {
	for _, test := range []struct {
		action  contract.Action
		changes contract.Counts
		waits   bool
	}{
		{contract.ActionMove, contract.Counts{Create: 1, Delete: 1}, true},
		{contract.ActionMove, contract.Counts{Create: 1}, false},
		{contract.ActionForget, contract.Counts{Delete: 1}, true},
		{contract.ActionImport, contract.Counts{Create: 1}, true},
		{contract.ActionImport, contract.Counts{Update: 1}, false},
		{contract.ActionRefresh, contract.Counts{Delete: 1}, false},
	} {
		h := deployed(t)
		h.changes = test.changes
		h.edit(suspend, commit("r2"))
		h.script(planOperationActivity, isWrong)
		h.ask("wrong", test.action)
		h.ask("later", contract.ActionRefresh)
		h.edit(func(d *contract.Desired) { d.Policy.Suspend = false })
		h.advance(time.Hour)
		require.Equal(t, test.waits, len(h.runs(contract.Apply)) == 1, "%+v", test)
		if test.waits {
			assert.Contains(t, h.record.Status.Message, "StackOperation wrong")
			h.signal(contract.ApproveSignal, h.record.Plan.ID)
			h.advance(time.Hour)
		}

		h.changes = contract.Counts{Delete: 1}
		h.observe(commit("r3"))
		h.advance(time.Hour)
		h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	}
}

func TestAMoveToAMistypedAddressDestroysNothingUnasked(t *testing.T) {
	h := deployed(t)
	h.changes = contract.Counts{Create: 1, Delete: 1}
	h.edit(suspend, commit("r2"))
	h.ask("typo", contract.ActionMove)
	h.edit(func(d *contract.Desired) { d.Policy.Suspend = false })
	h.advance(time.Hour)
	h.requireEnd("typo", contract.Succeeded, "")
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	assert.Contains(t, h.record.Status.Message, "StackOperation typo")

	h.changes = contract.Counts{Create: 1}
	h.ask("right", contract.ActionMove)
	h.advance(time.Hour)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
}

func TestTheRepairAfterACancelledReplaceDeletesNothingUnasked(t *testing.T) {
	h := deployed(t)
	h.changes, h.applied = contract.Counts{Delete: 1}, contract.Change{}
	h.ask("op", contract.ActionReplace)
	h.advance(runTime + time.Second)
	h.signal(contract.CancelSignal, nil)
	h.advance(time.Hour)
	h.requireEnd("op", contract.Cancelled, contract.ReasonCancelled)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	assert.Contains(t, h.record.Status.Message, "StackOperation op")
}

func TestAForgottenResourceIsNotCreatedAgainUnasked(t *testing.T) {
	t.Run("by a resync", func(t *testing.T) {
		h := deployed(t, func(d *contract.Desired) { d.Policy.Resync = time.Hour })
		h.changes, h.applied = contract.Counts{Create: 1}, contract.Change{}
		h.ask("op", contract.ActionForget)
		h.advance(3 * time.Hour)
		h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
		assert.Contains(t, h.record.Status.Message, "StackOperation op")

		h.changes = contract.Counts{}
		h.observe(commit("r2"))
		h.advance(time.Minute)
		h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	})
	t.Run("but is where the forget cures a failing stack", func(t *testing.T) {
		h := stalledOnACommit(t)
		h.changes = contract.Counts{Create: 1}
		h.always(applyActivity, succeeds)
		h.ask("op", contract.ActionForget)
		h.advance(time.Hour)
		h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	})
}

func TestAnImportOutdatesTheCountOfLostResources(t *testing.T) {
	h := deployed(t)
	lost := blockedBy(contract.ReasonNeedsApproval)
	lost.Message = "Its state no longer has 3 of the 4 resources."
	h.script(applyActivity, lost)
	h.changes = contract.Counts{Create: 1}
	h.observe(commit("r2"))
	h.advance(time.Hour)
	require.Contains(t, h.record.Status.Message, "3 of the 4")

	h.changes = contract.Counts{Import: 1}
	h.ask("import", contract.ActionImport)
	h.advance(runTime + time.Second)
	h.changes = contract.Counts{Create: 1}
	h.advance(time.Hour)
	h.requireEnd("import", contract.Succeeded, "")
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	assert.NotContains(t, h.record.Status.Message, "3 of the 4")
}
