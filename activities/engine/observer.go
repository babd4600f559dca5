package engine

import (
	"io"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

// Observer receives an engine's progress. It is safe for concurrent use. Only a write to a log may block, and not for
// long, even if the worker is frozen. The runner masks all that it receives.
type Observer interface {
	// Stage says what the engine is busy with.
	Stage(description string)
	// Step says that work on a resource has begun or ended. An engine must report
	// a step before it can have changed anything.
	Step(step Step)
	// Version notes the version of the engine's tool or of a provider, for the run's record. The tool comes first.
	Version(name, version string)
	// Spawned names a process that may take a lock in the backend. The process may be paused until its pid is recorded.
	Spawned(pid int)
	// LockInDoubt says that such a process has ended, and may have left its lock behind because the backend failed.
	LockInDoubt()
	// Log returns a writer for one stream of the tool's output. Closing it ends its last line.
	Log() io.WriteCloser
	// Masker returns the run's masker. The engine must add to it each value that it finds to be secret.
	Masker() *mask.Masker
	// Journal replaces the list of creates that the state may lack, for an engine whose state does not record them. The
	// list is stored before any later process that takes a lock runs.
	Journal(entries []contract.JournalEntry)
	// Advance updates the progress of an unchecked entry of the journal.
	Advance(create contract.InterruptedCreate)
}

// Step is work on one resource.
type Step struct {
	Resource string
	Action   string
	Done     bool
	// Failed, with Done, says that the work failed.
	Failed bool
	// Planning says that the step itself does nothing: it is part of a plan, or announces other steps. A run's record
	// leaves it out.
	Planning bool
}
