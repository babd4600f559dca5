package contract

import (
	"slices"
	"time"
)

// Desired is all that the controller sees of an object. It is always sent
// whole, so a repeated or a missed signal does no harm.
type Desired struct {
	Object     ObjectRef `json:"object"`
	Generation int64     `json:"generation,omitempty"`
	// Gone says that the object no longer exists, or has been finalized.
	Gone bool `json:"gone,omitempty"`

	// Change is what to deploy. It is zero when there is a Problem. During a deletion it has the deployed inputs, read
	// again for their current values.
	Change Change `json:"change,omitzero"`
	// Problem says why the object's inputs could not be resolved.
	Problem *Problem `json:"problem,omitempty"`
	// OutputsProblem says why the outputs are not where the spec wants them. It stops no run, since a run may be what
	// brings the outputs.
	OutputsProblem *Problem `json:"undelivered,omitempty"`
	// OutputsSeen is the Record.OutputsVersion that the controller last tried to write. It is empty if the spec wants no
	// Secret.
	OutputsSeen string `json:"outputsSeen,omitempty"`
	// Deletion is set once the object is being deleted.
	Deletion *Deletion `json:"deletion,omitempty"`

	Policy        Policy         `json:"policy,omitzero"`
	Requests      Requests       `json:"requests,omitzero"`
	Prerequisites []Prerequisite `json:"prerequisites,omitempty"`
	// Peers are the other objects that may name the same stack.
	Peers []Peer `json:"peers,omitempty"`

	// Operations has the StackOperations that have not ended.
	Operations OperationQueue `json:"operations,omitzero"`

	// Promotion is set for an object that has opted in to rollouts.
	Promotion Promotion `json:"release,omitzero"`

	// Indexed says that Temporal knows the search attributes. Setting an unknown attribute would leave the workflow stuck.
	// It does not cover OperationAttribute, which a Temporal that was set up for release 0.1.0 lacks. OperationIndexed does.
	Indexed          bool `json:"indexed,omitempty"`
	OperationIndexed bool `json:"operationIndexed,omitempty"`

	// LostSnapshots names the snapshots of the record that no longer exist.
	LostSnapshots []string `json:"lost,omitempty"`
	// Digest identifies all the fields above, except those about search attributes.
	Digest string `json:"digest,omitempty"`

	// Record is the copy in the object's status. A workflow loads it only if it is newer than its own, as after a termination.
	Record Record `json:"record,omitzero"`
	// Stored is the version of the record as the status has it.
	Stored RecordVersion `json:"stored,omitzero"`
}

// OperationKeyword is the object's value of OperationAttribute.
func (d Desired) OperationKeyword() string {
	if d.Deletion != nil {
		return DeleteKeyword
	}
	return UpdateKeyword
}

// BaselinePromotion is the token of the change that a stack had when it opted in to rollouts.
const BaselinePromotion = "baseline"

// Promotion says what rollouts have promoted to an object, and what is held until the next rollout.
type Promotion struct {
	// Token names the promotion that the desired change is from.
	Token string `json:"token,omitempty"`
	// Held describes, for people, what the spec and the source have that is not promoted.
	Held string `json:"held,omitempty"`
	// None says that nothing is promoted, so the desired change may be fetched but not run.
	None bool `json:"none,omitempty"`
	// Inputs and Source name the snapshots of the spec's own change, which a rollout may pin at any moment.
	Inputs string `json:"inputs,omitempty"`
	Source string `json:"source,omitempty"`
	// Rollout, if set, is the rollout that has pinned a change for the object, and has yet to promote it.
	Rollout ObjectRef `json:"rollout,omitzero"`
	// Retry says that a person has asked for the promotion that Token names, to have the change tried again.
	Retry bool `json:"retry,omitempty"`

	// Verify, if set, asks for a round of health checks that begins after the workflow has seen this value.
	// Record.Verified answers it.
	Verify string `json:"verify,omitempty"`
	// Digest, if set, is a change that is not promoted, and whose trigger paths are to be digested. Record.HeldFiles
	// answers it.
	Digest Change `json:"digest,omitzero"`
	// Plan, if set, asks for the plan of a change that is not promoted. Record.HeldPlan answers it.
	Plan HeldPlanRequest `json:"plan,omitzero"`
}

// Snapshots lists the snapshots that the promotion names. Some names may be empty.
func (p Promotion) Snapshots() []string {
	return slices.Concat([]string{p.Inputs, p.Source}, p.Digest.Snapshots(), p.Plan.Change.Snapshots())
}

// Prerequisite is another object that must have succeeded before this one runs.
type Prerequisite struct {
	Object ObjectRef `json:"object"`
	// Unmet says why the prerequisite does not count as succeeded. It is empty if it does.
	Unmet string `json:"unmet,omitempty"`
	// Cycle is the path, if any, by which the prerequisite leads back to the object that needs it.
	Cycle string `json:"cycle,omitempty"`

	// Within is how recent the success must be, if that matters. Only then are SucceededAt and LastRun set.
	Within      time.Duration `json:"within,omitempty"`
	SucceededAt time.Time     `json:"succeededAt,omitzero"`
	LastRun     string        `json:"lastRun,omitempty"`
}

// Snapshots lists the snapshots that the desired state names, apart from its record's. Some names may be empty.
func (d Desired) Snapshots() []string {
	names := slices.Concat(d.Change.Snapshots(), []string{d.Policy.Health.Checks}, d.Promotion.Snapshots())
	if next := d.Operations.Next; next != nil {
		names = append(names, next.ImportSnapshot)
	}
	return names
}
