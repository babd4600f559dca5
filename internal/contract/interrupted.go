package contract

// InterruptedCreate is a resource that may exist in the cloud and not in the state.
type InterruptedCreate struct {
	Resource string `json:"resource"`
	Type     string `json:"type,omitempty"`
	// Progress is how far the create is known to have got, and ID is the cloud's id, where an engine can tell.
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
	// Unchecked says that the state has not been read since the create, and may well have the resource.
	Unchecked bool `json:"unchecked,omitempty"`
	// Replaces identifies what the state had under the same name before.
	Replaces string `json:"replaces,omitempty"`
	// Vacant says that the state was seen to have nothing under the resource's name, and that no apply has created it
	// again. So a resource that appears under that name was imported.
	Vacant bool `json:"vacant,omitempty"`
	// Unsaved is in ledgers that release 0.1.0 wrote. Such an entry has an id, by which it is imported.
	Unsaved bool `json:"unsaved,omitempty"`
}
