package workflows

import (
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	maxHistory = 5
	// maxCause keeps the record small.
	maxCause = 256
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
	run := m.Record.Current.Ended(result, now)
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
	m.recordOtherRun(current.Ended(result, now))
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
