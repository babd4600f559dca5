package workflows

import (
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// memory is all that a lifecycle knows, and the input of its next workflow execution. Only Record survives a rebuild.
//
// The values that Record points to are replaced and never changed in place, so that a plain copy of Record can be sent,
// compared or restored.
type memory struct {
	Desired contract.Desired `json:"desired"`
	Record  contract.Record  `json:"record,omitzero"`
	// Successor is a newer object of the same name.
	Successor *contract.Desired `json:"successor,omitempty"`

	// Events have not been acknowledged by the controller.
	Events []contract.Event `json:"events,omitempty"`
	// EndedRuns have not been acknowledged either.
	EndedRuns []contract.Run `json:"endedRuns,omitempty"`
	// Stored is the version of the record that the status was last known to have.
	Stored contract.RecordVersion `json:"stored,omitzero"`
	// IdleState is the last value of the contract.IdleStateMemo.
	IdleState contract.IdleState `json:"seen,omitzero"`
	// HandledInBackup has the annotations' values that had already acted when a backup was made, which has since been
	// restored.
	HandledInBackup contract.Requests `json:"spent,omitzero"`
	// Reported says that the controller had the record when the last workflow execution ended.
	Reported bool `json:"reported,omitempty"`
	// IndexedStatus is the operation, phase and reason that the search attributes have.
	IndexedStatus string `json:"listed,omitempty"`

	contract.PendingInputs
	// ForcedEarlyAt is when force-finalize was signalled while no deletion was known.
	ForcedEarlyAt time.Time `json:"forcedEarlyAt,omitzero"`
	// LocksToBreak lists the locks that the next attempt may break.
	LocksToBreak []string `json:"override,omitempty"`
	// LastIgnored describes the last signal or request that had no effect.
	LastIgnored string `json:"lastIgnored,omitempty"`

	// WarmWorker is not in the record, as a move to another worker is not worth a write of the status.
	WarmWorker dispatch.Affinity `json:"warm,omitzero"`
	// Refetch says that a failure has put what was fetched in doubt.
	Refetch bool `json:"refetch,omitempty"`
	// OldState is the result of readOldState.
	OldState oldStateRead `json:"left,omitzero"`
	// AccountSearch is set by findAccount.
	AccountSearch accountSearch `json:"accountSearch,omitzero"`
	// TriedFinalRead says that a deleted object has had its one try at reading its state.
	TriedFinalRead bool `json:"surveyed,omitempty"`
	// PrerequisitesSince is when the wait for prerequisites began.
	PrerequisitesSince time.Time `json:"neededSince,omitzero"`
	// RunsRequested lists the runs already requested of stale prerequisites.
	RunsRequested []contract.RunAgain `json:"asked,omitempty"`

	// The fields of the checks are not in the record, so that a check which finds nothing new writes nothing.
	DriftCheckedAt time.Time `json:"driftCheckedAt,omitzero"`
	// DriftInDoubt says that an apply may have repaired the drift on record.
	DriftInDoubt    bool      `json:"driftInDoubt,omitempty"`
	HealthCheckedAt time.Time `json:"healthCheckedAt,omitzero"`
	HealthFailures  int       `json:"healthFailures,omitempty"`
	// HealthCheckedFor is the Promotion.Verify under which the last round of health checks began.
	HealthCheckedFor string `json:"healthCheckedFor,omitempty"`

	// PromotionToken is the Promotion.Token that decisions are made for. While an attempt is in flight it stays that under
	// which the attempt began.
	PromotionToken string `json:"promotionToken,omitempty"`
	// DigestRetry and PlanRetry pace the tries at Promotion.Digest and Promotion.Plan.
	DigestRetry heldRetry `json:"digestRetry,omitzero"`
	PlanRetry   heldRetry `json:"planRetry,omitzero"`
}

// anyLost reports whether any of the snapshots is known to be gone.
func (m *memory) anyLost(snapshots ...string) bool {
	return slices.ContainsFunc(snapshots, func(name string) bool { return slices.Contains(m.Desired.LostSnapshots, name) })
}

// markStored takes snapshots that a worker has just stored off the lost list, as the controller may be slow to see them.
func (m *memory) markStored(snapshots ...string) {
	isStored := func(name string) bool { return slices.Contains(snapshots, name) }
	m.Desired.LostSnapshots = slices.DeleteFunc(slices.Clone(m.Desired.LostSnapshots), isStored)
}
