// Package plandoc is the plan document: one form of a plan, whichever engine made it. A plan's counts, fingerprint and
// text are all made from the document. docs/plans.md describes its JSON.
//
// An engine builds a document that still knows its secrets, so that two plans can be compared. The runner masks it
// before it leaves, and no encoding of a document ever contains the content of a secret value.
package plandoc

import (
	"cmp"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
)

// Format is the version of the document that this release writes.
const Format = 1

// Document says what an apply would do.
type Document struct {
	Format int `json:"format"`
	// Engine is pulumi, tofu or cloudformation. The types, addresses and attribute names are that engine's own.
	Engine string `json:"engine"`
	// Providers has the version of each provider, by its name.
	Providers map[string]string `json:"providers,omitempty"`
	// Changes are the resources that the plan does something to, in the order of their addresses.
	Changes []Change `json:"changes"`
	// Outputs are the outputs that change, where the engine can tell. An output's address is its name.
	Outputs []Change `json:"outputs,omitempty"`
	// Notes are sentences about changes to the stack itself, which belong to no resource and no output.
	// Readers who may not see values see them too.
	Notes    []string  `json:"notes,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
	// Omitted is set only in a published copy.
	Omitted Omitted `json:"omitted,omitzero"`
}

// Action is what a plan does to a resource.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	// Import takes an existing resource into the state, and changes nothing in the cloud.
	Import Action = "import"
	// Forget drops a resource from the state, and leaves it in the cloud.
	Forget Action = "forget"
	// Move gives a resource another address in the state, and changes nothing in the cloud.
	Move Action = "move"
)

// Change is what a plan does to one resource or output.
type Change struct {
	// Address is unique within a plan, and is what the engine takes as a target.
	Address string `json:"address"`
	// Name, if set, is a shorter form of the address for people to read.
	Name   string `json:"name,omitempty"`
	Type   string `json:"type,omitempty"`
	Action Action `json:"action"`
	// ID is the cloud's id of the resource, if that exists already and has one.
	ID string `json:"id,omitempty"`

	// PreviousAddress is set if the resource moves, and Importing if it is imported. Either may come with another action,
	// such as an update.
	PreviousAddress string `json:"previousAddress,omitempty"`
	Importing       bool   `json:"importing,omitempty"`
	// Conditional says that the engine finds out only during the apply whether a replacement is needed.
	Conditional bool `json:"conditional,omitempty"`
	// KeepsOld says that a replacement leaves the old resource in the cloud.
	KeepsOld bool `json:"keepsOld,omitempty"`
	// Vanished says that the resource is forgotten because a refresh no longer finds it in the cloud.
	Vanished bool `json:"vanished,omitempty"`

	// Paths lead to the values that change. New fills them in; an engine adds only those that the values do not show.
	Paths []Path `json:"paths,omitempty"`
	// ReplacePaths lead to the values whose change forces a replacement.
	ReplacePaths []Path `json:"replacePaths,omitempty"`
	// Assigned leads to the attributes that the program sets, where the engine can tell. It is not stored. It tells an
	// unknown value that overwrites the old one from one that the provider computes.
	Assigned []Path `json:"-"`
	// Before is absent for a create, and After for a delete or a forget.
	Before Value `json:"before,omitzero"`
	After  Value `json:"after,omitzero"`
	// ValuesOmitted says that a published copy lacks ID, Before and After, and has only the first step of each path.
	ValuesOmitted bool `json:"valuesOmitted,omitempty"`
}

// Label is the change's address as people read it.
func (c Change) Label() string { return cmp.Or(c.Name, c.Address) }

// Warning is something that the engine wants the reader of a plan to know.
type Warning struct {
	// Summary is a title, and Detail may quote values.
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	// Address names the resource or the check that the warning is about, if the engine says.
	Address string `json:"address,omitempty"`
	// Location is a file and a line, if the engine says.
	Location string `json:"location,omitempty"`
	// FailedCheck says that an assertion of the program's own does not hold.
	FailedCheck bool `json:"failedCheck,omitempty"`
}

// New completes a document that an engine has filled in: it finds the changed paths, and puts all in a fixed order.
func New(d Document) *Document {
	d.Format = Format
	d.Changes, d.Outputs = complete(d.Changes), complete(d.Outputs)
	d.Warnings = slices.Compact(slices.SortedFunc(slices.Values(d.Warnings), func(a, b Warning) int {
		return cmp.Or(
			cmp.Compare(a.Address, b.Address), cmp.Compare(a.Location, b.Location),
			cmp.Compare(a.Summary, b.Summary), cmp.Compare(a.Detail, b.Detail))
	}))
	return &d
}

func complete(changes []Change) []Change {
	completed := make([]Change, len(changes))
	for i, c := range changes {
		c.Before, c.After = shareSecrecy(c.Before, c.After)
		paths := slices.Clone(c.Paths)
		for _, e := range c.edits() {
			paths = append(paths, e.path)
		}
		c.Paths, c.ReplacePaths = sortedPaths(paths), sortedPaths(c.ReplacePaths)
		completed[i] = c
	}
	slices.SortFunc(completed, func(a, b Change) int { return cmp.Compare(a.Address, b.Address) })
	return completed
}

// Counts counts the changes. A resource that is imported or moved, and also changed, counts as both.
func (d *Document) Counts() contract.Counts {
	counts := contract.Counts{Other: len(d.Outputs) + len(d.Notes)}
	for _, c := range d.Changes {
		switch c.Action {
		case Create:
			counts.Create++
		case Update:
			counts.Update++
		case Replace:
			counts.Replace++
		case Delete:
			counts.Delete++
		case Forget:
			counts.Forget++
		case Import, Move:
		}
		if c.Importing || c.Action == Import {
			counts.Import++
		}
		if c.PreviousAddress != "" || c.Action == Move {
			counts.Move++
		}
	}
	return counts.Plus(d.Omitted.Changes)
}
