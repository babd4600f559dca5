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
	// maxHistoryMessage and maxCause keep the record small. The setback has the whole message of the last attempt.
	maxHistoryMessage = 1024
	maxCause          = 256
	// maxEndedRuns bounds the runs that are kept while the controller is away. Only those with no ticket can end then.
	maxEndedRuns = 32
)

// newRun names a run that starts now.
func (m *memory) newRun(operation contract.Operation, revision, cause string, now time.Time) contract.Run {
	return contract.Run{
		Name:      fmt.Sprintf("%s-%x", contract.Shorten(m.Desired.Object.Name, maxRunName), now.UnixMilli()),
		Operation: operation, Revision: revision, Generation: m.Desired.Generation, Cause: contract.Clip(cause, maxCause), StartedAt: now,
	}
}

// endedRun is a run as it stands after its last result.
func endedRun(run contract.Run, result contract.Result, now time.Time) contract.Run {
	run.Change, run.Ticket, run.Fallback = contract.Change{}, "", nil
	run.EndedAt, run.Outcome, run.Site = now, result.Outcome, result.Site
	run.Verb, run.Permalink, run.QueueWait = result.Verb, result.Permalink, result.QueueWait
	run.Reason, run.Message = result.Reason, contract.Clip(result.Message, maxHistoryMessage)
	if result.Planned != nil {
		run.PlanID = cmp.Or(run.PlanID, result.Planned.ID)
	}
	switch {
	case result.Outcome != contract.Succeeded:
	case result.Drift != nil:
		run.Reason, run.Message = "", contract.Clip(result.Drift.String(), maxHistoryMessage)
	case result.Planned != nil && !run.Operation.InHistory():
		run.Reason, run.Message = "", result.Planned.Changes.String()
	default:
		run.Reason, run.Message = "", result.Changes.String()
	}
	return run
}

// endAttempt ends the attempt in flight, and keeps its run current.
func (m *memory) endAttempt(outcome contract.Outcome) {
	current := *m.Record.Current
	current.Outcome, current.Ticket, current.Fallback = outcome, "", nil
	m.Record.Current = &current
}

// countLostAttempt notes in the current run that an attempt's worker was lost.
func (m *memory) countLostAttempt() {
	current := *m.Record.Current
	current.LostAttempts++
	m.Record.Current = &current
}

// endRun ends the current run.
func (m *memory) endRun(result contract.Result, now time.Time) {
	run := endedRun(*m.Record.Current, result, now)
	m.Record.Current = nil
	if !run.Operation.InHistory() {
		m.recordOtherRun(run)
		return
	}
	m.Record.History = withRun(m.Record.History, run)
	m.reportRun(run)
}

// giveUpRun ends the current run, if there is one, when no further attempt at it will be made. That is no failure of the
// stack's, so the run stays out of the history.
func (m *memory) giveUpRun(outcome contract.Outcome, why string, now time.Time) {
	current := m.Record.Current
	if current == nil {
		return
	}
	result := contract.Result{Outcome: outcome, Message: why, Site: m.Record.Site}
	if s := m.Record.Setback; s != nil && s.Operation == current.Operation {
		result.Reason, result.Message = s.Reason, why+" "+s.Message
	}
	m.Record.Current = nil
	m.recordOtherRun(endedRun(*current, result, now))
}

// withRun adds a run to a history. The last success stays however many failures follow it.
func withRun(history []contract.Run, run contract.Run) []contract.Run {
	all := slices.Concat([]contract.Run{run}, history)
	if len(all) <= maxHistory {
		return all
	}
	deployed := func(r contract.Run) bool {
		return r.Outcome == contract.Succeeded && (r.Operation == contract.Apply || r.Operation == contract.Preview)
	}
	if last := slices.IndexFunc(all, deployed); last >= maxHistory {
		all[maxHistory-1] = all[last]
	}
	return all[:maxHistory]
}

// recordOtherRun records a run that has ended, and that the history leaves out.
func (m *memory) recordOtherRun(run contract.Run) {
	if run.Operation == contract.ReadState {
		return
	}
	others := slices.DeleteFunc(slices.Clone(m.Record.OtherRuns), func(r contract.Run) bool { return r.Operation == run.Operation })
	m.Record.OtherRuns = slices.Concat([]contract.Run{run}, others)
	m.reportRun(run)
}

// reportRun queues a run that has ended for the next report, by which it reaches the archive.
func (m *memory) reportRun(run contract.Run) {
	all := append(withoutRuns(m.EndedRuns, run), run)
	m.EndedRuns = all[max(0, len(all)-maxEndedRuns):]
}

// withoutRuns returns a copy of the list that has none of the given runs' names.
func withoutRuns(list []contract.Run, runs ...contract.Run) []contract.Run {
	return slices.DeleteFunc(slices.Clone(list), func(listed contract.Run) bool {
		return slices.ContainsFunc(runs, func(r contract.Run) bool { return r.Name == listed.Name })
	})
}
