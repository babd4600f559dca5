package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/display"
)

// phaseGone and reasonFinalized are the last status of a workflow. No object ever has them.
const (
	phaseGone       contract.Phase  = "Gone"
	reasonFinalized contract.Reason = "Finalized"
)

// updateVisibility shows the status in Temporal: in the current details, and in the search attributes by which one
// query finds every stuck stack.
func (l *lifecycle) updateVisibility(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, l.details())
	d, status := l.Desired, l.Record.Status
	shown := display.Summary(status)
	var further []temporal.SearchAttributeUpdate
	if d.OperationIndexed {
		operation := d.OperationKeyword()
		shown, further = operation+": "+shown, append(further, display.Keyword(contract.OperationAttribute, operation))
	}
	if d.Indexed && l.IndexedStatus != shown {
		l.IndexedStatus = shown
		display.UpsertStatus(ctx, d.Object, status, further...)
	}
}

// showGone sets what a completed workflow shows, which would otherwise be whatever it was last busy with.
func (l *lifecycle) showGone(ctx workflow.Context) {
	l.Record.Current, l.Record.Setback, l.Record.Plan = nil, nil, nil
	l.setStatus(contract.Status{
		Phase: phaseGone, Reason: reasonFinalized, Message: "The object is gone. `holdfast orphans` lists anything that it left behind.",
	}, workflow.Now(ctx))
	l.updateVisibility(ctx)
}

// publishIdleState tells the controller, in a memo, which desired state and which record the wait was decided on.
func (l *lifecycle) publishIdleState(ctx workflow.Context) {
	d := l.Desired
	state := contract.IdleState{Desired: d.Digest, Sequence: l.Record.Sequence, Indexed: d.Indexed && d.OperationIndexed}
	if state != l.IdleState {
		l.IdleState = state
		_ = workflow.UpsertMemo(ctx, map[string]any{contract.IdleStateMemo: state}) // It fails only for what cannot be encoded.
	}
}

// details is the status as Markdown.
func (m *memory) details() string {
	r := m.Record
	heading := fmt.Sprintf("**%s** (%s) since %s", r.Status.Phase, r.Status.Reason, display.Time(r.Status.Since))
	paragraphs := []string{heading, display.BlockQuote(r.Status.Message)}
	fact := func(label, text string) {
		if text != "" {
			paragraphs = append(paragraphs, "**"+label+":** "+display.EscapeMarkdown(text))
		}
	}
	fact("Next", r.Status.Next)
	fact("Stack", r.Identity().String())
	fact("Last succeeded at revision", r.SucceededRevision)
	if r.Drift != nil && r.Drift.Count > 0 {
		fact("Drift", r.Drift.String())
	}
	if n := len(r.Interrupted); n > 0 {
		fact("Interrupted creates", fmt.Sprint(n))
	}
	return strings.Join(paragraphs, "\n\n")
}
