package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	maxHistory = 5
	// maxHistoryMessage keeps the record small. The setback holds the whole of the last.
	maxHistoryMessage = 1024
)

// deploy records the change as deployed. If the object had deployed another stack, it returns
// that one's identity, and that one as an orphan unless its state has moved.
func (m *memory) deploy(fetched contract.Fetched, attempted bool) (left contract.Identity, abandoned *contract.Orphan) {
	deployment := contract.Deployment{Fetched: fetched, Attempted: attempted, Prerequisites: m.prerequisites(), Pool: m.Desired.Policy.Pool}
	old := m.Record.Deployed
	if old != nil && !old.Identity.CouldBe(fetched.Identity) {
		left, abandoned = old.Identity, m.leave(fetched.Identity)
	}
	if old != nil && abandoned == nil {
		deployment.Confirmed, deployment.Populated, deployment.InheritedDoubt = old.Confirmed, old.Populated, old.InDoubt()
	}
	m.Record.Deployed = &deployment
	return left, abandoned
}

// confirm notes that the deployment's state exists.
func (m *memory) confirm() {
	deployment := *m.Record.Deployed
	deployment.Confirmed, deployment.InheritedDoubt = true, false
	m.Record.Deployed = &deployment
}

// concludeRun takes in the result of an attempt at the current run, which began
// with these requests in view.
func (m *memory) concludeRun(result contract.Result, requests contract.Requests, now time.Time) {
	current := *m.Record.Current
	result = explain(result, current.Operation)
	m.emit(result.Events...)
	// A plan for another stack knows nothing of what the deployed one lacks.
	if current.Operation.Locks() || current.Operation == contract.ReadState || m.Record.Deployed == nil || m.Record.FetchedDeployedStack() {
		m.survey(result.State)
	}
	if current.Fallback != nil && result.ReachedNoResource && result.Outcome != contract.Succeeded {
		m.Record.Deployed = current.Fallback.Deployed
	}
	if m.Record.Found = m.foundIn(result.State); result.Reason == contract.ReasonNeedsApproval {
		m.Record.ApprovalCause = result.Message
	}
	if current.Operation == contract.Apply && m.Record.Deployed != nil && (result.ReachedResources || result.Outcome == contract.Succeeded) && !result.MayHaveNoState {
		m.confirm()
	}
	if current.Operation.Locks() && (result.ReachedResources || result.Outcome == contract.Succeeded) {
		m.Record.Tool = cmp.Or(result.Tool, m.Record.Tool)
	}
	m.noteState(result, current.Operation, now)
	m.notePlan(result, now)
	if current.Operation == contract.Apply && result.Outcome == contract.Succeeded {
		m.endRestore(m.Record.Plan != nil && m.Record.Plan.Approved)
		m.Record.ApplyInterrupted, m.Record.Imported, m.Record.ApprovalCause = false, false, ""
	}
	// Only an apply that is to be resumed keeps its plan. After any other, what remains is asked for again.
	resumable := result.Outcome == contract.Interrupted || result.Outcome == contract.Blocked && !replans(result.Reason) ||
		result.Reason == contract.ReasonWriteRefused && result.ReachedNoResource
	if current.Operation == contract.Apply && !resumable {
		m.Record.Plan = nil
	}

	switch {
	case current.Operation == contract.Plan && result.Outcome == contract.Succeeded:
		m.concludePlan(*result.Planned, m.showsMove(result))
	case current.Operation == contract.ReadState:
		m.Record.Current, m.Surveyed = nil, true
	case current.Operation == contract.Resolve:
		m.Record.Handled.Resolve = requests.Resolve
		m.Record.Imported = m.Record.Imported || slices.ContainsFunc(requests.Resolutions, func(r contract.Resolution) bool { return r.ImportID != "" })
		m.concludeResolve(result, now)
	case result.Outcome == contract.Succeeded:
		m.succeed(result, now)
	case result.Outcome == contract.Failed, result.Outcome == contract.Cancelled:
		m.emit(eventOf(result, current.Operation, true))
		m.suffer(current.Change, current.Operation, result, now)
		m.endRun(result, now)
	default:
		if last := m.Record.Setback; last == nil || last.Reason != result.Reason {
			m.emit(eventOf(result, current.Operation, result.Outcome == contract.Blocked))
		}
		m.suffer(current.Change, current.Operation, result, now)
		if result.Reason == contract.ReasonNeedsApproval {
			m.Record.Current = nil
			return
		} else if result.Reason != contract.ReasonPlanChanged {
			m.pause(result.Outcome)
			return
		}
		// The next plan is another run's. This one did not do its job, though it uses up no retry.
		result.Outcome = contract.Failed
		m.endRun(result, now)
	}
}

// replans is true of what blocks an apply until there is another plan.
func replans(reason contract.Reason) bool {
	return reason == contract.ReasonPlanChanged || reason == contract.ReasonNeedsApproval
}

// foundIn is the stack in which an object that has not deployed has seen resources, given a new survey.
func (m *memory) foundIn(survey *contract.StateSummary) contract.Identity {
	switch r := m.Record; {
	case r.Deployed != nil && r.Deployed.Confirmed, survey != nil && !survey.Populated:
		return contract.Identity{}
	case survey != nil && r.Deployed == nil:
		return r.Identity()
	}
	return m.Record.Found
}

func eventOf(result contract.Result, operation contract.Operation, warning bool) contract.Event {
	return contract.Event{Warning: warning, Reason: result.Reason, Detail: result.Detail, Operation: operation, Message: result.Message}
}

// noteState keeps track of what an attempt may have done to the state, by which one that is empty or older is later known for a loss.
func (m *memory) noteState(result contract.Result, operation contract.Operation, now time.Time) {
	if m.Record.Deployed == nil || !operation.Locks() || result.ReachedNoResource && result.State == nil {
		return
	}
	if operation == contract.Apply && !result.ReachedNoResource && (result.Outcome != contract.Succeeded || result.Changes.Create+result.Changes.Replace > 0) {
		m.Record.LastCreation = now
	}
	if operation == contract.Apply && !result.ReachedNoResource && result.Outcome != contract.Succeeded {
		stopped := result.Outcome != contract.Failed || result.TimedOut || result.Reason == contract.ReasonOutOfMemory
		m.Record.ApplyInterrupted = m.Record.ApplyInterrupted || stopped
		m.Record.StateUnread = m.Record.StateUnread || stopped && result.State == nil
	}
	if !result.ReachedNoResource && (result.State == nil || result.State.Managed == "") {
		m.Record.ManagedStale = m.Record.Managed != ""
	}
	deployment := *m.Record.Deployed
	deployment.Populated = result.State != nil && result.State.Populated
	m.Record.Deployed = &deployment
}

// notePlan remembers the plan that the current run made, if it tells of one.
func (m *memory) notePlan(result contract.Result, now time.Time) {
	if result.Planned == nil {
		return
	}
	current := m.Record.Current
	plan := &contract.PastPlan{Planned: *result.Planned, Revision: current.Revision, Generation: current.Generation, At: now, Refresh: m.correcting()}
	m.Record.LastPlan = plan
	if current.Operation == contract.Apply && result.Outcome == contract.Succeeded && plan.Changes != (contract.Counts{}) {
		m.Record.Applied = plan
	}
}

func (m *memory) succeed(result contract.Result, now time.Time) {
	current := *m.Record.Current
	m.Record.Setback = nil
	m.emit(contract.Event{
		Reason: contract.ReasonRunSucceeded, Operation: current.Operation,
		Message: fmt.Sprintf("The %s succeeded%s: %s.", current.Operation, atRevision(current.Revision), result.Changes),
	})
	if current.Operation == contract.Destroy {
		m.note(contract.ReasonDestroyed, "Destroyed the stack %s.", m.Record.Identity())
		m.Record.Destroyed, m.Record.Leftovers, m.Record.Outputs, m.Record.Inventory = true, result.Leftovers, "", ""
	} else {
		// An approved apply is of the revision that was reviewed, which need not be the newest.
		ran := *m.Record.Fetched
		if current.Operation == contract.Apply {
			ran = m.Record.Deployed.Fetched
			m.forgetChecks()
		}
		if current.Operation == contract.Apply || result.Outputs != "" {
			m.Record.Outputs, m.Record.OutputsLost, m.Record.Inventory = result.Outputs, result.Outputs == "", result.Inventory
			m.found(result.Outputs)
		}
		m.Record.Reconciled = &contract.Reconciled{Change: ran.Change, TriggerPathsDigest: ran.TriggerPathsDigest, RanAt: now}
		m.Record.SucceededRevision = current.Revision
	}
	m.endRun(result, now)
}

// concludeResolve gives a request one try, whose result its sender can read in the history.
func (m *memory) concludeResolve(result contract.Result, now time.Time) {
	if s := m.Record.Setback; s != nil && s.Reason == contract.ReasonInterruptedCreates && result.State != nil {
		m.retryAt(now) // Also if some remain, so that the status names only those.
	}
	if !result.ReachedNoResource || result.State != nil {
		m.Record.Plan = nil // It would create what has been imported.
	}
	if result.Outcome == contract.Succeeded {
		m.note(contract.ReasonResolving, "Settled interrupted creates; %d remain.", len(m.Record.Interrupted))
	} else {
		m.warn(contract.ReasonResolving, "Could not settle interrupted creates: %s", result.Message)
		result.Outcome = contract.Failed
	}
	m.endRun(result, now)
}

// pause ends the attempt in flight, and keeps its run current.
func (m *memory) pause(outcome contract.Outcome) {
	current := *m.Record.Current
	current.Outcome, current.Ticket, current.Fallback = outcome, "", nil
	m.Record.Current = &current
}

// endRun moves the current run into the history.
func (m *memory) endRun(result contract.Result, now time.Time) {
	m.pause(result.Outcome)
	ended := *m.Record.Current
	ended.Change, ended.EndedAt = contract.Change{}, now
	ended.Verb, ended.Permalink, ended.QueueWait = result.Verb, result.Permalink, result.QueueWait
	ended.Message = contract.Clip(result.Message, maxHistoryMessage)
	if result.Outcome == contract.Succeeded {
		ended.Message = result.Changes.String()
	}
	if ended.Operation == contract.Plan {
		m.Record.Current = nil // A plan is a step towards a run, and would push runs out of the history.
		return
	}
	history := append([]contract.Run{ended}, m.Record.History...)
	m.Record.Current, m.Record.History = nil, history[:min(len(history), maxHistory)]
}

// survey mirrors the state's interrupted creates, and warns of new ones.
func (m *memory) survey(found *contract.StateSummary) {
	if found == nil {
		return
	}
	var fresh []string
	for _, create := range found.Interrupted {
		if !slices.Contains(m.Record.Interrupted, create) {
			fresh = append(fresh, create.Resource)
		}
	}
	if len(fresh) > 0 {
		m.warn(contract.ReasonInterruptedCreates,
			"These may exist in the cloud and not in the state: %s. Settle them with `holdfast resolve`.", contract.List(fresh))
	}
	m.Record.Interrupted, m.Record.StateUnread = found.Interrupted, false
	if found.Managed != "" {
		m.noteManaged(*found)
	}
}

// noteManaged takes in a survey of the record's own stack that names what its state holds.
func (m *memory) noteManaged(found contract.StateSummary) {
	m.Record.Managed, m.Record.ManagedStale = found.Managed, false
	m.found(found.Managed)
	if deployed := m.Record.Deployed; deployed != nil && found.Populated && !deployed.Populated {
		amended := *deployed
		amended.Populated = true
		m.Record.Deployed = &amended
	}
}

// explain gives a result the reason and message that only the workflow knows.
func explain(result contract.Result, operation contract.Operation) contract.Result {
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
