package tofu

import (
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// journal remembers the creates that the state may lack. The CLI keeps no such record: if it
// is killed, even a resource that it has reported as complete can be missing from the state.
type journal struct {
	observer engine.Observer
	entries  []contract.JournalEntry
}

// openJournal checks what earlier attempts left against the state.
func openJournal(job *engine.Job, current state) *journal {
	j := &journal{observer: job.Observer, entries: slices.Clone(job.Journal)}
	if slices.ContainsFunc(j.entries, func(e contract.JournalEntry) bool { return e.Unchecked }) {
		j.dropRecorded(current)
	}
	return j
}

// expect notes the creates of a plan before its apply starts.
func (j *journal) expect(creates []contract.InterruptedCreate, before state) {
	existing := before.instances()
	for _, create := range creates {
		entry := contract.JournalEntry{InterruptedCreate: create, Unchecked: true}
		if old, replaced := existing[create.Resource]; replaced {
			entry.Replaces = old.digest()
		}
		j.entries = append(j.entries, entry)
	}
	j.observer.Journal(j.entries)
}

func (j *journal) advance(address string, progress contract.CreateProgress, id string) {
	for i := range j.entries {
		if entry := &j.entries[i]; entry.Unchecked && entry.Resource == address {
			entry.Progress, entry.ID = progress, id
			j.observer.Advance(entry.InterruptedCreate)
		}
	}
}

// check follows an apply whose output was heard to its end, so a create that is not known to have started never did.
func (j *journal) check(after state, succeeded bool) {
	j.entries = slices.DeleteFunc(j.entries, func(e contract.JournalEntry) bool {
		return e.Unchecked && (succeeded || e.Progress == contract.CreatePlanned)
	})
	j.dropRecorded(after)
}

// dropRecorded drops the unchecked creates that the state has. The rest stay until someone settles them.
func (j *journal) dropRecorded(current state) {
	existing := current.instances()
	j.entries = slices.DeleteFunc(j.entries, func(e contract.JournalEntry) bool {
		found, exists := existing[e.Resource]
		return e.Unchecked && exists && (found.digest() != e.Replaces || e.ID != "" && e.ID == found.id())
	})
	for i := range j.entries {
		j.entries[i].Unchecked, j.entries[i].Replaces = false, ""
	}
	j.observer.Journal(j.entries)
}

func (j *journal) markUnsaved() {
	for i, entry := range j.entries {
		j.entries[i].Unsaved = entry.Unsaved || entry.Unchecked && entry.Progress == contract.CreateCompleted
	}
	j.observer.Journal(j.entries)
}

func (j *journal) unsaved() (addresses []string) {
	for _, entry := range j.entries {
		if entry.Unsaved {
			addresses = append(addresses, entry.Resource)
		}
	}
	return addresses
}

func (j *journal) has(address string) bool {
	return slices.ContainsFunc(j.entries, func(e contract.JournalEntry) bool { return e.Resource == address })
}

// settle drops one entry of the address: that with the id, if there is one.
func (j *journal) settle(address, id string) {
	i := slices.IndexFunc(j.entries, func(e contract.JournalEntry) bool { return e.Resource == address && e.ID == id })
	if i < 0 {
		i = slices.IndexFunc(j.entries, func(e contract.JournalEntry) bool { return e.Resource == address })
	}
	j.entries = slices.Delete(j.entries, i, i+1)
	j.observer.Journal(j.entries)
}

func (j *journal) interrupted() (creates []contract.InterruptedCreate) {
	for _, entry := range j.entries {
		creates = append(creates, entry.InterruptedCreate)
	}
	return creates
}
