package waitview

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// Row is an object in a list. Scripts read its JSON.
type Row struct {
	view.Summary

	// Stuck says that the object is failing or needs a person, or waits for an object that is or does.
	Stuck bool   `json:"stuck"`
	Notes []Note `json:"notes,omitempty"`
}

// Note is a fact that deserves a look, though the phase does not show it.
type Note string

// The notes.
const (
	NoteDeleting           Note = "deleting"
	NoteSuspended          Note = "suspended"
	NoteStateBehind        Note = "state behind"
	NoteDrifted            Note = "drifted"
	NoteInterruptedCreates Note = "interrupted-creates"
)

// Rows returns a row for each object. To tell which are stuck, it reads the blockers that are not among them.
func Rows(ctx context.Context, r *view.Reader, objects []*view.Object) []Row {
	g := newBlockerGraph(r, objects...)
	rows := make([]Row, len(objects))
	for i, o := range objects {
		tree := g.expand(ctx, o.Ref, map[contract.ObjectRef]bool{})
		rows[i] = Row{Summary: tree.Summary, Stuck: tree.stuck(r.Now()), Notes: notesOf(o)}
	}
	return rows
}

func notesOf(o *view.Object) []Note {
	var notes []Note
	add := func(note Note, applies bool) {
		if applies {
			notes = append(notes, note)
		}
	}
	add(NoteDeleting, o.Deleting())
	add(NoteSuspended, o.Spec.Suspend)
	add(NoteStateBehind, meta.IsStatusConditionTrue(o.Status.Conditions, holdfastv1.StateBehindCondition))
	add(NoteDrifted, meta.IsStatusConditionTrue(o.Status.Conditions, holdfastv1.DriftedCondition))
	add(NoteInterruptedCreates, len(o.Status.InterruptedCreates) > 0)
	return notes
}

// StuckRollouts returns a row for each rollout in the scope that needs a person.
func StuckRollouts(ctx context.Context, r *view.Reader, scope view.Scope) ([]Row, error) {
	stuck, err := rolloutview.ListStuck(ctx, r, scope)
	var rows []Row
	for _, summary := range stuck {
		rows = append(rows, Row{Summary: summary, Stuck: true})
	}
	return rows, err
}
