package workflows

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

// anOperation is long enough for a fetch, a plan and the run that carries it out.
const anOperation = aRun + runTime

var (
	planOperationActivity = contract.PlanOperation.Activity()
	operateActivity       = contract.Operate.Activity()

	actions = []contract.Action{
		contract.ActionReplace, contract.ActionTargets, contract.ActionImport, contract.ActionForget, contract.ActionMove, contract.ActionRefresh,
	}
	isWrong = reply{Result: contract.Result{
		Outcome: contract.Failed, Reason: contract.ReasonOperationRefused, Message: "No such address.", ReachedNoResource: true,
	}}
)

// leavingState makes the attempt read a state afterwards.
func (r reply) leavingState(managed string, populated bool) reply {
	r.State = &contract.StateSummary{Managed: managed, Populated: populated}
	return r
}

// afterRecording makes a lost attempt leave a result in the ledger.
func (r reply) afterRecording(result contract.Result) reply {
	r.recorded = result
	return r
}

func broken(d *contract.Desired) {
	d.Problem = contract.Problemf(contract.ReasonSpecInvalid, "No such Secret.")
}

// engines lists the operations for which an engine was asked, in order.
func (h *harness) engines() (all []contract.Operation) {
	for _, c := range h.calls {
		if contract.RunsEngine(c.name) {
			all = append(all, inputOf[contract.RunRequest](c).Operation)
		}
	}
	return all
}

func (h *harness) requireEnd(name string, outcome contract.Outcome, reason contract.Reason) {
	h.t.Helper()
	ended := h.endOf(name)
	require.Equal(h.t, fmt.Sprint(outcome, " ", reason), fmt.Sprint(ended.Outcome, " ", ended.Reason), "%s %+v", ended.Message, h.record.Status)
}

// stalledOnACommit returns a deployed object whose next revision has failed for long enough to stall it.
func stalledOnACommit(t *testing.T) *harness {
	h := deployed(t)
	h.always(applyActivity, failsEarly)
	h.observe(commit("r2"))
	h.advance(4 * time.Minute)
	h.requireStatus(contract.PhaseStalled, contract.ReasonRunFailed)
	return h
}

func TestAnOperationOnAHealthyStackActsOnceAndStartsNoRun(t *testing.T) {
	for _, action := range actions {
		t.Run(string(action), func(t *testing.T) {
			h := deployed(t)
			done := succeeds
			done.Outputs = "new outputs"
			h.script(operateActivity, done)
			h.ask("op", action)
			h.advance(anOperation)

			h.requireEnd("op", contract.Succeeded, "")
			h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
			assert.Equal(t, "new outputs", h.record.Outputs)
			ended, run := h.endOf("op"), h.record.LastRun()
			assert.Equal(t, []string{"op", ended.Run, ended.PlanID}, []string{run.StackOperation, run.Name, run.PlanID})
			assert.Equal(t, h.runs(contract.PlanOperation)[0].Run, ended.PlanRun)
			assert.Equal(t, "backup", ended.StateBackup)
			assert.Len(t, h.archived, 3)
			assert.Nil(t, h.record.LastPlan, "the plan is not the stack's own")

			h.withdraw("op")
			h.ask("op", action)
			h.rebuild()
			h.advance(anOperation)
			h.requireIdle()
			assert.Equal(t, []contract.Operation{contract.Apply, contract.PlanOperation, contract.Operate}, h.engines())
		})
	}
}

func TestAnOperationNeedsApprovalAsTheStacksOwnPlanWould(t *testing.T) {
	for _, test := range []struct {
		approval contract.Approval
		action   contract.Action
		changes  contract.Counts
		waits    bool
	}{
		{"", contract.ActionReplace, contract.Counts{Replace: 1}, false},
		{contract.ApproveAll, contract.ActionRefresh, contract.Counts{}, true},
		{contract.ApproveAll, contract.ActionMove, contract.Counts{}, true},
		{contract.ApproveAll, contract.ActionTargets, contract.Counts{}, false},
		{contract.ApproveDestructive, contract.ActionForget, contract.Counts{}, true},
		{contract.ApproveDestructive, contract.ActionReplace, contract.Counts{Replace: 1}, true},
		{contract.ApproveDestructive, contract.ActionImport, contract.Counts{Import: 1}, false},
	} {
		h := deployed(t)
		h.changes = test.changes
		h.edit(requiring(test.approval))
		h.ask("op", test.action)
		h.advance(time.Hour)
		assert.Equal(t, test.waits, len(h.runs(contract.Operate)) == 0, "%+v", test)
	}
}

func TestApprovalsOfAnOperationAndOfTheStackAreApart(t *testing.T) {
	h, own := awaiting(t)
	h.ask("op", contract.ActionImport)
	h.advance(aRun)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	id := h.record.OperationPlan().ID
	assert.Contains(t, h.record.Status.Message, "The StackOperation op is to import bucket. The plan "+id)
	h.requireIdle()

	h.observe(func(d *contract.Desired) { d.Requests.Approve = own })
	h.advance(time.Hour)
	require.Equal(t, []contract.Operation{contract.Plan, contract.PlanOperation}, h.engines())

	h.signal(contract.ApproveSignal, id)
	h.advance(time.Hour)
	h.requireEnd("op", contract.Succeeded, "")
	assert.Equal(t, contract.BySignal, h.record.LastRun().Approver.Route)
	assert.Equal(t, []contract.Operation{contract.Plan, contract.PlanOperation, contract.Operate, contract.Plan}, h.engines())
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
	assert.NotEqual(t, own, h.record.Plan.ID, "the state that it was approved for has gone")
}

func TestAnApprovalInACommitHoldsForAnOperationWithTheSamePlan(t *testing.T) {
	for revision, holds := range map[string]bool{"r1+approval": true, "r2": false} {
		h := deployed(t)
		h.edit(requiring(contract.ApproveAll))
		h.ask("op", contract.ActionReplace)
		h.advance(aRun)
		id := h.record.OperationPlan().ID
		h.observe(commit(revision), func(d *contract.Desired) { d.Requests.ApproveInSpec = id })
		h.advance(time.Hour)
		assert.Equal(t, holds, h.endOf("op").Outcome == contract.Succeeded, revision)
	}
}

func TestARefusedOperationLeavesTheStacksPlanWaiting(t *testing.T) {
	h, own := awaiting(t)
	h.script(planOperationActivity, isWrong)
	h.ask("op", contract.ActionMove)
	h.advance(time.Hour)
	h.requireEnd("op", contract.Failed, contract.ReasonOperationRefused)
	assert.Equal(t, "No such address.", h.endOf("op").Message)
	assert.Equal(t, own, h.record.Plan.ID)
	assert.Nil(t, h.record.Setback)
	assert.Equal(t, []contract.Operation{contract.Plan, contract.PlanOperation}, h.engines())
}

func TestAnOperationWhosePlanHasChangedIsPlannedAgain(t *testing.T) {
	t.Run("and asks again", func(t *testing.T) {
		h := deployed(t)
		h.edit(requiring(contract.ApproveAll))
		h.script(operateActivity, blockedBy(contract.ReasonPlanChanged))
		h.ask("op", contract.ActionForget)
		h.advance(aRun)
		first := h.record.OperationPlan().ID
		h.observe(func(d *contract.Desired) { d.Requests.Approve = first })
		h.advance(time.Hour)
		h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
		assert.Contains(t, h.record.Status.Message, "Something is in the way.")
		h.signal(contract.ApproveSignal, h.record.OperationPlan().ID)
		h.advance(aRun)
		h.requireEnd("op", contract.Succeeded, "")
	})
	t.Run("but not for ever", func(t *testing.T) {
		h := deployed(t)
		h.always(operateActivity, blockedBy(contract.ReasonPlanChanged))
		h.ask("op", contract.ActionRefresh)
		h.advance(time.Hour)
		h.requireEnd("op", contract.Failed, contract.ReasonPlanChanged)
		assert.Len(t, h.runs(contract.Operate), 3)
		h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	})
}

func TestAnOperationGoesAheadOfABackOffAndTheStackThenRetries(t *testing.T) {
	h := stalledOnACommit(t)
	applies, failures := len(h.runs(contract.Apply)), h.record.Setback.Failures
	h.script(operateActivity, fails)
	h.ask("fails", contract.ActionMove)
	h.ask("cures", contract.ActionImport)
	h.advance(anOperation)
	h.requireEnd("fails", contract.Failed, contract.ReasonRunFailed)
	assert.Equal(t, failures, h.record.Setback.Failures)

	h.always(applyActivity, succeeds)
	h.advance(anOperation + 2*aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	assert.Len(t, h.runs(contract.Apply), applies+1)
	assert.Equal(t, "r2", h.runs(contract.Operate)[1].Target.Change.Revision)
}

func TestAnOperationUsesWhatWasDeployedIfTheSpecIsBroken(t *testing.T) {
	for name, spoil := range map[string]func(*harness){
		"inputs":        func(h *harness) { h.object.Problem = contract.Problemf(contract.ReasonSpecInvalid, "No such Secret.") },
		"source":        func(h *harness) { h.always(contract.FetchActivity, sourceIsDown) },
		"program":       func(h *harness) { h.script(planOperationActivity, failsEarly) },
		"another stack": func(h *harness) { inputs("prod", 1)(&h.object) },
	} {
		for _, action := range actions {
			t.Run(name+" "+string(action), func(t *testing.T) {
				h := deployed(t)
				spoil(h)
				commit("r2")(&h.object)
				h.ask("op", action)
				h.advance(2 * anOperation)
				if action == contract.ActionTargets {
					assert.Equal(t, contract.Failed, h.endOf("op").Outcome)
					assert.Empty(t, h.runs(contract.Operate))
					return
				}
				h.requireEnd("op", contract.Succeeded, "")
				assert.Equal(t, h.runs(contract.Apply)[0].Target, h.runs(contract.Operate)[0].Target)
			})
		}
	}
}

func TestAnOperationWorksBeforeAnyApplyHasSucceeded(t *testing.T) {
	for _, spec := range []func(*contract.Desired){commit("r1"), broken} {
		h := newHarness(t)
		h.always(applyActivity, failsEarly)
		h.observe()
		h.advance(aRun)
		h.observe(spec)
		h.script(operateActivity, succeeds.leavingState("imported", true))
		h.ask("op", contract.ActionImport)
		h.advance(2 * anOperation)
		h.requireEnd("op", contract.Succeeded, "")
		h.remove()
		h.advance(aRun)
		h.requireFinalized(contract.ReasonNeverApplied)
	}

	h := newHarness(t)
	h.observe(broken)
	h.ask("op", contract.ActionImport)
	h.advance(moment)
	h.requireEnd("op", contract.Failed, contract.ReasonOperationRefused)
	assert.Contains(t, h.endOf("op").Message, "No such Secret.")
}

func TestAllQueuedOperationsGoFirstOnResume(t *testing.T) {
	h := deployed(t)
	h.edit(suspend, commit("r2"))
	h.ask("first", contract.ActionMove)
	h.ask("second", contract.ActionMove)
	h.advance(time.Hour)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonSuspended)
	assert.Contains(t, h.record.Status.Message, "StackOperation first")

	h.queueLags = true
	h.edit(func(d *contract.Desired) { d.Policy.Suspend = false })
	h.advance(time.Hour)
	h.queueLags = false
	h.observe()
	h.advance(time.Hour)
	assert.Equal(t, []contract.Operation{
		contract.Apply, contract.PlanOperation, contract.Operate, contract.PlanOperation, contract.Operate, contract.Plan, contract.Apply,
	}, h.engines())
	assert.Equal(t, "r2", h.runs(contract.Operate)[0].Target.Change.Revision)
}

func TestAnOperationWaitsForTheRunInFlightAndForItsResumption(t *testing.T) {
	h := deployed(t)
	h.script(applyActivity, isLost.taking(time.Minute))
	h.observe(commit("r2"))
	h.advance(aRun)
	h.ask("op", contract.ActionRefresh)
	h.advance(moment)
	assert.Contains(t, h.record.Status.Next, "StackOperation op")
	h.advance(time.Hour)
	assert.Equal(t, []contract.Operation{contract.Apply, contract.Apply, contract.Apply, contract.PlanOperation, contract.Operate}, h.engines())
}

func TestOnlyAnEditOfTheStatePassesInterruptedCreates(t *testing.T) {
	h := deployed(t, func(d *contract.Desired) { d.Policy.HoldOnInterruptedCreate = true })
	h.ask("unaware", contract.ActionReplace)
	h.script(operateActivity, isHeld)
	h.advance(anOperation)
	h.requireEnd("unaware", contract.Failed, contract.ReasonOperationRefused)
	assert.True(t, h.runs(contract.Operate)[0].HoldOnInterruptedCreate)

	h.script(applyActivity, isHeld)
	h.observe(commit("r2"))
	h.advance(aRun)
	h.ask("aware", contract.ActionTargets)
	h.ask("edit", contract.ActionImport)
	h.advance(time.Hour)
	assert.Contains(t, h.endOf("aware").Message, "holdfast resolve")
	h.requireEnd("edit", contract.Succeeded, "")
	assert.False(t, h.runs(contract.Operate)[1].HoldOnInterruptedCreate)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
}

func TestAnOperationWhosePlanFailsNamesThatRun(t *testing.T) {
	h := deployed(t)
	h.script(planOperationActivity, fails)
	h.ask("op", contract.ActionReplace)
	h.advance(time.Hour)
	assert.Equal(t, h.runs(contract.PlanOperation)[0].Run, h.endOf("op").PlanRun)
}

func TestTheRepairIsNotBlamedOnALaterOperation(t *testing.T) {
	h := deployed(t)
	h.script(operateActivity, fails)
	h.ask("broken", contract.ActionReplace)
	h.ask("innocent", contract.ActionRefresh)
	h.advance(time.Hour)
	assert.Equal(t, "one of the last StackOperations has left it not up to date", h.record.LastOwnRun().Cause)
}

func TestATargetedUpdateDoesNotMakeTheStackUpToDate(t *testing.T) {
	h := deployed(t)
	commit("r2")(&h.object)
	h.ask("op", contract.ActionTargets)
	h.advance(aRun + time.Second)
	assert.Equal(t, "r2", h.record.Deployed.Change.Revision)
	h.observe(commit("r1"))
	h.advance(time.Hour)
	h.requireEnd("op", contract.Succeeded, "")
	assert.Equal(t, []string{"r1", "r1"}, appliedRevisions(h), "the cloud had a part of r2")
	assert.Contains(t, h.runs(contract.Apply)[1].Cause, "StackOperation op")
}

func TestAnEmptyUpdateOfTargetsDoesNotMakeAnUnapprovedChangeTheDeployedOne(t *testing.T) {
	h := deployed(t)
	h.edit(requiring(contract.ApproveAll), commit("r2"))
	h.advance(time.Hour)
	h.changes = contract.Counts{}
	h.ask("op", contract.ActionTargets)
	h.advance(runTime + time.Second)
	h.changes = contract.Counts{Update: 1}
	h.advance(time.Hour)
	h.requireEnd("op", contract.Succeeded, "")
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)

	h.remove()
	h.advance(time.Hour)
	assert.Equal(t, "r1", h.runs(contract.Destroy)[0].Target.Change.Revision)
}

func TestAReplaceIsFollowedByTheChecks(t *testing.T) {
	h := deployed(t)
	h.edit(func(d *contract.Desired) { d.Policy.Health = contract.HealthPolicy{Checks: "checks", Interval: day} })
	h.advance(aRun)
	h.always(contract.HealthActivity, isIll)
	h.ask("op", contract.ActionReplace)
	h.advance(anOperation)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonUnhealthy)
}

func TestOnlyANewChangeWaitsForPrerequisites(t *testing.T) {
	h := deployed(t)
	h.observe(needs(contract.Prerequisite{Object: other, Unmet: "is not ready"}))
	h.ask("deployed", contract.ActionReplace)
	h.advance(anOperation)
	h.requireEnd("deployed", contract.Succeeded, "")

	h.observe(commit("r2"))
	h.ask("edit", contract.ActionForget)
	h.ask("new", contract.ActionTargets)
	h.advance(time.Hour)
	h.requireEnd("edit", contract.Succeeded, "")
	h.requireStatus(contract.PhaseWaiting, contract.ReasonPrerequisite)
	assert.Len(t, h.runs(contract.PlanOperation), 2)
}

func TestAnOperationIsRefusedWhereNothingMayBeDeployed(t *testing.T) {
	for name, change := range map[string]func(*contract.Desired){
		"held":    func(d *contract.Desired) { d.Promotion = contract.Promotion{None: true, Held: "a new object"} },
		"preview": previewing(true),
		"foreign": claiming(contract.ClaimOwns),
	} {
		h := newHarness(t)
		change(&h.object)
		h.ask("op", contract.ActionTargets)
		h.advance(time.Hour)
		h.requireEnd("op", contract.Failed, contract.ReasonOperationRefused)
		assert.Empty(t, h.runs(contract.PlanOperation), name)
	}
}

func TestAReplaceThatDoesNotSucceed(t *testing.T) {
	stoppedEarly := contract.Result{Outcome: contract.Interrupted, ReachedNoResource: true}
	for name, test := range map[string]struct {
		reply   reply
		outcome contract.Outcome
		reason  contract.Reason
		repairs bool
	}{
		"fails before any resource":      {failsEarly, contract.Failed, contract.ReasonRunFailed, false},
		"fails at a resource":            {fails, contract.Failed, contract.ReasonRunFailed, true},
		"is stopped at a resource":       {isDrained, contract.Failed, contract.ReasonInterrupted, true},
		"is stopped before any resource": {reply{Result: stoppedEarly}, contract.Succeeded, "", false},
		"is lost":                        {isLost, contract.Failed, contract.ReasonInterrupted, true},
		"is lost before any resource":    {isLost.afterRecording(stoppedEarly), contract.Succeeded, "", false},
		"is lost after its success":      {isLost.afterRecording(succeeds.Result), contract.Succeeded, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t)
			h.script(operateActivity, test.reply)
			h.ask("op", contract.ActionReplace)
			h.advance(time.Hour)
			h.requireEnd("op", test.outcome, test.reason)
			h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
			assert.Equal(t, test.repairs, len(h.runs(contract.Apply)) == 2)
			if test.repairs {
				assert.Contains(t, h.endOf("op").Message, "It is not repeated")
				assert.Equal(t, test.reason == contract.ReasonInterrupted, h.runs(contract.Apply)[1].ApplyInterrupted)
			}
		})
	}
}

func TestANewWorkflowDoesNotRepeatAReplace(t *testing.T) {
	for name, test := range map[string]struct {
		lose    func(*harness)
		outcome contract.Outcome
		reason  contract.Reason
	}{
		"with no result": {(*harness).rebuild, contract.Failed, contract.ReasonInterrupted},
		"with a result":  {func(h *harness) { h.replace(h.endedAs(succeeds), commit("r2")) }, contract.Succeeded, ""},
		"with a later result": {func(h *harness) {
			h.ledger[h.record.Current.Ticket] = succeeds.Result
			h.replace(contract.PendingInputs{}, broken)
		}, contract.Succeeded, ""},
		"deleted and created again": {func(h *harness) {
			h.asked = nil
			h.rebuild()
			h.advance(moment)
			h.ask("op", contract.ActionReplace)
		}, contract.Failed, contract.ReasonInterrupted},
	} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t)
			h.ask("op", contract.ActionReplace)
			h.advance(runTime + time.Second)
			h.requireStatus(contract.PhaseRunning, contract.ReasonOperating)
			test.lose(h)
			h.advance(time.Hour)
			h.requireEnd("op", test.outcome, test.reason)
		})
	}
}

func TestALostEditOfTheStateGoesOnOnlyIfItsPlanHolds(t *testing.T) {
	for reason, second := range map[contract.Reason]reply{"": succeeds, contract.ReasonInterrupted: isWrong} {
		h := deployed(t)
		h.script(operateActivity, isLost, second)
		h.ask("op", contract.ActionForget)
		h.advance(time.Hour)
		h.requireEnd("op", second.Outcome, reason)
		attempts := h.runs(contract.Operate)
		assert.Equal(t, []string{attempts[0].Run, attempts[0].Reviewed.ID}, []string{attempts[1].Run, attempts[1].Reviewed.ID})
		assert.Len(t, h.runs(contract.Apply), 1)
	}
}

func TestARestoreOfEtcdRepeatsNoOperation(t *testing.T) {
	h := deployed(t)
	h.ask("op", contract.ActionReplace)
	h.advance(moment)
	restore := h.backUpEtcd()
	h.advance(anOperation)
	restore()
	h.advance(time.Hour)
	h.requireEnd("op", contract.Succeeded, "")
	assert.Len(t, h.runs(contract.Operate), 1)
}

func TestABarredOperationIsRemembered(t *testing.T) {
	key := contract.StackOperation{Name: "op", Action: contract.ActionReplace, Addresses: []string{"bucket"}}.Key()
	h := deployed(t, func(d *contract.Desired) { d.Operations.Barred = []contract.OperationKey{key} })
	h.object.Operations.Barred = nil
	h.ask("op", contract.ActionReplace)
	h.advance(time.Hour)
	assert.Empty(t, h.runs(contract.PlanOperation))
}

func TestTheEndedOperationsAreBounded(t *testing.T) {
	h := deployed(t)
	for i := range maxEndedOperations + 1 {
		h.ask(fmt.Sprint("op-", i), contract.ActionRefresh)
		h.advance(anOperation)
		h.withdraw(fmt.Sprint("op-", i))
	}
	require.Len(t, h.record.EndedOperations, maxEndedOperations)
	assert.NotEmpty(t, h.record.EndedOperations[maxOperationReports-1].Message)
	assert.Empty(t, h.record.EndedOperations[maxOperationReports].Message)
	assert.Equal(t, contract.Apply, h.record.LastOwnRun().Operation)
}

func TestAnOperationWaitsForALockUntilItIsOverridden(t *testing.T) {
	h := deployed(t)
	h.always(operateActivity, isLocked)
	h.ask("op", contract.ActionReplace)
	h.advance(10 * time.Minute)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonLocked)
	assert.Nil(t, h.record.Setback)

	h.observe(func(d *contract.Desired) { d.Requests.Unlock, d.Requests.Locks = "now", []string{"lock-1"} })
	h.always(operateActivity, succeeds)
	h.advance(2 * aRun)
	h.requireEnd("op", contract.Succeeded, "")
	attempts := h.runs(contract.Operate)
	assert.Equal(t, []string{"lock-1"}, attempts[len(attempts)-1].LocksToBreak)
}

func TestCancelEndsAnOperationAndNotTheStack(t *testing.T) {
	for name, test := range map[string]struct {
		approval contract.Approval
		after    time.Duration
		applies  int
	}{
		"planning": {"", time.Second, 1}, "waiting": {contract.ApproveAll, time.Hour, 1}, "running": {"", runTime + time.Second, 2},
	} {
		t.Run(name, func(t *testing.T) {
			h := deployed(t)
			h.edit(requiring(test.approval))
			h.ask("op", contract.ActionReplace)
			h.advance(test.after)
			h.signal(contract.CancelSignal, nil)
			h.advance(time.Hour)
			h.requireEnd("op", contract.Cancelled, contract.ReasonCancelled)
			h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
			assert.Len(t, h.runs(contract.Apply), test.applies)
		})
	}
}

func TestDeletingAnOperationWithdrawsItUntilItHasBegun(t *testing.T) {
	h := deployed(t)
	h.ask("op", contract.ActionReplace)
	h.advance(time.Second)
	h.withAnswer(contract.BeginActivity, func() { h.withdraw("op") })
	h.advance(time.Hour)
	assert.Empty(t, h.runs(contract.Operate))
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)

	h.ask("op", contract.ActionReplace)
	h.advance(runTime + time.Second)
	h.withdraw("op")
	h.advance(time.Hour)
	h.requireEnd("op", contract.Succeeded, "")
}

func TestAnEditOfTheStateIsNoLoss(t *testing.T) {
	h := newHarness(t)
	h.script(applyActivity, succeeds.leavingState("both", true))
	h.observe()
	h.advance(aRun)
	h.script(operateActivity, succeeds.leavingState("none", false))
	h.ask("op", contract.ActionForget)
	h.advance(anOperation)
	h.observe(commit("r2"))
	h.advance(aRun)

	assert.Equal(t, "both", h.runs(contract.Operate)[0].ExpectedManaged, "the runner keeps a real loss in view")
	next := h.runs(contract.Apply)[1]
	assert.True(t, next.StateExpected)
	assert.False(t, next.ResourcesExpected)
	assert.Equal(t, "none", h.record.Managed)
}

func TestAnImportPutsOnlyTheProgramsReplacementsInDoubt(t *testing.T) {
	h := deployed(t)
	h.ask("import", contract.ActionImport)
	h.changes = contract.Counts{Replace: 1}
	h.ask("replace", contract.ActionReplace)
	h.advance(time.Hour)
	h.requireEnd("replace", contract.Succeeded, "")
	h.observe(commit("r2"))
	h.advance(time.Hour)
	h.requireStatus(contract.PhaseWaiting, contract.ReasonAwaitingApproval)
}

func TestOperationsDuringADeletion(t *testing.T) {
	stuck := func(t *testing.T, approval contract.Approval) *harness {
		h := deployed(t)
		h.always(destroyActivity, fails)
		h.remove(requiring(approval))
		h.advance(time.Hour)
		return h
	}
	t.Run("a forget lets the destroy succeed at once", func(t *testing.T) {
		h := stuck(t, "")
		h.always(destroyActivity, succeeds)
		h.ask("replace", contract.ActionReplace)
		h.ask("forget", contract.ActionForget)
		h.advance(anOperation + aRun)
		h.requireEnd("replace", contract.Failed, contract.ReasonOperationRefused)
		h.requireEnd("forget", contract.Succeeded, "")
		h.requireFinalized()
	})
	t.Run("a refresh can be approved between the attempts", func(t *testing.T) {
		h := stuck(t, contract.ApproveAll)
		h.ask("op", contract.ActionRefresh)
		destroys := len(h.runs(contract.Destroy))
		h.advance(time.Hour)
		assert.Greater(t, len(h.runs(contract.Destroy)), destroys)
		h.signal(contract.ApproveSignal, h.record.OperationPlan().ID)
		h.advance(time.Minute)
		h.requireEnd("op", contract.Succeeded, "")
	})
	t.Run("one that came first goes first", func(t *testing.T) {
		h := deployed(t)
		h.ask("op", contract.ActionForget)
		h.advance(time.Second)
		h.remove()
		h.advance(time.Minute)
		assert.Equal(t, []contract.Operation{contract.Apply, contract.PlanOperation, contract.Operate, contract.Destroy}, h.engines())
	})
	t.Run("none outlasts the deadline", func(t *testing.T) {
		h := stuck(t, "")
		h.always(operateActivity, isLocked)
		h.edit(finalizeTimeout(70 * time.Minute))
		h.ask("op", contract.ActionForget)
		h.advance(time.Hour)
		h.requireFinalized(contract.ReasonFinalizeTimeout)
	})
}
