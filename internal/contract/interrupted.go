package contract

// InterruptedCreate is a resource that may exist in the cloud and not in the state.
type InterruptedCreate struct {
	Resource string `json:"resource"`
	Type     string `json:"type,omitempty"`
	// Progress is how far it is known to have got, and ID the cloud's, where an engine can tell.
	Progress CreateProgress `json:"progress,omitempty"`
	ID       string         `json:"id,omitempty"`
}

// CreateProgress is how far a create is known to have got.
type CreateProgress string

// The stages of a create.
const (
	CreatePlanned   CreateProgress = "Planned"
	CreateStarted   CreateProgress = "Started"
	CreateCompleted CreateProgress = "Completed"
)

// JournalEntry is a create that Holdfast remembers for an engine whose state does not.
type JournalEntry struct {
	InterruptedCreate
	// Unchecked says that the state has not been read since, and may well have it.
	Unchecked bool `json:"unchecked,omitempty"`
	// Replaces identifies what the state had under the same name before.
	Replaces string `json:"replaces,omitempty"`
	// Vacant says that the state has had nothing under its name, and no apply has created that again. What comes to be there was imported.
	Vacant bool `json:"vacant,omitempty"`
	// Unsaved is in ledgers that release 0.1.0 wrote. Such an entry has an id, by which it is imported.
	Unsaved bool `json:"unsaved,omitempty"`
}
