package fence

import (
	"slices"
	"sync"

	"holdfast.dev/holdfast/internal/contract"
)

// journal is an attempt's copy of the creates that its stack's state may lack.
type journal struct {
	mu      sync.Mutex
	entries []contract.JournalEntry
	// own says that the unchecked entries come from this attempt's runner, so that the worker has been told of each
	// create that began.
	own bool
}

func (j *journal) current() []contract.JournalEntry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

func (j *journal) replace(entries []contract.JournalEntry, own bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = slices.Clone(entries)
	j.own = own
}

func (j *journal) advance(create contract.InterruptedCreate) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, entry := range j.entries {
		if entry.Unchecked && entry.Resource == create.Resource {
			j.entries[i].InterruptedCreate = create
		}
	}
}

// dropUnstarted forgets the creates that were only planned. It is safe only once the runner's output has been read to its
// end. If the worker dies first, all that was planned stays in the ledger, since the last advances may not have been stored.
func (j *journal) dropUnstarted() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = slices.DeleteFunc(j.entries, func(e contract.JournalEntry) bool {
		return j.own && e.Unchecked && e.Progress == contract.CreatePlanned
	})
}
