// Package runview reads runs: their history, records, logs and plans, from Kubernetes and the archive.
package runview

import (
	"cmp"
	"slices"
	"time"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/runsummary"
	"holdfast.dev/holdfast/internal/view"
)

// Run is a run in a list. Scripts read its JSON.
type Run struct {
	holdfastv1.Run

	Object contract.ObjectRef `json:"object"`
	// ObjectFate is empty if the run's object still exists, or if the user may not know.
	ObjectFate Fate `json:"objectFate,omitempty"`

	// record is zero for a run that only status.history has.
	record contract.Run
}

// Fate says what has become of a run's object.
type Fate string

// The fates.
const (
	Deleted Fate = "Deleted"
	// Replaced says that the object was deleted, and that another now has its name.
	Replaced Fate = "Replaced"
)

func newRun(object contract.ObjectRef, record contract.Run) Run {
	return Run{Run: runsummary.Of(record), Object: object, record: record}
}

func archivedRun(record runrecord.Run) Run { return newRun(record.Object, record.Run) }

// started is exact where it can be, as a plan and its apply may begin within one second.
func (r Run) started() time.Time {
	if r.record.StartedAt.IsZero() && r.StartedAt != nil {
		return r.StartedAt.Time
	}
	return r.record.StartedAt
}

// endedRuns lists the runs that the status has. The workflow's record has more of them than status.history.
func endedRuns(o *view.Object) (runs []Run) {
	for _, record := range slices.Concat(o.Record.History, o.Record.OtherRuns) {
		runs = append(runs, newRun(o.RefWithUID(), record))
	}
	for _, run := range o.Status.History {
		runs = append(runs, Run{Run: run, Object: o.RefWithUID()})
	}
	return sortRuns(runs)
}

// sortRuns sorts runs, and keeps only the first copy of each.
func sortRuns(runs []Run) []Run {
	type identity struct {
		object contract.ObjectRef
		run    string
	}
	seen := map[identity]bool{}
	runs = slices.DeleteFunc(runs, func(run Run) bool {
		id := identity{run.Object.WithoutUID(), run.Name}
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
	slices.SortStableFunc(runs, func(a, b Run) int { return b.started().Compare(a.started()) })
	return runs
}

// census is the objects that a user can see, by which the fate of a run's object is told.
type census struct {
	objects map[contract.ObjectRef]*view.Object
	// complete has each kind, with a namespace or with none for all, of which no object of interest is missing.
	complete map[contract.ObjectRef]bool
}

func newCensus() census {
	return census{objects: map[contract.ObjectRef]*view.Object{}, complete: map[contract.ObjectRef]bool{}}
}

func (c census) add(namespace string, searched []kinds.Kind, found ...*view.Object) {
	for _, kind := range searched {
		c.complete[contract.ObjectRef{Kind: kind.Name, Namespace: namespace}] = true
	}
	for _, o := range found {
		c.objects[o.Ref] = o
	}
}

func (c census) addListing(namespace string, listing view.Listing) {
	listed := slices.DeleteFunc(kinds.All(), func(kind kinds.Kind) bool {
		return slices.ContainsFunc(listing.Forbidden, func(forbidden kinds.Kind) bool { return forbidden.Name == kind.Name })
	})
	c.add(namespace, listed, listing.Objects...)
}

func (c census) fate(ref contract.ObjectRef) Fate {
	switch o := c.objects[ref.WithoutUID()]; {
	case o != nil && string(o.UID) != cmp.Or(ref.UID, string(o.UID)):
		return Replaced
	case o != nil:
	case c.complete[contract.ObjectRef{Kind: ref.Kind}], c.complete[contract.ObjectRef{Kind: ref.Kind, Namespace: ref.Namespace}]:
		return Deleted
	}
	return ""
}
