package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

// backUpEtcd returns what puts the object and its status back as they are now.
func (h *harness) backUpEtcd() (restore func()) {
	object, record := clone(h.object), h.record
	return func() {
		h.object, h.record, h.wentBack = clone(object), record, true
		h.observe()
	}
}

var creates = reply{Result: contract.Result{Outcome: contract.Succeeded, Changes: contract.Counts{Create: 1}}}

func TestNoRunStartsOnADesiredStateThatTheObjectDoesNotConfirm(t *testing.T) {
	h := deployed(t, func(d *contract.Desired) { d.Policy.Resync = time.Minute })
	h.digest = "that of a commit which this workflow has not heard of"
	h.advance(5 * time.Minute)
	assert.Len(t, h.runs(contract.Apply), 1)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonObjectChanged)

	h.observe(commit("r2"))
	h.advance(aRun)
	assert.Equal(t, "r2", h.applied.Revision)
}

func TestAnOlderObjectIsConvergedOnUnlessThatDestroys(t *testing.T) {
	for changes, waits := range map[contract.Counts]bool{{Update: 1}: false, {Create: 1}: false, {Delete: 1}: true, {Replace: 1}: true} {
		h := deployed(t)
		restore := h.backUpEtcd()
		h.edit(inputs("dev", 2))
		h.advance(aRun)
		h.changes = changes
		restore()
		h.advance(3 * aRun)

		assert.EqualValues(t, 1, h.record.Generation)
		if waits {
			h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
			assert.Contains(t, h.record.Status.Message, "restored")
			h.signal(contract.ApproveSignal, h.record.Plan.ID)
			h.advance(aRun)
		}
		assert.Equal(t, "dev/1", h.applied.Inputs)

		h.changes = contract.Counts{Delete: 1}
		h.edit(inputs("dev", 3))
		h.advance(aRun)
		assert.Equal(t, "dev/3", h.applied.Inputs, "an edit is a person's word")
	}
}

func TestAStateThatWentBackStopsCreatesUntilAPersonApprovesOne(t *testing.T) {
	h := deployed(t)
	h.stateInCluster = true
	restore := h.backUpEtcd()
	h.script(applyActivity, creates)
	h.edit(inputs("dev", 2))
	h.advance(aRun)
	restore()
	h.advance(3 * aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)

	h.changes = contract.Counts{Create: 1}
	h.edit(inputs("dev", 2))
	h.advance(3 * aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	h.signal(contract.ApproveSignal, h.record.Plan.ID)
	h.advance(aRun)
	h.edit(inputs("dev", 3))
	h.advance(aRun)
	assert.Equal(t, "dev/3", h.applied.Inputs)
}

func TestAnAnnotationThatComesBackDoesNotActAgain(t *testing.T) {
	h := deployed(t, annotate("cancel", "first"))
	restore := h.backUpEtcd()
	h.observe(annotate("cancel", "second"))
	h.advance(moment)
	h.observe(commit("r2"))
	h.advance(fetchTime + time.Second)
	restore()
	h.advance(4 * aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	for _, run := range h.record.History {
		assert.Equal(t, contract.Succeeded, run.Outcome)
	}
}

func TestADeletionThatIsTakenBackDeploysAgain(t *testing.T) {
	h := deployed(t)
	restore := h.backUpEtcd()
	h.remove()
	h.advance(time.Second)
	restore()
	h.advance(4 * aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.NotEmpty(t, h.cloud)
	assert.False(t, h.record.Destroyed)
}

func TestABackupsStatusThatComesLateStillSaysWhatWasDeployed(t *testing.T) {
	h := newHarness(t)
	h.observe(inputs("prod", 1), requiring(contract.ApproveAll))
	h.advance(2 * aRun)
	h.record = contract.Record{UID: "uid-0", Sequence: 40, Deployed: &contract.Deployment{Fetched: contract.Fetched{Identity: stack("dev")}, Unclaimed: true}}
	h.observe()
	h.advance(aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	assert.Equal(t, self.UID, h.record.UID)
	assert.Equal(t, stack("dev"), h.record.Deployed.Identity)
}

func TestAMoveWhoseGrantWasLostIsNotTakenBack(t *testing.T) {
	h := deployed(t)
	h.edit(inputs("prod", 1))
	h.advance(2 * aRun)
	h.edit(inputs("dev", 1))
	h.advance(aRun - 2*time.Second) // The plan is about to end.
	h.latency, h.repeatCalls = 4*time.Second, true
	h.advance(4 * time.Second)
	require.False(t, h.orphaned(stack("dev")), "the first try has been granted")
	h.edit(suspend)
	h.advance(time.Minute)
	assert.Equal(t, stack("dev"), h.record.Deployed.Identity)
	assert.True(t, h.orphaned(stack("prod")))
}

func TestAnUnlockOverridesNoLaterLock(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, isLocked)
	h.always(applyActivity, blockedBy(contract.ReasonLocked, "alive"))
	h.observe()
	h.advance(fetchTime + runTime + 2*time.Second)
	require.True(t, h.record.AttemptInFlight())
	h.observe(annotate("unlock", "1"))
	h.advance(time.Minute)
	for _, run := range h.runs(contract.Apply) {
		assert.Empty(t, run.LocksToBreak)
	}
	assert.Contains(t, h.emitted(contract.ReasonRequestIgnored)[0], "another lock")
}

func TestARefusedStatusStopsRunsAndNotTheEndOfADeletion(t *testing.T) {
	refusal := contract.Problemf(contract.ReasonWriteRefused, "Denied.")
	h := deployed(t)
	h.statusRefusal = refusal
	h.observe(commit("r2"))
	h.advance(time.Hour)
	assert.Equal(t, "r1", h.applied.Revision)
	h.statusRefusal = nil
	h.advance(maxRefusedRetry + aRun)
	assert.Equal(t, "r2", h.applied.Revision)

	h.statusRefusal = refusal
	h.remove(finalizeTimeout(time.Minute))
	h.advance(2 * time.Minute)
	h.requireFinalized(contract.ReasonFinalizeTimeout)
}

func TestTheBriefWaitForALookAlikeDoesNotCostADeletionItsDestroy(t *testing.T) {
	h := deployed(t)
	h.remove(finalizeTimeout(time.Minute), peers(contract.Peer{Object: other, Claim: contract.ClaimUnknown, Until: h.now().Add(5 * time.Minute)}))
	h.advance(4 * time.Minute)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonHandingOver)
	h.observe(peers())
	h.advance(aRun)
	h.requireFinalized()
	assert.Empty(t, h.cloud)
}

func TestARestoredSpecIsStillSuspectWhenItsSourceHasMovedOn(t *testing.T) {
	h := deployed(t)
	restore := h.backUpEtcd()
	h.edit(inputs("dev", 2), commit("r2"))
	h.advance(aRun)
	h.changes = contract.Counts{Delete: 1}
	restore()
	h.observe(commit("r2"))
	h.advance(3 * aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
}

func TestAnObjectThatComesBackDeletesNothingUnasked(t *testing.T) {
	for name, comeBack := range map[string]func(h *harness, restore func()){
		"after it was finalized": func(h *harness, restore func()) {
			h.terminate()
			restore()
			h.replace(contract.PendingInputs{RestoredAfterFinalize: true})
		},
		"in place of a successor": func(h *harness, restore func()) {
			h.recreate("uid-2")
			h.advance(aRun)
			restore()
		},
	} {
		h := deployed(t, func(d *contract.Desired) { d.Policy.DestroyOnDelete = false })
		restore := h.backUpEtcd()
		h.advance(time.Minute)
		comeBack(h, restore)
		h.changes, h.applied = contract.Counts{Delete: 1}, contract.Change{Inputs: "a newer program"}
		h.advance(3 * aRun)
		assert.Equal(t, contract.ReasonAwaitingApproval, h.record.Status.Reason, name)
		assert.True(t, h.runs(contract.Plan)[0].StateExpected, name)
	}
}

func TestARecipientInheritsWhatItsOwnerKnewAndDoubted(t *testing.T) {
	for _, confirmed := range []bool{false, true} {
		h := newHarness(t)
		h.always(applyActivity, failsEarly)
		h.observe(peers(contract.Peer{Object: other, Identity: stack("dev"), Claim: contract.ClaimHandsOver, Unconfirmed: !confirmed, Populated: confirmed}))
		h.advance(aRun)
		h.remove(peers())
		h.advance(time.Minute)
		destroy := h.runs(contract.Destroy)[0]
		assert.Equal(t, !confirmed, destroy.InDoubt)
		populated := destroy.ResourcesExpected
		assert.Equal(t, confirmed, populated)
	}
}

func TestARefusedWriteFailsNoRollout(t *testing.T) {
	for reason, stuck := range map[contract.Reason]bool{contract.ReasonWriteRefused: false, contract.ReasonSpecInvalid: true} {
		h := deployed(t)
		h.observe(func(d *contract.Desired) { d.Problem = contract.Problemf(reason, "No.") })
		h.advance(moment)
		assert.Equal(t, stuck, h.record.IsStuck())
	}
}

func TestARunInFlightDoesNotEndARestore(t *testing.T) {
	h := deployed(t)
	restore := h.backUpEtcd()
	h.observe(commit("r2"))
	h.advance(fetchTime + time.Second)
	restore()
	h.changes = contract.Counts{Delete: 1}
	h.advance(4 * aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	assert.Equal(t, "r2", h.applied.Revision)
}
