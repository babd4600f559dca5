package ledger

import (
	"encoding/json"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
)

// maxJournalBytes leaves room, within a Secret, for the attempts and another stack's journal.
const maxJournalBytes = 384 << 10

// SetJournal replaces a stack's journal. Of a journal that is too long, it keeps the
// entries that are most likely to be in the cloud and not in the state.
func (l *Ledger) SetJournal(stack contract.Identity, entries []contract.JournalEntry) {
	urgency := func(e contract.JournalEntry) int {
		if !e.Unchecked {
			return 0
		}
		return 1 + slices.Index([]contract.CreateProgress{contract.CreateStarted, contract.CreateCompleted, contract.CreatePlanned}, e.Progress)
	}
	entries = slices.SortedStableFunc(slices.Values(entries), func(a, b contract.JournalEntry) int { return urgency(a) - urgency(b) })
	size := 0
	for i, entry := range entries {
		encoded, _ := json.Marshal(entry) // Strings always encode.
		size += len(encoded)
		if size > maxJournalBytes {
			entries = entries[:i]
			break
		}
	}

	delete(l.Journals, stack.Key())
	if len(entries) == 0 {
		return
	}
	if l.Journals == nil {
		l.Journals = map[string][]contract.JournalEntry{}
	}
	l.Journals[stack.Key()] = entries
}

// Journal returns a stack's journal.
func (l *Ledger) Journal(stack contract.Identity) []contract.JournalEntry {
	return l.Journals[stack.Key()]
}

// recoverJournal fills an empty journal from the status, as after a hand-over or the loss of a ledger.
// It does nothing for a run that has had an attempt, since the status may lag behind that attempt.
func (l *Ledger) recoverJournal(permit Permit) {
	if len(l.Journal(permit.Stack)) > 0 || slices.ContainsFunc(l.Attempts, func(a Attempt) bool { return a.Run == permit.Run }) {
		return
	}
	var entries []contract.JournalEntry
	for _, create := range permit.Interrupted {
		// Only an engine that keeps a journal tells how far a create got. Other engines' creates are in their state.
		if create.Progress != "" {
			entries = append(entries, contract.JournalEntry{InterruptedCreate: create})
		}
	}
	l.SetJournal(permit.Stack, entries)
}
