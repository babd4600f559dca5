package contract

import (
	"fmt"
	"time"
)

// Desired is all that the controller sees of an object. It is always sent
// whole, so a repeated or a missed signal does no harm.
type Desired struct {
	Object     ObjectRef `json:"object"`
	Generation int64     `json:"generation,omitempty"`
	// Gone says that the object no longer exists, or has been released.
	Gone bool `json:"gone,omitempty"`

	// Change is what to deploy. It is zero when there is a Problem. During a
	// deletion it holds the deployed inputs, read again for current values.
	Change Change `json:"change,omitzero"`
	// Problem says why the object's inputs could not be resolved.
	Problem *Problem `json:"problem,omitempty"`
	// OutputsProblem says why the outputs are not where the spec wants them. It holds
	// back no run, since a run may be what brings them.
	OutputsProblem *Problem `json:"undelivered,omitempty"`
	// OutputsSeen is the OutputsVersion that Undelivered speaks of, where the spec wants a Secret.
	OutputsSeen string `json:"outputsSeen,omitempty"`
	// Deletion is set once the object is being deleted.
	Deletion *Deletion `json:"deletion,omitempty"`

	Policy        Policy         `json:"policy,omitzero"`
	Requests      Requests       `json:"requests,omitzero"`
	Prerequisites []Prerequisite `json:"prerequisites,omitempty"`
	// Peers are the other objects that may name the same stack.
	Peers []Peer `json:"peers,omitempty"`

	// Promotion is set for an object that has opted in to rollouts.
	Promotion Promotion `json:"release,omitzero"`

	// Indexed says that Temporal knows the search attributes. Setting one that it
	// does not know would leave the workflow stuck.
	Indexed bool `json:"indexed,omitempty"`

	// Lost names the snapshots of the record that no longer exist.
	Lost []string `json:"lost,omitempty"`
	// Digest identifies all of the above but Indexed.
	Digest string `json:"digest,omitempty"`

	// Record is what the object's status remembers. A workflow takes it up only
	// if it is newer than its own, as after a termination.
	Record Record `json:"record,omitzero"`
	// Stored is the version of the record as the status has it.
	Stored RecordVersion `json:"stored,omitzero"`
}

// IdleState is the memo in which a resting workflow says what it goes by. The controller
// compares it with the object, and so notices a restore of either side.
type IdleState struct {
	Desired  string `json:"desired"`
	Sequence int64  `json:"sequence"`
	Indexed  bool   `json:"indexed,omitempty"`
}

// PendingInputs holds what a workflow has not acted on: people's signals, and the end of its last
// attempt. It is the input of a StackLifecycle, so that one that replaces another loses none.
type PendingInputs struct {
	// Ended is set if the attempt that the record has in flight is over.
	Ended *EndedAttempt `json:"ended,omitempty"`

	CancelAsked bool `json:"cancelAsked,omitempty"`
	RetryAsked  bool `json:"retryAsked,omitempty"`
	// ApprovedPlanID is the id of an approve signal.
	ApprovedPlanID string `json:"offered,omitempty"`
	// Forced says that force-finalize was signalled during the deletion.
	Forced bool `json:"forced,omitempty"`
	// RestoredAfterFinalize says that the object had been released, and a restore has brought it back.
	RestoredAfterFinalize bool `json:"revived,omitempty"`
}

// EndedAttempt is how an attempt at the named run ended.
type EndedAttempt struct {
	Run    string `json:"run"`
	Result Result `json:"result"`
}

// Promotion says how a desired change stands with rollouts.
type Promotion struct {
	// Token names the release that the change is from.
	Token string `json:"token,omitempty"`
	// Held describes what the spec and the source have that is not released.
	Held string `json:"held,omitempty"`
	// None says that nothing is released, so the change may be looked into and not run.
	None bool `json:"none,omitempty"`
	// Inputs and Source name the snapshots of the spec's own change, which a run may freeze at any moment.
	Inputs string `json:"inputs,omitempty"`
	Source string `json:"source,omitempty"`
}

// Change is one version of all that a run depends on.
type Change struct {
	// Inputs names the snapshot of the environment, config and options.
	Inputs string `json:"inputs,omitempty"`
	// Source names the snapshot that says how to get the program. It holds
	// credentials too, so it does not tell one program from another.
	Source string `json:"source,omitempty"`
	// Content identifies the program's files.
	Content string `json:"content,omitempty"`
	// Revision is the source's revision, as people know it.
	Revision string `json:"revision,omitempty"`
	// Request holds the reconcile annotations.
	Request    ReconcileRequest `json:"request,omitzero"`
	Generation int64            `json:"generation,omitempty"`
	// Key identifies the digest key that named the snapshots.
	Key string `json:"key,omitempty"`
}

// ReconcileRequest holds the annotations that force a run when they change.
type ReconcileRequest struct {
	// Own is the annotation of the operator that Holdfast replaces.
	Own  string `json:"own,omitempty"`
	Flux string `json:"flux,omitempty"`
}

// Equivalent reports whether a run of one change makes a run of the other
// needless. Digests under different keys say nothing of each other, as after a
// migration or a lost key; then the generation and revision decide.
func (c Change) Equivalent(other Change) bool {
	if c.Key != other.Key {
		return c.Request == other.Request && c.Generation == other.Generation && c.Revision == other.Revision
	}
	return c.SameInputs(other) && c.Content == other.Content
}

// SameInputs reports whether the changes differ in nothing but their source.
func (c Change) SameInputs(other Change) bool {
	return c.Inputs == other.Inputs && c.Request == other.Request
}

// Problem is a cause that a person can act on.
type Problem struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// Detail is an engine's finer word for the cause, which its kind shows in place of Reason.
	Detail string `json:"detail,omitempty"`
	// Absent says that it is something missing, which a prerequisite may yet provide.
	Absent bool `json:"absent,omitempty"`
	// Refused says that the cluster refused a request, and no event will tell when it stops.
	Refused bool `json:"refused,omitempty"`
}

// Problemf returns a Problem with a formatted message.
func Problemf(reason Reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string { return p.Message }

// Policy holds the settings that steer a lifecycle and start no run by changing.
type Policy struct {
	Suspend bool `json:"suspend,omitempty"`
	// Preview runs previews in place of applies.
	Preview         bool `json:"preview,omitempty"`
	DestroyOnDelete bool `json:"destroyOnDelete,omitempty"`
	// HoldOnInterruptedCreate stops applies until each interrupted create is settled, and HoldDestroy the destroy too.
	HoldOnInterruptedCreate bool `json:"holdOnInterruptedCreate,omitempty"`
	HoldDestroy             bool `json:"holdDestroy,omitempty"`
	// ProjectIsBackend says that an identity's project is a setting of the backend, and no name of the program's.
	ProjectIsBackend bool `json:"projectIsBackend,omitempty"`
	// HasTriggerPaths says that a new revision may turn out to need no run.
	HasTriggerPaths bool `json:"hasTriggerPaths,omitempty"`

	RunTimeout time.Duration `json:"runTimeout,omitempty"`
	MaxBackoff time.Duration `json:"maxBackoff,omitempty"`
	// FirstBackoff is the wait after a first failure. Zero means the default.
	FirstBackoff time.Duration `json:"firstBackoff,omitempty"`
	// MaxFailures ends the retries of a change, though never those of a destroy. Zero means no limit.
	MaxFailures int `json:"maxFailures,omitempty"`
	// Resync runs again this long after a success. Zero means never.
	Resync time.Duration `json:"resync,omitempty"`
	// Pool names the workers that run the engine.
	Pool string `json:"pool,omitempty"`

	Approval Approval `json:"approval,omitempty"`
	// DriftInterval is the time between drift checks. Zero means none.
	DriftInterval time.Duration `json:"driftInterval,omitempty"`
	CorrectDrift  bool          `json:"correctDrift,omitempty"`
	Health        HealthPolicy  `json:"health,omitzero"`
	// NeedsOutputs says that something is made from the outputs.
	NeedsOutputs bool `json:"needsOutputs,omitempty"`
}

// Approval says which plans wait for a person. The zero value is none.
type Approval string

// The plans that can be made to wait.
const (
	ApproveAll         Approval = "all"
	ApproveDestructive Approval = "destructive"
	// ApproveCreating holds the plans that create something, and the destructive ones.
	ApproveCreating Approval = "creating"
	// ApproveNone holds no plan, but has one made before the apply.
	ApproveNone Approval = "none"
)

// RequiredFor reports whether a plan with these changes has to wait.
func (a Approval) RequiredFor(changes Counts) bool {
	switch a {
	case ApproveDestructive:
		return changes.Delete+changes.Replace > 0
	case ApproveCreating:
		return changes.Delete+changes.Replace+changes.Create > 0
	case ApproveAll:
		return changes != Counts{}
	case ApproveNone:
	}
	return false
}

// HealthPolicy says how health is checked. The zero value checks nothing.
type HealthPolicy struct {
	// Checks names their snapshot, since an address may hold a token.
	Checks   string        `json:"checks,omitempty"`
	Interval time.Duration `json:"interval,omitempty"`
}

// Deletion holds what the controller sees of an object that is being deleted.
type Deletion struct {
	Since time.Time `json:"since"`
	// Deadline is when to give up. Zero means never.
	Deadline time.Time `json:"deadline,omitzero"`
	// DeployedInputs names the deployed inputs that the desired change reads again. It is empty if there is no snapshot of them.
	DeployedInputs string `json:"basis,omitempty"`
	// FromSpec says that the destroy fetches and runs the desired change. With a Basis, that has the revision
	// which a person named. Without, it is that of the present spec, with a source if one could be resolved.
	FromSpec bool `json:"fromSpec,omitempty"`
	// UsePresentValues says that a person has asked for the present values of all that the deployed inputs refer to.
	UsePresentValues bool `json:"vouched,omitempty"`
	// Obstacle is a fact of the cluster that rules out a destroy.
	Obstacle *Problem `json:"obstacle,omitempty"`
	// Dependents must be destroyed first.
	Dependents []Dependent `json:"dependents,omitempty"`
}

// Dependent named this object as a prerequisite when it last deployed.
type Dependent struct {
	Object ObjectRef `json:"object"`
	// OrphanRecord is set if the dependent is gone and its resources are not.
	OrphanRecord string `json:"orphanRecord,omitempty"`
}

// Prerequisite is another object that must have succeeded before this one runs.
type Prerequisite struct {
	Object ObjectRef `json:"object"`
	// Unmet says why it does not count as succeeded. It is empty if it does.
	Unmet string `json:"unmet,omitempty"`
	// Cycle is the path by which it leads back to the object that needs it.
	Cycle string `json:"cycle,omitempty"`

	// Within is how recent its success must be, if that matters. Only then are
	// SucceededAt and LastRun set.
	Within      time.Duration `json:"within,omitempty"`
	SucceededAt time.Time     `json:"succeededAt,omitzero"`
	LastRun     string        `json:"lastRun,omitempty"`
}

// Peer is another object with the same identity, or possibly so.
type Peer struct {
	Object   ObjectRef `json:"object"`
	Identity Identity  `json:"identity,omitzero"`
	Claim    Claim     `json:"claim"`
	// Unconfirmed says that an owner does not know whether the stack has state.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Populated, CutShort and Interrupted are what an owner that yields knows of its state.
	Populated        bool                `json:"populated,omitempty"`
	ApplyInterrupted bool                `json:"cutShort,omitempty"`
	Interrupted      []InterruptedCreate `json:"interrupted,omitempty"`
	// KeptState, for one that has left the stack, names the orphan record that has the only state.
	KeptState string `json:"keptState,omitempty"`
	// Until is when the controller expects to give up on an unknown claim. It is zero during an outage.
	Until time.Time `json:"until,omitzero"`
}

// Claim is a peer's relation to a stack.
type Claim string

// The claims.
const (
	// ClaimUnknown is that of a new object whose identity is not resolved yet, or whose state may be a copy and has not been read.
	ClaimUnknown Claim = "unknown"
	ClaimWants   Claim = "wants"
	ClaimOwns    Claim = "owns"
	// ClaimHandsOver is that of an owner that is being deleted and waits to hand over.
	ClaimHandsOver Claim = "yields"
	// ClaimLeft is that of an object of another namespace, or of an earlier one of this name, that has left the stack in place.
	ClaimLeft Claim = "left"
)

// Requests holds the values of the annotations through which people steer.
// Each acts when it differs from the one last handled.
type Requests struct {
	Cancel  string `json:"cancel,omitempty"`
	Approve string `json:"approve,omitempty"`
	// ApproveInSpec is an approval that is given by a field rather than the annotation.
	ApproveInSpec string `json:"approveInSpec,omitempty"`
	Unlock        string `json:"unlock,omitempty"`
	Resolve       string `json:"resolve,omitempty"`
	// Locks are the only ones that Unlock may override.
	Locks []string `json:"locks,omitempty"`
	// Resolutions is what Resolve asks for. It is empty if that could not be read.
	Resolutions []Resolution `json:"resolutions,omitempty"`
}

// Resolution settles one interrupted create.
type Resolution struct {
	Resource string `json:"resource"`
	// ImportID is the cloud object to adopt. Empty discards the create.
	ImportID string `json:"importID,omitempty"`
}
