package contract

import (
	"fmt"
	"time"
)

// Planned is a plan that an engine has made.
type Planned struct {
	ID      string `json:"id"`
	Changes Counts `json:"changes,omitzero"`
	// Fingerprint is a keyed digest of the changes alone. It is equal for any two plans of one object that would do the same.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Warnings counts the engine's warnings, failed checks among them.
	Warnings int `json:"warnings,omitempty"`
	// ApprovalCause, if set, says why the engine wants this plan approved, whatever the spec says.
	ApprovalCause string `json:"approvalCause,omitempty"`
	// Document names the snapshot of the plan document. It is empty if the plan has neither a change nor a warning.
	Document string `json:"text,omitempty"`
	// Saved, if set, names the snapshot with which the engine can carry out this very plan on any worker.
	Saved string `json:"saved,omitempty"`
	// Source, if set, names a snapshot of the very files that were planned, which
	// their origin may not keep for as long as an approval takes.
	Source string `json:"source,omitempty"`
	// StateBackup, for a StackOperation, names the copy of the state that the plan was made from.
	StateBackup string `json:"stateBackup,omitempty"`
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
	// Replaces says how the plan differs from the one that waited, or was approved, before it.
	Replaces string `json:"replaces,omitempty"`
	// Moved says that the plan is for another stack than the deployed one, and that the other stack's state has all the
	// deployed resources.
	Moved bool `json:"moved,omitempty"`
	// Refresh says that the plan corrects drift.
	Refresh bool `json:"refresh,omitempty"`
	// NeedsApproval says that the plan waits for a person, and Approved that a person has approved it. Begun says that an
	// attempt at the approved plan has started, and has been counted in Record.Approvals.
	NeedsApproval bool `json:"held,omitempty"`
	Approved      bool `json:"approved,omitempty"`
	Begun         bool `json:"begun,omitempty"`
	// Approver is set with Approved. Run is the run that made the plan.
	Approver Approver `json:"approver,omitzero"`
	Run      string   `json:"run,omitempty"`
}

// Snapshots lists the snapshots that showing and applying the plan need.
func (p PendingPlan) Snapshots() []string { return append(p.Reviewed.Snapshots(), p.Document, p.Saved) }

// PastPlan is a plan, with what it was made from and when.
type PastPlan struct {
	Planned
	Revision   string    `json:"revision,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	At         time.Time `json:"at,omitzero"`
	// Refresh says that the plan was made to correct drift.
	Refresh bool `json:"refresh,omitempty"`
}

// Counts says how many resources a run changes, by the kind of change.
type Counts struct {
	Create  int `json:"create,omitempty"`
	Update  int `json:"update,omitempty"`
	Replace int `json:"replace,omitempty"`
	Delete  int `json:"delete,omitempty"`
	// Import counts the resources that exist already and are taken into the state.
	Import int `json:"import,omitempty"`
	// Move counts the resources that get another address, and Forget those that leave the state and stay in the cloud.
	Move   int `json:"move,omitempty"`
	Forget int `json:"forget,omitempty"`
	// Other counts the changes to outputs, or to the stack itself.
	Other int `json:"other,omitempty"`
}

// Plus adds two counts.
func (c Counts) Plus(other Counts) Counts {
	return Counts{
		Create: c.Create + other.Create, Update: c.Update + other.Update, Replace: c.Replace + other.Replace,
		Delete: c.Delete + other.Delete, Import: c.Import + other.Import, Move: c.Move + other.Move,
		Forget: c.Forget + other.Forget, Other: c.Other + other.Other,
	}
}

func (c Counts) String() string {
	if c == (Counts{}) {
		return "no changes"
	}
	text := fmt.Sprintf("create %d, update %d, replace %d, delete %d", c.Create, c.Update, c.Replace, c.Delete)
	if c.Import > 0 {
		text += fmt.Sprintf(", import %d", c.Import)
	}
	if c.Move > 0 {
		text += fmt.Sprintf(", move %d", c.Move)
	}
	if c.Forget > 0 {
		text += fmt.Sprintf(", forget %d", c.Forget)
	}
	if c.Other > 0 {
		text += fmt.Sprintf(", and %d of outputs or settings", c.Other)
	}
	return text
}
