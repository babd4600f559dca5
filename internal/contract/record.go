package contract

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// RecordFormat is the version of Record that this build writes. A new field needs no new one, as a reader
// refuses what it does not know. Release 0.1.0 did not, so 2 is what stops it.
const RecordFormat = 2

// Record is a lifecycle's memory. The workflow is its only author; the object's
// status holds a copy, which is enough to rebuild the workflow.
type Record struct {
	Format int `json:"format,omitempty"`
	// UID is the object's. A restored backup brings a record with another.
	UID string `json:"uid,omitempty"`
	// Sequence rises with every copy sent.
	Sequence int64 `json:"sequence,omitempty"`

	// Generation and Request are those that Status describes.
	Generation int64            `json:"generation,omitempty"`
	Request    ReconcileRequest `json:"request,omitzero"`
	Status     Status           `json:"status,omitzero"`
	// PromotionToken is the token that Status describes, and Proven the last under which the stack was up to date and healthy.
	PromotionToken       string `json:"release,omitempty"`
	LastHealthyPromotion string `json:"proven,omitempty"`
	// Readiness goes with Status.
	Readiness Readiness `json:"standing,omitempty"`

	// Fetched is the change that was last looked into.
	Fetched *Fetched `json:"fetched,omitempty"`
	// Current is the run in flight, or one that was cut short and will be resumed.
	Current *Run `json:"current,omitempty"`
	// Deployed is what a destroy would act on. It is set before an attempt begins,
	// since any attempt may be the last that is heard of.
	Deployed *Deployment `json:"deployed,omitempty"`
	// Destroyed says that the deletion's destroy has succeeded, and Leftovers what it left on purpose.
	Destroyed bool   `json:"destroyed,omitempty"`
	Leftovers string `json:"leftovers,omitempty"`
	// LastCreation is when an attempt last ended that may have created a resource.
	LastCreation time.Time `json:"lastCreation,omitzero"`
	// Restore is set from a restore until the next apply that succeeds.
	Restore *Restore `json:"restore,omitempty"`
	// Reconciled is the change that needs no more work.
	Reconciled *Reconciled `json:"settled,omitempty"`
	// Setback is why the last attempt did not succeed.
	Setback *Setback `json:"setback,omitempty"`

	// Plan is what the next apply will do, where plans are looked at first.
	Plan *PendingPlan `json:"plan,omitempty"`
	// LastPlan is the newest plan that was made, and Applied the newest that was
	// carried out and changed something.
	LastPlan *PastPlan `json:"lastPlan,omitempty"`
	Applied  *PastPlan `json:"applied,omitempty"`
	// Approvals counts the approved applies begun. It is part of every plan's id, so
	// that no id is good twice.
	Approvals int64   `json:"approvals,omitempty"`
	Drift     *Drift  `json:"drift,omitempty"`
	Health    *Health `json:"health,omitempty"`

	// History holds the last few runs that ended, newest first.
	History []Run `json:"history,omitempty"`
	// SucceededRevision outlasts later failures.
	SucceededRevision string `json:"succeededRevision,omitempty"`
	// Outputs names the snapshot of the last successful apply's outputs.
	Outputs string `json:"outputs,omitempty"`
	// OutputsLost says that they were too large for one.
	OutputsLost bool `json:"outputsLost,omitempty"`
	// Inventory names the snapshot of the resources that it left, if they were asked for.
	Inventory   string              `json:"inventory,omitempty"`
	Interrupted []InterruptedCreate `json:"interrupted,omitempty"`
	// Managed names the snapshot that identifies the resources in the state, as it was last read.
	Managed string `json:"managed,omitempty"`
	// Tool names the CLI that last changed the stack, where its engine has several.
	Tool string `json:"tool,omitempty"`
	// ManagedStale says that an attempt may have changed the state since.
	ManagedStale bool `json:"managedStale,omitempty"`
	// Found is the stack in whose state the object saw resources before it had deployed.
	Found Identity `json:"found,omitzero"`
	// ApplyInterrupted says that an apply was stopped in mid-work since the last that succeeded, so the cloud may be ahead of the state.
	ApplyInterrupted bool `json:"cutShort,omitempty"`
	// StateUnread says that the state has not been read since an apply that may have reached a resource.
	StateUnread bool `json:"unsurveyed,omitempty"`
	// ApprovalCause says why a run has asked for the next plan that creates, replaces or deletes to be approved, whatever the spec says.
	ApprovalCause string `json:"approvalCause,omitempty"`
	// Imported says that a person has named a resource to import since the last apply that succeeded.
	Imported bool `json:"imported,omitempty"`
	// Renewal is what a destroy has found out about credentials that differ from the deployed ones.
	Renewal *Renewal `json:"renewal,omitempty"`
	// Handled holds the requests that have acted.
	Handled Requests `json:"handled,omitzero"`
}

// Renewal judges the deployed inputs with their credentials read again.
type Renewal struct {
	// Inputs names their snapshot.
	Inputs string `json:"inputs"`
	// Doubt says why they may lead to another account. It is empty once they are known not to.
	Doubt string `json:"doubt,omitempty"`
}

// RecordVersion identifies the copy of a record that a status holds. It is zero if there is none.
type RecordVersion struct {
	UID      string `json:"uid,omitempty"`
	Sequence int64  `json:"sequence,omitempty"`
}

// Version identifies this copy of the record.
func (r Record) Version() RecordVersion { return RecordVersion{UID: r.UID, Sequence: r.Sequence} }

// Restore is what a restore from a backup has put in doubt.
type Restore struct {
	// Inputs, Content and Generation are those that came back with the backup, and may be older than what is deployed.
	Inputs     string `json:"inputs,omitempty"`
	Content    string `json:"content,omitempty"`
	Generation int64  `json:"generation,omitempty"`
	// FirstChange says that they are yet to be taken from the first change that the object asks for.
	FirstChange bool `json:"firstChange,omitempty"`
	// DuringRun names a run that was under way, and so settles none of this.
	DuringRun string `json:"duringRun,omitempty"`
	// StateBehind says that the state went back too, past a run that created resources.
	StateBehind bool `json:"stateBehind,omitempty"`
}

// SharesPartWith reports whether a change still has a part that came back with the backup.
func (r Restore) SharesPartWith(c Change) bool {
	return r.Inputs != "" && r.Inputs == c.Inputs || r.Content != "" && r.Content == c.Content || r.Generation != 0 && r.Generation == c.Generation
}

// Identity names a stack's state. It holds no credentials.
type Identity struct {
	Backend string `json:"backend,omitempty"`
	Project string `json:"project,omitempty"`
	Stack   string `json:"stack,omitempty"`
}

// Resolved is false for the identity of an object that another operator
// deployed, until Holdfast has looked into it.
func (i Identity) Resolved() bool { return i.Backend != "" }

// CouldBe reports whether other can be the stack that i names, as far as i is known.
func (i Identity) CouldBe(other Identity) bool {
	if i.Resolved() {
		return i.Same(other)
	}
	return i.Project == "" || i.Project == other.Project
}

// Normal is the form in which identities are compared. It has a digest in place of an HTTP backend's path and
// query, since an address from a Secret may have a token there, and is known only so.
func (i Identity) Normal() Identity {
	const scheme, mark = "http://", "sha256:"
	address, isHTTP := strings.CutPrefix(i.Backend, scheme)
	if host, rest, _ := strings.Cut(strings.Replace(address, "?", "/?", 1), "/"); isHTTP && rest != "" && !strings.HasPrefix(rest, mark) {
		i.Backend = fmt.Sprintf("%s%s/%s%.8x", scheme, host, mark, sha256.Sum256([]byte(address)))
	}
	return i
}

// Same reports whether both name one state.
func (i Identity) Same(other Identity) bool { return i == other || i.Normal() == other.Normal() }

// Key is the identity in one string. It is stored, and hashed into names and plan ids, so it never changes.
func (i Identity) Key() string { return i.Backend + " " + i.Project + " " + i.Stack }

func (i Identity) String() string {
	name := strings.Trim(i.Project+"/"+i.Stack, "/")
	if !i.Resolved() {
		return name
	}
	return name + " in " + i.Backend
}

// Fetched is what a look into a change's source found.
type Fetched struct {
	Change   Change   `json:"change,omitzero"`
	Identity Identity `json:"identity,omitzero"`
	Runtime  string   `json:"runtime,omitempty"`
	// TriggerPathsDigest is a digest of the files under the trigger paths, if there are any.
	TriggerPathsDigest string `json:"relevant,omitempty"`
	// DestroyFiles names the snapshot of the files that a destroy needs.
	DestroyFiles string `json:"retained,omitempty"`
	// Retention says how much of the source those files are.
	Retention Retention `json:"retention,omitempty"`
	// ArtifactSnapshot names a source snapshot with the very files, if the source asked for one and they fit.
	ArtifactSnapshot string `json:"kept,omitempty"`
}

// Deployment is a change that has, or may have, reached the cloud.
type Deployment struct {
	Fetched

	// Confirmed says that state is known to exist, so its absence is a loss.
	Confirmed bool `json:"confirmed,omitempty"`
	// Populated says that the state held a resource when it was last read, and that no attempt since may have emptied it.
	Populated bool `json:"populated,omitempty"`
	// Unclaimed says that the object from whose backup this one was made deployed it, and may still own it.
	Unclaimed bool `json:"unclaimed,omitempty"`
	// InheritedDoubt carries the doubt of an earlier deployment over to one that was adopted.
	InheritedDoubt bool `json:"unproven,omitempty"`
	// Attempted says that an apply of this very change has begun.
	Attempted     bool        `json:"attempted,omitempty"`
	Prerequisites []ObjectRef `json:"prerequisites,omitempty"`
	// Pool is the one that it was deployed from.
	Pool string `json:"pool,omitempty"`
}

// Reconciled is a change that was run successfully, or needed no run.
type Reconciled struct {
	Change             Change `json:"change"`
	TriggerPathsDigest string `json:"relevant,omitempty"`
	// RanAt is when the run that it rests on ended.
	RanAt time.Time `json:"ranAt,omitzero"`
}

// PendingPlan is a plan that has not been applied.
type PendingPlan struct {
	Planned

	// Reviewed is what was planned, and so what an approval applies.
	Reviewed Fetched `json:"reviewed"`
	// Covers is the newest change that was found to have the same plan.
	Covers Change `json:"covers"`
	// ApprovalCount is the count of approvals that the id was made with.
	ApprovalCount int64 `json:"epoch,omitempty"`
	// Moved says that the plan is for another stack than the deployed one, whose resources are all in this one's state.
	Moved bool `json:"moved,omitempty"`
	// Refresh says that the plan corrects drift.
	Refresh bool `json:"refresh,omitempty"`
	// NeedsApproval says that it needs an approval, Approved that it has one, and Begun that
	// an attempt at it has started.
	NeedsApproval bool `json:"held,omitempty"`
	Approved      bool `json:"approved,omitempty"`
	Begun         bool `json:"begun,omitempty"`
}

// PastPlan is a plan, with what it was made of and when.
type PastPlan struct {
	Planned
	Revision   string    `json:"revision,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	At         time.Time `json:"at,omitzero"`
	// Refresh says that it was made to correct drift.
	Refresh bool `json:"refresh,omitempty"`
}

// Drift is what the last drift check found.
type Drift struct {
	Count int `json:"count,omitempty"`
	// Resources names the first few.
	Resources []string `json:"resources,omitempty"`
	// Error says why the check could not tell.
	Error string `json:"error,omitempty"`
}

func (d Drift) String() string {
	named := strings.Join(d.Resources, ", ")
	if more := d.Count - len(d.Resources); more > 0 {
		named += fmt.Sprintf(" and %d more", more)
	}
	return "The cloud differs from the state in: " + named + "."
}

// Health is what the last health checks found.
type Health struct {
	// Checks is the HealthPolicy.Checks that they were made with.
	Checks string `json:"checks"`
	// Failure is empty if all passed.
	Failure string `json:"failure,omitempty"`
	// Persistent says that they have failed several times in a row.
	Persistent bool `json:"persistent,omitempty"`
}

// Run is one operation on one change. It takes several attempts if it is
// interrupted or has to wait for a lock.
type Run struct {
	Name       string           `json:"name"`
	Operation  Operation        `json:"operation"`
	Revision   string           `json:"revision,omitempty"`
	Generation int64            `json:"generation,omitempty"`
	Request    ReconcileRequest `json:"request,omitzero"`
	StartedAt  time.Time        `json:"startedAt,omitzero"`
	// Change is set while the run is current.
	Change Change `json:"change,omitzero"`
	// Ticket is that of the attempt in flight. Release 0.1.0 did not store it.
	Ticket string `json:"ticket,omitempty"`
	// Fallback is set while an attempt at an apply is in flight, unless that has left another stack.
	Fallback *Fallback `json:"fallback,omitempty"`

	EndedAt time.Time `json:"endedAt,omitzero"`
	// Outcome is that of the last attempt, and empty while one is in flight.
	Outcome Outcome `json:"outcome,omitempty"`
	// Verb is the engine's own word for what ran.
	Verb      string        `json:"verb,omitempty"`
	Message   string        `json:"message,omitempty"`
	Permalink string        `json:"permalink,omitempty"`
	QueueWait time.Duration `json:"queueWait,omitempty"`
}

// Fallback is what a record goes back to if the attempt in flight ends without reaching a resource.
// It is taken anew for each attempt, so it never undoes an earlier one that may have reached some.
type Fallback struct {
	// Deployed is nil if nothing was.
	Deployed *Deployment `json:"deployed,omitempty"`
}

// Setback is an attempt that did not succeed, and what follows from it.
type Setback struct {
	Change Change `json:"change,omitzero"`
	// Operation is empty if it was the fetch that failed.
	Operation Operation `json:"operation,omitempty"`
	Outcome   Outcome   `json:"outcome"`
	Reason    Reason    `json:"reason"`
	Message   string    `json:"message,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	// LastFailure is the message of an earlier attempt that failed, if this one ended in some other way.
	LastFailure string `json:"lastFailure,omitempty"`
	// Locks identifies what blocked the attempt, for an unlock to override.
	Locks []string `json:"locks,omitempty"`

	// Failures counts the failures in a row of equivalent changes.
	Failures int `json:"failures,omitempty"`
	// Repeats counts the attempts in a row with this outcome.
	Repeats int       `json:"repeats,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// RetryAt is zero if only a person or a new change ends the wait.
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// Identity is that of the stack the object owns, or else the one it wants.
func (r Record) Identity() Identity {
	switch {
	case r.Deployed != nil && (r.Deployed.Identity.Resolved() || r.Fetched == nil):
		return r.Deployed.Identity
	case r.Fetched != nil:
		return r.Fetched.Identity
	}
	return Identity{}
}

// OutputsVersion changes when the outputs do, and is never empty.
func (r Record) OutputsVersion() string {
	if r.OutputsLost {
		return "lost"
	}
	return cmp.Or(r.Outputs, "none")
}

// InheritSuccess notes that the replaced operator has deployed a change, of which there are no snapshots.
func (r *Record) InheritSuccess(change Change, at time.Time) {
	r.Reconciled = &Reconciled{Change: change, RanAt: at}
	r.Generation, r.Readiness, r.Status = change.Generation, Idle, Status{Phase: PhaseReady, Reason: ReasonUpToDate, Since: at}
}

// Snapshots lists the snapshots that the record names. Some names may be empty.
func (r Record) Snapshots() []string {
	names := []string{r.Outputs, r.Inventory, r.Managed}
	if r.LastPlan != nil {
		names = append(names, r.LastPlan.Text)
	}
	if r.Fetched != nil {
		names = append(names, r.Fetched.Snapshots()...)
	}
	if r.Deployed != nil {
		names = append(names, r.Deployed.Snapshots()...)
	}
	if r.Current != nil {
		names = append(names, r.Current.Change.Snapshots()...)
		if f := r.Current.Fallback; f != nil && f.Deployed != nil {
			names = append(names, f.Deployed.Snapshots()...)
		}
	}
	if r.Plan != nil {
		names = append(names, r.Plan.Snapshots()...)
	}
	if r.Health != nil {
		names = append(names, r.Health.Checks)
	}
	return names
}

// Snapshots lists the snapshots that showing and applying the plan need.
func (p PendingPlan) Snapshots() []string { return append(p.Reviewed.Snapshots(), p.Text) }

// Snapshots lists the snapshots that running or destroying the change needs.
func (f Fetched) Snapshots() []string {
	return append(f.Change.Snapshots(), f.DestroyFiles, f.ArtifactSnapshot)
}

// Snapshots lists the change's snapshots.
func (c Change) Snapshots() []string { return []string{c.Inputs, c.Source} }
