// Package runrecord is the record of a run: what ran and why, what it did, and how it ended. The workflow knows the run
// as a whole, and each attempt's worker knows that attempt, so the parts are stored apart and joined by a reader. All
// their text is masked.
package runrecord

import (
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// Format is the version of the stored forms of Run and Attempt.
const Format = 1

// Run is a run that has ended.
type Run struct {
	Format int                `json:"format"`
	Object contract.ObjectRef `json:"object"`
	contract.Run

	// Attempts are those that a worker recorded, oldest first. A reader fills them in.
	Attempts []Attempt `json:"attempts,omitempty"`
}

// Attempt is one try at a run, as its worker saw it. Its start tells it from the run's other attempts.
type Attempt struct {
	Format    int              `json:"format"`
	StartedAt time.Time        `json:"startedAt"`
	EndedAt   time.Time        `json:"endedAt,omitzero"`
	Outcome   contract.Outcome `json:"outcome,omitempty"`
	Message   string           `json:"message,omitempty"`

	Site contract.Site `json:"site,omitzero"`
	// Worker is the worker's pod, or else its host. Pod is the run's own pod, if it had one.
	Worker string `json:"worker,omitempty"`
	Pod    string `json:"pod,omitempty"`
	// Versions has the engine's version first, and then those of the providers.
	Versions []Version `json:"versions,omitempty"`

	Steps     []Step     `json:"steps,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
	Log       Log        `json:"log,omitzero"`
}

// WorkerLost is the message of an attempt whose worker did not live to record it.
const WorkerLost = "Its worker was lost, and with it the steps and resources. Only the log can say how far it got."

// Version is the version of an engine or a provider.
type Version struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Step is a stage of an attempt, such as installing dependencies.
type Step struct {
	Description string    `json:"description"`
	StartedAt   time.Time `json:"startedAt"`
	EndedAt     time.Time `json:"endedAt,omitzero"`
}

// Resource is what an attempt did to one resource, or for a plan or a drift check, what it found.
type Resource struct {
	Address string `json:"address"`
	Action  string `json:"action"`
	// Outcome is Succeeded or Failed. It is Interrupted if the work began and no end was heard, and empty if there was no
	// work.
	Outcome   contract.Outcome `json:"outcome,omitempty"`
	StartedAt time.Time        `json:"startedAt,omitzero"`
	EndedAt   time.Time        `json:"endedAt,omitzero"`
}

// Log is the size of all that an attempt printed.
type Log struct {
	Lines int   `json:"lines"`
	Bytes int64 `json:"bytes"`
	// Lost, from a reader of the archive, says that some or all of the log could not be stored there.
	Lost bool `json:"lost,omitempty"`
}
