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

// openJournal takes over the entries that earlier attempts left, and checks them against the state.
func openJournal(job *engine.Job, current state) *journal {
	j := &journal{observer: job.Observer, entries: slices.Clone(job.Journal)}
	if len(j.entries) > 0 {
		j.check(current)
	}
	return j
}

// expect notes the creates of a plan before its apply starts.
func (j *journal) expect(creates []contract.InterruptedCreate, before state) {
	existing := before.instances()
	for _, create := range creates {
		j.markOccupied(create.Resource)
	}
	for _, create := range creates {
		entry := contract.JournalEntry{InterruptedCreate: create, Unchecked: true}
		if old, replaced := existing[create.Resource]; replaced {
			entry.Replaces = old.digest()
		}
		j.entries = append(j.entries, entry)
	}
	j.observer.Journal(j.entries)
}

// occupy notes, before a move, the addresses that it will fill.
func (j *journal) occupy(addresses []string) {
	for _, address := range addresses {
		j.markOccupied(address)
	}
	j.observer.Journal(j.entries)
}

// markOccupied says that a resource which now appears at the address is another one, and not the interrupted create imported.
func (j *journal) markOccupied(address string) {
	for i := range j.entries {
		if j.entries[i].Resource == address {
			j.entries[i].Vacant = false
		}
	}
}

// advance records the progress of a create of the apply that is running.
func (j *journal) advance(address string, progress contract.CreateProgress, id string) {
	for i := range j.entries {
		if entry := &j.entries[i]; entry.Unchecked && entry.Resource == address {
			entry.Progress, entry.ID = progress, id
			j.observer.Advance(entry.InterruptedCreate)
		}
	}
}

// end drops the creates that an apply cannot have interrupted: all its own if it succeeded, and otherwise those that
// never started. The apply's output must have been read to its end.
func (j *journal) end(succeeded bool) {
	j.entries = slices.DeleteFunc(j.entries, func(e contract.JournalEntry) bool {
		return e.Unchecked && (succeeded || e.Progress == contract.CreatePlanned)
	})
	j.observer.Journal(j.entries)
}

// check drops the creates that the state has, and those of resources that exist only in a state. The rest stay until
// they are settled.
func (j *journal) check(current state) {
	existing := current.instances()
	j.entries = slices.DeleteFunc(j.entries, func(e contract.JournalEntry) bool {
		found, exists := existing[e.Resource]
		sameID := e.ID != "" && e.ID == found.id()
		savedByApply := e.Unchecked && found.digest() != e.Replaces
		imported := e.Vacant && e.ID == ""
		return stateOnly(e.Type) || exists && (sameID || savedByApply || imported)
	})
	for i := range j.entries {
		entry := &j.entries[i]
		_, exists := existing[entry.Resource]
		*entry = contract.JournalEntry{InterruptedCreate: entry.InterruptedCreate, Vacant: !exists}
	}
	j.observer.Journal(j.entries)
}

// unrecorded lists the creates without reading the state. If an unsaved state was kept, it has the creates that the
// last apply completed, so those are left out.
func (j *journal) unrecorded(hasUnsaved bool) (creates []contract.InterruptedCreate) {
	for _, entry := range j.entries {
		if !hasUnsaved || !entry.Unchecked || entry.Progress != contract.CreateCompleted {
			creates = append(creates, entry.InterruptedCreate)
		}
	}
	return creates
}

func (j *journal) has(address string) bool {
	return slices.ContainsFunc(j.entries, func(e contract.JournalEntry) bool { return e.Resource == address })
}

// settle drops one entry for the address, preferring the one with this id.
func (j *journal) settle(address, id string) {
	i := slices.IndexFunc(j.entries, func(e contract.JournalEntry) bool { return e.Resource == address && e.ID == id })
	if i < 0 {
		i = slices.IndexFunc(j.entries, func(e contract.JournalEntry) bool { return e.Resource == address })
	}
	j.entries = slices.Delete(j.entries, i, i+1)
	j.observer.Journal(j.entries)
}

func (j *journal) interrupted() []contract.InterruptedCreate { return j.unrecorded(false) }
