package contract

import (
	"cmp"
	"time"
)

// RecordFormat is the version of Record that this release writes. A new field needs no new format, since a reader
// refuses fields that it does not know. Release 0.1.0 ignored such fields, and format 2 is what stops it from reading
// them.
const RecordFormat = 2

// Record is a workflow's memory of an object. The workflow is its only author; the object's status has a copy, which is
// enough to rebuild the workflow. docs/record.md says which combinations of the fields are legal, and package
// recordtest checks them.
type Record struct {
	Format int `json:"format,omitempty"`
	// UID is the object's. An object that is restored from a backup comes with a record that has another UID.
	UID string `json:"uid,omitempty"`
	// Sequence rises with every copy sent.
	Sequence int64 `json:"sequence,omitempty"`

	// Generation and Request are those that Status describes.
	Generation int64            `json:"generation,omitempty"`
	Request    ReconcileRequest `json:"request,omitzero"`
	Status     Status           `json:"status,omitzero"`
	// PromotionToken is the Promotion.Token that Status describes. LastHealthyPromotion is the last token under which the
	// stack was up to date and healthy.
	PromotionToken       string `json:"release,omitempty"`
	LastHealthyPromotion string `json:"proven,omitempty"`
	// Verified is the last Promotion.Verify for which the stack, up to date, has passed its health checks.
	Verified string `json:"verified,omitempty"`
	// HeldFiles and HeldPlan are what has been found out about changes that are not promoted.
	HeldFiles *HeldFiles `json:"heldFiles,omitempty"`
	HeldPlan  *HeldPlan  `json:"heldPlan,omitempty"`
	// Readiness is set together with Status.
	Readiness Readiness `json:"standing,omitempty"`

	// Fetched is what the last successful fetch found.
	Fetched *Fetched `json:"fetched,omitempty"`
	// Current is the run in flight, or a run that was interrupted or blocked and will be resumed.
	Current *Run `json:"current,omitempty"`
	// Deployed is what a destroy would act on. It is set before an attempt begins, since the attempt's result may never arrive.
	Deployed *Deployment `json:"deployed,omitempty"`
	// Destroyed says that the deletion's destroy has succeeded. Leftovers describes what the destroy left on purpose.
	Destroyed bool   `json:"destroyed,omitempty"`
	Leftovers string `json:"leftovers,omitempty"`
	// LastCreation is the end of the last attempt that may have created a resource.
	LastCreation time.Time `json:"lastCreation,omitzero"`
	// Restore is set from a restore until the next apply that succeeds.
	Restore *Restore `json:"restore,omitempty"`
	// Reconciled is the change that needs no more work.
	Reconciled *Reconciled `json:"settled,omitempty"`
	// Setback is why the last attempt did not succeed.
	Setback *Setback `json:"setback,omitempty"`

	// Plan is what the next apply will do. It is set only for an object that plans before it applies.
	Plan *PendingPlan `json:"plan,omitempty"`
	// LastPlan is the newest plan that was made. Applied is the newest plan that was carried out and changed something.
	LastPlan *PastPlan `json:"lastPlan,omitempty"`
	Applied  *PastPlan `json:"applied,omitempty"`
	// Approvals counts the approved applies begun. It is part of every plan's id, so
	// that no id is good twice.
	Approvals int64   `json:"approvals,omitempty"`
	Drift     *Drift  `json:"drift,omitempty"`
	Health    *Health `json:"health,omitempty"`

	// Operation is the StackOperation that has been taken up. EndedOperations has the last that ended, newest first.
	Operation       *ActiveOperation `json:"operation,omitempty"`
	EndedOperations []EndedOperation `json:"endedOperations,omitempty"`

	// Site is where the last fetch or attempt took place, or was to.
	Site Site `json:"site,omitzero"`
	// History has the last few runs that ended, newest first, and always the last success.
	History []Run `json:"history,omitempty"`
	// OtherRuns has, for each operation, the last run that History leaves out: a plan, a drift check that found something,
	// or a run that was given up. Newest first.
	OtherRuns []Run `json:"otherRuns,omitempty"`
	// SucceededRevision is the revision of the last success. Later failures do not clear it.
	SucceededRevision string `json:"succeededRevision,omitempty"`
	// Outputs names the snapshot of the last successful apply's outputs.
	Outputs string `json:"outputs,omitempty"`
	// OutputsLost says that the outputs were too large for a snapshot.
	OutputsLost bool `json:"outputsLost,omitempty"`
	// Inventory names the snapshot that lists the resources after that apply, if the spec asks for an inventory.
	Inventory string `json:"inventory,omitempty"`
	// Interrupted lists the interrupted creates, as of the last read of the state.
	Interrupted []InterruptedCreate `json:"interrupted,omitempty"`
	// Managed names the snapshot that identifies the resources in the state, as it was last read.
	Managed string `json:"managed,omitempty"`
	// Tool names the CLI that last changed the stack, where its engine has several.
	Tool string `json:"tool,omitempty"`
	// Memo is the Result.Memo of the last successful apply.
	Memo string `json:"memo,omitempty"`
	// ManagedStale says that an attempt may have changed the state since Managed was read.
	ManagedStale bool `json:"managedStale,omitempty"`
	// ResourcesFoundIn is the stack in whose state the object saw resources before it had deployed.
	ResourcesFoundIn Identity `json:"found,omitzero"`
	// ApplyInterrupted says that an apply was stopped in mid-work since the last successful apply, so the cloud may be
	// ahead of the state.
	ApplyInterrupted bool `json:"cutShort,omitempty"`
	// StateUnread says that the state has not been read since an apply that may have reached a resource.
	StateUnread bool `json:"unsurveyed,omitempty"`
	// ApprovalCause is set when an engine has asked, whatever the spec says, for approval of the next plan that creates,
	// replaces or deletes. It says why.
	ApprovalCause string `json:"approvalCause,omitempty"`
	// Imported says that a person has named a resource to import since the last apply that succeeded.
	Imported bool `json:"imported,omitempty"`
	// Cautions are what the StackOperations since that apply have put in doubt.
	Cautions Cautions `json:"cautions,omitzero"`
	// DestroyHold is set when a StackOperation that may have been meant to save a resource has failed during the deletion.
	DestroyHold *DestroyHold `json:"destroyHold,omitempty"`
	// Renewal is what a destroy has found out about credentials that differ from the deployed ones.
	Renewal *Renewal `json:"renewal,omitempty"`
	// Handled has the annotations' values that have acted.
	Handled Requests `json:"handled,omitzero"`
}

// RecordVersion identifies the copy of a record that a status has. It is zero if there is none.
type RecordVersion struct {
	UID      string `json:"uid,omitempty"`
	Sequence int64  `json:"sequence,omitempty"`
}

// Version identifies this copy of the record.
func (r Record) Version() RecordVersion { return RecordVersion{UID: r.UID, Sequence: r.Sequence} }

// Identity is the identity of the stack that the object has deployed, or else of the stack that it wants.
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
		names = append(names, r.LastPlan.Document)
	}
	if r.HeldPlan != nil {
		names = append(names, r.HeldPlan.Document)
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
	if r.Operation != nil {
		names = append(names, r.Operation.Target.Snapshots()...)
	}
	if plan := r.OperationPlan(); plan != nil {
		names = append(names, plan.Snapshots()...)
	}
	if r.Health != nil {
		names = append(names, r.Health.Checks)
	}
	return names
}
