package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// concludeAttempt records the result of an attempt at the current run. The requests are the annotations as they were when
// the attempt began.
func (m *memory) concludeAttempt(result contract.Result, requests contract.Requests, now time.Time) {
	current := *m.Record.Current
	result = withReason(result, current.Operation)
	m.emit(result.Events...)
	if result.WorkerLost {
		m.countLostAttempt()
	}
	m.Record.Site = cmp.Or(result.Site, m.Record.Site)
	// A plan for another stack says nothing about the deployed stack's state.
	onDeployed := current.Operation.Locks() || current.Operation == contract.ReadState || current.Operation == contract.PlanOperation
	if onDeployed || m.Record.Deployed == nil || m.Record.FetchedDeployedStack() {
		m.recordStateSummary(result.State)
	}
	if current.Fallback != nil && result.ReachedNoResource && result.Outcome != contract.Succeeded {
		m.Record.Deployed = current.Fallback.Deployed
	}
	m.Record.ResourcesFoundIn = m.foundIn(result.State)
	if result.Reason == contract.ReasonNeedsApproval {
		m.Record.ApprovalCause = result.Message
	}
	tookEffect := result.ReachedResources || result.Outcome == contract.Succeeded
	if m.Record.Deploys(current.Operation) && m.Record.Deployed != nil && tookEffect && !result.MayHaveNoState {
		m.confirmDeployment()
	}
	if current.Operation.Locks() && tookEffect {
		m.Record.Tool = cmp.Or(result.Tool, m.Record.Tool)
	}
	m.recordEffectOnState(result, current.Operation, now)
	if current.Operation.OfStackOperation() {
		m.concludeOperationAttempt(result, now)
		return
	}
	m.recordPastPlan(result, now)
	if current.Operation == contract.Apply && result.Outcome == contract.Succeeded {
		m.endRestore(m.Record.Plan != nil && m.Record.Plan.Approved)
		m.Record.ApplyInterrupted, m.Record.Imported, m.Record.ApprovalCause = false, false, ""
		m.Record.Cautions, m.Record.Memo = contract.Cautions{}, result.Memo
	}
	// Only an apply that is to be resumed keeps its plan. After any other, what remains is planned and approved again.
	resumable := result.Outcome == contract.Interrupted || result.Outcome == contract.Blocked && !needsNewPlan(result.Reason) ||
		result.Reason == contract.ReasonWriteRefused && result.ReachedNoResource
	if current.Operation == contract.Apply && !resumable {
		m.Record.Plan = nil
	}

	switch {
	case current.Operation == contract.Plan && result.Outcome == contract.Succeeded:
		m.concludePlan(result, now)
	case current.Operation == contract.ReadState:
		m.Record.Current = nil
		m.TriedFinalRead = true
	case current.Operation == contract.Resolve:
		m.Record.Handled.Resolve = requests.Resolve
		imports := slices.ContainsFunc(requests.Resolutions, func(r contract.Resolution) bool { return r.ImportID != "" })
		m.Record.Imported = m.Record.Imported || imports
		m.concludeResolve(result, now)
	case result.Outcome == contract.Succeeded:
		m.recordSuccess(result, now)
	case result.Outcome == contract.Failed, result.Outcome == contract.Cancelled:
		m.emit(eventOf(result, current.Operation, true))
		m.recordSetback(current.Change, current.Operation, result, now)
		m.endRun(result, now)
	default:
		if last := m.Record.Setback; last == nil || last.Reason != result.Reason {
			m.emit(eventOf(result, current.Operation, result.Outcome == contract.Blocked))
		}
		m.recordSetback(current.Change, current.Operation, result, now)
		if result.Reason == contract.ReasonNeedsApproval {
			m.giveUpRun(contract.Failed, "It needs an approved plan.", now)
			return
		} else if result.Reason != contract.ReasonPlanChanged {
			m.endAttempt(result.Outcome)
			return
		}
		// The next plan belongs to another run. This run did not do its job, so it ends as failed, but uses up no retry.
		result.Outcome = contract.Failed
		m.endRun(result, now)
	}
}

// needsNewPlan reports whether the reason blocks an apply until there is another plan.
func needsNewPlan(reason contract.Reason) bool {
	return reason == contract.ReasonPlanChanged || reason == contract.ReasonNeedsApproval
}

// recordPastPlan records the plan that the current run made, if the result has one.
func (m *memory) recordPastPlan(result contract.Result, now time.Time) {
	if result.Planned == nil {
		return
	}
	current := m.Record.Current
	plan := &contract.PastPlan{
		Planned: *result.Planned, Revision: current.Revision, Generation: current.Generation, At: now, Refresh: m.correctingDrift(),
	}
	plan.Saved = "" // It is kept only while the plan is pending.
	m.Record.LastPlan = plan
	if current.Operation == contract.Apply && result.Outcome == contract.Succeeded && plan.Changes != (contract.Counts{}) {
		m.Record.Applied = plan
	}
}

// recordSuccess ends an apply, a preview or a destroy that has succeeded.
func (m *memory) recordSuccess(result contract.Result, now time.Time) {
	current := *m.Record.Current
	m.Record.Setback = nil
	m.emit(contract.Event{
		Reason: contract.ReasonRunSucceeded, Operation: current.Operation,
		Message: fmt.Sprintf("The %s succeeded%s: %s.", current.Operation, atRevision(current.Revision), result.Changes),
	})
	if current.Operation == contract.Destroy {
		m.inform(contract.ReasonDestroyed, "Destroyed the stack %s.", m.Record.Identity())
		m.Record.Destroyed, m.Record.Leftovers = true, result.Leftovers
		m.Record.Outputs, m.Record.Inventory = "", ""
	} else {
		// An approved apply is of the revision that was reviewed, which need not be the newest.
		ran := *m.Record.Fetched
		if current.Operation == contract.Apply {
			ran = m.Record.Deployed.Fetched
			m.forgetChecks()
		}
		if current.Operation == contract.Apply || result.Outputs != "" {
			m.recordOutputs(result)
		}
		m.Record.Reconciled = &contract.Reconciled{Change: ran.Change, TriggerPathsDigest: ran.TriggerPathsDigest, RanAt: now}
		m.Record.SucceededRevision = current.Revision
	}
	m.endRun(result, now)
}

// recordOutputs records what a run that has succeeded left in the state.
func (m *memory) recordOutputs(result contract.Result) {
	m.Record.Outputs, m.Record.OutputsLost, m.Record.Inventory = result.Outputs, result.Outputs == "", result.Inventory
	m.markStored(result.Outputs)
}

// concludeResolve ends a Resolve after one attempt, whatever the outcome. The person who asked can read the result in
// the history.
func (m *memory) concludeResolve(result contract.Result, now time.Time) {
	if s := m.Record.Setback; s != nil && s.Reason == contract.ReasonInterruptedCreates && result.State != nil {
		m.retryAt(now) // Retry even if some creates remain, so that the status names only those.
	}
	if !result.ReachedNoResource || result.State != nil {
		m.Record.Plan = nil // The plan would create what has been imported.
	}
	if result.Outcome == contract.Succeeded {
		m.inform(contract.ReasonResolving, "Settled interrupted creates; %d remain.", len(m.Record.Interrupted))
	} else {
		m.warn(contract.ReasonResolving, "Could not settle interrupted creates: %s", result.Message)
		result.Outcome = contract.Failed
	}
	m.endRun(result, now)
}

// withReason gives a result the reason and message that only the workflow knows.
func withReason(result contract.Result, operation contract.Operation) contract.Result {
	switch result.Outcome {
	case contract.Cancelled:
		result.Reason, result.Detail, result.Message = contract.ReasonCancelled, "", "The run was cancelled."
	case contract.Interrupted:
		result.Reason = contract.ReasonInterrupted
	case contract.Failed:
		if operation == contract.Preview && result.Reason == contract.ReasonRunFailed {
			result.Reason = contract.ReasonPreviewFailed
		}
	case contract.Succeeded, contract.Blocked:
	}
	return result
}
