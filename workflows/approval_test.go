package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func requiring(approval contract.Approval) func(*contract.Desired) {
	return func(d *contract.Desired) { d.Policy.Approval = approval }
}

// awaiting returns an object whose first plan waits for approval, and that plan's id.
func awaiting(t *testing.T) (*harness, string) {
	h := newHarness(t)
	h.observe(requiring(contract.ApproveAll))
	h.advance(aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	return h, h.record.Plan.ID
}

func appliedRevisions(h *harness) []string {
	var revisions []string
	for _, request := range h.runs(contract.Apply) {
		revisions = append(revisions, request.Target.Change.Revision)
	}
	return revisions
}

func TestOnlyTheWholeIDApprovesAndOnlyOnce(t *testing.T) {
	h, id := awaiting(t)
	h.requireIdle()
	for _, payload := range []any{id[:len(id)-1], "plan-", "", nil, 7, map[string]string{"id": id}} {
		h.signal(contract.ApproveSignal, payload)
		h.advance(aRun)
	}
	require.Empty(t, h.runs(contract.Apply))
	require.Len(t, h.emitted(contract.ReasonApprovalRefused), 6)

	h.signal(contract.ApproveSignal, id)
	h.advance(aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Equal(t, id, h.runs(contract.Apply)[0].Reviewed.ID)
	assert.Nil(t, h.record.Plan)

	h.signal(contract.ApproveSignal, id)
	h.advance(aRun)
	assert.Len(t, h.runs(contract.Apply), 1)
	assert.Len(t, h.emitted(contract.ReasonApprovalRefused), 7)
}

func TestApprovalInACommitAppliesTheReviewedRevisionFirst(t *testing.T) {
	h, id := awaiting(t)
	h.rebuild()
	h.observe(commit("r1+approval"), func(d *contract.Desired) { d.Requests.Approve = id })
	h.advance(5 * aRun)

	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Equal(t, []string{"r1", "r1+approval"}, appliedRevisions(h), "the newer commit has an empty plan, which needs no approval")
	assert.Empty(t, h.emitted(contract.ReasonApprovalRefused))
}

func TestApprovalDiesWithARealChange(t *testing.T) {
	for name, change := range map[string]func(*contract.Desired){"commit": commit("r2"), "config": inputs("dev", 2)} {
		t.Run(name, func(t *testing.T) {
			h, id := awaiting(t)
			h.observe(change, func(d *contract.Desired) { d.Requests.Approve = id })
			h.advance(3 * aRun)
			h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
			assert.NotEqual(t, id, h.record.Plan.ID)
			assert.Empty(t, h.runs(contract.Apply))
			assert.Len(t, h.emitted(contract.ReasonApprovalRefused), 1)
		})
	}
}

func TestApprovedApplyThatDoesNotSucceed(t *testing.T) {
	for name, test := range map[string]struct {
		reply     reply
		askedAnew bool
	}{"fails": {fails, true}, "is lost": {isLost, false}, "is locked out": {isLocked, false}} {
		t.Run(name, func(t *testing.T) {
			h, id := awaiting(t)
			h.script(applyActivity, test.reply)
			h.observe(func(d *contract.Desired) { d.Requests.Approve = id })
			h.advance(time.Minute)
			if !test.askedAnew {
				h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
				return
			}
			h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
			assert.NotEqual(t, id, h.record.Plan.ID)
			assert.Len(t, h.runs(contract.Apply), 1)
		})
	}
}

func TestDestructiveNeedsApprovalOnlyForDeletesAndReplacements(t *testing.T) {
	for changes, needsApproval := range map[contract.Counts]bool{{Create: 1, Update: 1}: false, {Delete: 1}: true, {Replace: 1}: true} {
		h := newHarness(t)
		h.changes = changes
		h.observe(requiring(contract.ApproveDestructive))
		h.advance(2 * aRun)
		assert.Equal(t, needsApproval, len(h.runs(contract.Apply)) == 0, changes)
	}
}

func TestDeletionNeedsNoApproval(t *testing.T) {
	h := deployed(t)
	h.edit(requiring(contract.ApproveAll), commit("r2"))
	h.advance(aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	h.remove()
	h.advance(aRun)
	h.requireFinalized()
	assert.Equal(t, "r1", h.runs(contract.Destroy)[0].Target.Change.Revision)
}

func TestPlanThatKeepsChangingStallsAndBacksOff(t *testing.T) {
	h := newHarness(t)
	h.always(applyActivity, blockedBy(contract.ReasonPlanChanged))
	h.observe(requiring(contract.ApproveDestructive))
	h.advance(time.Hour)
	h.requireStatus(contract.PhaseStalled, contract.ReasonPlanChanged)
	assert.Less(t, len(h.runs(contract.Apply)), 16)
}

func TestOnlyAPlanThatDestructiveLetsThroughIsUnreviewed(t *testing.T) {
	for name, test := range map[string]struct {
		approval   contract.Approval
		changes    contract.Counts
		unreviewed bool
	}{
		"harmless":               {contract.ApproveDestructive, contract.Counts{Create: 1, Import: 1}, true},
		"approved":               {contract.ApproveDestructive, contract.Counts{Delete: 1}, false},
		"empty, under Always":    {contract.ApproveAll, contract.Counts{}, false},
		"with no plan asked for": {"", contract.Counts{Create: 1}, false},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.changes = test.changes
			h.observe(requiring(test.approval))
			h.advance(2 * aRun)
			if plan := h.record.Plan; plan != nil {
				h.signal(contract.ApproveSignal, plan.ID)
				h.advance(aRun)
			}
			require.Len(t, h.runs(contract.Apply), 1)
			assert.Equal(t, test.unreviewed, h.runs(contract.Apply)[0].Unreviewed)
		})
	}
}

func TestAnImportWaitsForApproval(t *testing.T) {
	h := newHarness(t)
	h.changes = contract.Counts{Import: 1}
	h.observe(requiring(contract.ApproveAll))
	h.advance(2 * aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	assert.Contains(t, h.record.Status.Message, "import 1")
}

func TestARunWhosePlanChangedIsInTheHistory(t *testing.T) {
	for name, touched := range map[string]bool{"untouched": false, "half done": true} {
		t.Run(name, func(t *testing.T) {
			h, id := awaiting(t)
			changed := blockedBy(contract.ReasonPlanChanged)
			changed.ReachedResources, changed.ReachedNoResource = touched, !touched
			h.script(applyActivity, changed)
			h.signal(contract.ApproveSignal, id)
			h.advance(time.Minute)

			h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
			require.Len(t, h.record.History, 1)
			assert.Equal(t, contract.Failed, h.record.History[0].Outcome)
			assert.Equal(t, changed.Message, h.record.History[0].Message)
			assert.Zero(t, h.record.Setback.Failures, "it uses up no retry")
			assert.Equal(t, touched, h.record.Deployed != nil && h.record.Deployed.Confirmed)
		})
	}
}
