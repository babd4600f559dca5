package workflows

import (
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

// deploy records the change as deployed. If the object had deployed another stack,
// it returns that one as an orphan.
func (m *memory) deploy(fetched contract.Fetched, attempted bool) (abandoned *contract.Orphan) {
	deployment := contract.Deployment{Fetched: fetched, Attempted: attempted, Prerequisites: m.prerequisites(), Pool: m.Desired.Policy.Pool}
	if old := m.Record.Deployed; old != nil && old.Identity.Admits(fetched.Identity) {
		deployment.Confirmed, deployment.Populated, deployment.Unproven = old.Confirmed, old.Populated, old.InDoubt()
	} else if old != nil {
		abandoned = &contract.Orphan{
			Reason: contract.ReasonIdentityChanged, Message: fmt.Sprintf("An edit moved it to the stack %s.", fetched.Identity),
			Deployment: *old, Interrupted: m.Record.Interrupted,
		}
		m.Record.Interrupted, m.Record.Outputs, m.Record.Settled, m.Record.Drift = nil, "", nil, nil
		m.Record.Inventory = ""
	}
	m.Record.Deployed = &deployment
	return abandoned
}

// confirm notes that the deployment's state exists.
func (m *memory) confirm() {
	deployment := *m.Record.Deployed
	deployment.Confirmed, deployment.Unproven = true, false
	m.Record.Deployed = &deployment
}

// concludeRun takes in the result of an attempt at the current run, which began
// with these requests in view.
func (m *memory) concludeRun(result contract.Result, requests contract.Requests, now time.Time) {
	current := *m.Record.Current
	result = explain(result, current.Operation)
	m.emit(result.Events...)
	// A plan for another stack knows nothing of what the deployed one lacks.
	if current.Operation.Locks() || m.Record.Deployed == nil || m.Record.FetchedDeployedStack() {
		m.survey(result.Survey)
	}
	if current.Fallback != nil && result.Untouched && result.Outcome != contract.Succeeded {
		m.Record.Deployed = current.Fallback.Deployed
	}
	if current.Operation == contract.Apply && m.Record.Deployed != nil && (result.Touched || result.Outcome == contract.Succeeded) && !result.Stateless {
		m.confirm()
	}
	m.noteState(result, current.Operation, now)
	m.notePlan(result, now)
	if current.Operation == contract.Apply && result.Outcome == contract.Succeeded {
		m.endRestore(m.Record.Plan != nil && m.Record.Plan.Approved)
	}
	// Only an apply that is to be resumed keeps its plan. After any other, what remains is asked for again.
	resumable := result.Outcome == contract.Interrupted || result.Outcome == contract.Blocked && result.Reason != contract.ReasonPlanChanged ||
		result.Reason == contract.ReasonWriteRefused && result.Untouched
	if current.Operation == contract.Apply && !resumable {
		m.Record.Plan = nil
	}

	switch {
	case current.Operation == contract.Plan && result.Outcome == contract.Succeeded:
		m.concludePlan(*result.Planned)
	case current.Operation == contract.Resolve:
		m.Record.Handled.Resolve = requests.Resolve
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
		if result.Reason != contract.ReasonPlanChanged {
			m.pause(result.Outcome)
			return
		}
		// The next plan is another run's. This one did not do its job, though it uses up no retry.
		result.Outcome = contract.Failed
		m.endRun(result, now)
	}
}

func eventOf(result contract.Result, operation contract.Operation, warning bool) contract.Event {
	return contract.Event{Warning: warning, Reason: result.Reason, Detail: result.Detail, Operation: operation, Message: result.Message}
}

// noteState keeps track of what an attempt may have done to the state, by which one that is empty or older is later known for a loss.
func (m *memory) noteState(result contract.Result, operation contract.Operation, now time.Time) {
	if m.Record.Deployed == nil || !operation.Locks() || result.Untouched && result.Survey == nil {
		return
	}
	if operation == contract.Apply && !result.Untouched && (result.Outcome != contract.Succeeded || result.Changes.Create+result.Changes.Replace > 0) {
		m.Record.LastCreation = now
	}
	deployment := *m.Record.Deployed
	deployment.Populated = result.Survey != nil && result.Survey.Populated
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
		m.Record.Settled = &contract.Settlement{Change: ran.Change, Relevant: ran.Relevant, RanAt: now}
		m.Record.SucceededRevision = current.Revision
	}
	m.endRun(result, now)
}

// concludeResolve gives a request one try, whose result its sender can read in the history.
func (m *memory) concludeResolve(result contract.Result, now time.Time) {
	if result.Outcome == contract.Succeeded {
		m.note(contract.ReasonResolving, "Settled interrupted creates; %d remain.", len(m.Record.Interrupted))
		if s := m.Record.Setback; s != nil && s.Reason == contract.ReasonInterruptedCreates {
			m.retryAt(now)
		}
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
func (m *memory) survey(found *contract.Survey) {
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
	m.Record.Interrupted = found.Interrupted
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
