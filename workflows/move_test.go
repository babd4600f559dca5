package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

var (
	planActivity = contract.Plan.Activity()
	readActivity = contract.ReadState.Activity()
)

// finding makes the attempt find resources in the state, and moved says that they are those of the stack that is left.
func (r reply) finding(managed string, moved bool) reply {
	r.State = &contract.StateSummary{Populated: true, Managed: managed, Moved: moved}
	return r
}

// deployedWithResources returns an object whose first run has left a record of what it manages.
func deployedWithResources(t *testing.T) *harness {
	h := newHarness(t)
	h.script(applyActivity, succeeds.finding("managed-1", false))
	h.observe()
	h.advance(aRun)
	return h
}

func TestAMovedStateLeavesNoRecord(t *testing.T) {
	h := deployedWithResources(t)
	h.script(planActivity, succeeds.finding("managed-1", true))
	h.edit(inputs("dev@other", 1))
	h.advance(2 * aRun)

	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Equal(t, "managed-1", h.runs(contract.Plan)[0].OldManaged)
	assert.Empty(t, h.runs(contract.ReadState), "what it manages is on record")
	assert.Equal(t, stack("dev@other"), h.record.Deployed.Identity)
	assert.Empty(t, h.orphans)
	assert.Len(t, h.emitted(contract.ReasonStateMoved), 1)
}

func TestAnEmptyBackendIsTakenOnlyOnApproval(t *testing.T) {
	h := deployedWithResources(t)
	h.changes = contract.Counts{Create: 2}
	h.edit(inputs("dev@typo", 1))
	h.advance(2 * aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	assert.Contains(t, h.record.Status.Message, "put the backend back")

	h.edit(inputs("dev", 1))
	h.advance(2 * aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Len(t, h.runs(contract.Apply), 1)
	assert.Empty(t, h.orphans)

	h.edit(inputs("dev@fresh", 1))
	h.advance(2 * aRun)
	h.observe(func(d *contract.Desired) { d.Requests.Approve = h.record.Plan.ID })
	h.advance(aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.True(t, h.orphaned(stack("dev")))
}

func TestAStateOfWhichNothingIsOnRecordIsReadBeforeItIsLeft(t *testing.T) {
	h := deployed(t)
	h.script(readActivity, succeeds.finding("managed-then", false))
	h.edit(inputs("dev@other", 1))
	h.advance(2 * aRun)
	require.Len(t, h.runs(contract.ReadState), 1)
	assert.Equal(t, stack("dev"), h.runs(contract.ReadState)[0].Target.Identity)
	assert.Equal(t, "managed-then", h.runs(contract.Plan)[0].OldManaged)
}

func TestAnUnknownStateThatIsGoneHasMovedIfNothingIsLacking(t *testing.T) {
	h := deployed(t)
	h.script(readActivity, reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonStateMissing}})
	h.script(planActivity, succeeds.finding("managed-1", false))
	h.edit(inputs("dev@other", 1))
	h.advance(2 * aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Empty(t, h.orphans)
}

func TestAStackThatAnotherNamespaceLeftIsNotTaken(t *testing.T) {
	h := newHarness(t)
	h.observe(peers(contract.Peer{Object: contract.ObjectRef{Kind: "Stack", Namespace: "first", Name: "app"}, Identity: stack("dev"), Claim: contract.ClaimLeft}))
	h.advance(time.Hour)
	h.requireStatus(contract.PhaseStalled, contract.ReasonOwnedByAnother)
	assert.Contains(t, h.record.Status.Next, "holdfast.dev/take-over=first")
	assert.Empty(t, h.runs(contract.Apply))
}

func TestAnObjectThatOnlyFoundResourcesLeavesARecord(t *testing.T) {
	h := newHarness(t)
	h.script(planActivity, succeeds.finding("managed-1", false))
	h.observe(func(d *contract.Desired) { d.Policy.Approval = contract.ApproveAll })
	h.advance(aRun)
	h.remove()
	h.advance(aRun)
	h.requireFinalized(contract.ReasonNeverApplied)
	assert.Empty(t, h.runs(contract.Destroy))
}

func TestAStateThatWasNotSavedOrReadIsNotTakenForEmpty(t *testing.T) {
	unsaved := fails
	unsaved.State = &contract.StateSummary{}
	for name, last := range map[string]reply{"not saved": unsaved, "not read": fails} {
		t.Run(name, func(t *testing.T) {
			h := deployedWithResources(t)
			h.always(applyActivity, last)
			h.edit(inputs("dev", 2))
			h.advance(aRun)
			h.changes = contract.Counts{Create: 2}
			h.script(readActivity, failsEarly)
			h.edit(inputs("dev@other", 2))
			h.advance(2 * aRun)
			h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
			assert.Empty(t, h.runs(contract.Plan)[0].OldManaged, "what is on record lacks what that apply made")
		})
	}
}

func TestARestoredCopyOfAStackThatAnotherNamespaceLeftGoesWithoutADestroy(t *testing.T) {
	h := deployed(t)
	clear(h.cloud)
	h.remove(peers(contract.Peer{Object: other, Identity: stack("dev"), Claim: contract.ClaimLeft}))
	h.advance(aRun)
	h.requireFinalized()
	assert.Empty(t, h.runs(contract.Destroy))
}
