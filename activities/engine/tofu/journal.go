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
	if len(j.entries) > 0 {
		j.check(current)
	}
	return j
}

// expect notes the creates of a plan before its apply starts.
func (j *journal) expect(creates []contract.InterruptedCreate, before state) {
	existing := before.instances()
	for i, earlier := range j.entries {
		if slices.ContainsFunc(creates, func(create contract.InterruptedCreate) bool { return create.Resource == earlier.Resource }) {
			j.entries[i].Vacant = false // What comes to have its address is a second one.
		}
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

func (j *journal) advance(address string, progress contract.CreateProgress, id string) {
	for i := range j.entries {
		if entry := &j.entries[i]; entry.Unchecked && entry.Resource == address {
			entry.Progress, entry.ID = progress, id
			j.observer.Advance(entry.InterruptedCreate)
		}
	}
}

// end follows an apply whose output was heard to its end, so a create that is not known to have started never did.
func (j *journal) end(succeeded bool) {
	j.entries = slices.DeleteFunc(j.entries, func(e contract.JournalEntry) bool {
		return e.Unchecked && (succeeded || e.Progress == contract.CreatePlanned)
	})
	j.observer.Journal(j.entries)
}

// check drops the creates that the state has, and those of resources that exist nowhere else. The rest stay until they are settled.
func (j *journal) check(current state) {
	existing := current.instances()
	j.entries = slices.DeleteFunc(j.entries, func(e contract.JournalEntry) bool {
		found, exists := existing[e.Resource]
		sameID := e.ID != "" && e.ID == found.id()
		return stateOnly(e.Type) || exists && (sameID || e.Unchecked && found.digest() != e.Replaces || e.Vacant && e.ID == "")
	})
	for i := range j.entries {
		entry := &j.entries[i]
		_, exists := existing[entry.Resource]
		entry.Vacant, entry.Unchecked, entry.Replaces, entry.Unsaved = !exists, false, "", false
	}
	j.observer.Journal(j.entries)
}

// unrecorded lists the creates without a look at the state. With kept, those that were completed are in the state that was kept.
func (j *journal) unrecorded(kept bool) (creates []contract.InterruptedCreate) {
	for _, entry := range j.entries {
		if !kept || !entry.Unchecked || entry.Progress != contract.CreateCompleted {
			creates = append(creates, entry.InterruptedCreate)
		}
	}
	return creates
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

func (j *journal) interrupted() []contract.InterruptedCreate { return j.unrecorded(false) }
