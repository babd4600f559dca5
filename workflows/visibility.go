package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// updateVisibility shows the status in Temporal: in the current details, and in the search attributes by which one
// query finds every stuck stack.
func (l *lifecycle) updateVisibility(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, l.details())
	object, status := l.Desired.Object, l.Record.Status
	if !l.Desired.Indexed || l.IndexedStatus == summarize(status) {
		return
	}
	l.IndexedStatus = summarize(status)
	keyword := func(name, value string) temporal.SearchAttributeUpdate {
		return temporal.NewSearchAttributeKeyKeyword(name).ValueSet(value)
	}
	// The upsert fails only for a malformed update, and a stack matters more than its listing.
	_ = workflow.UpsertTypedSearchAttributes(ctx,
		keyword(contract.KindAttribute, object.Kind),
		keyword(contract.NamespaceAttribute, object.Namespace),
		keyword(contract.NameAttribute, object.Name),
		keyword(contract.PhaseAttribute, string(status.Phase)),
		keyword(contract.ReasonAttribute, string(status.Reason)),
		temporal.NewSearchAttributeKeyTime(contract.SinceAttribute).ValueSet(status.Since))
}

// publishIdleState tells the controller, in a memo, which desired state and which record the wait was decided on.
func (l *lifecycle) publishIdleState(ctx workflow.Context) {
	state := contract.IdleState{Desired: l.Desired.Digest, Sequence: l.Record.Sequence, Indexed: l.Desired.Indexed}
	if state != l.IdleState {
		l.IdleState = state
		_ = workflow.UpsertMemo(ctx, map[string]any{contract.IdleStateMemo: state}) // It fails only for what cannot be encoded.
	}
}

// details is the status as Markdown.
func (m *memory) details() string {
	r := m.Record
	heading := fmt.Sprintf("**%s** (%s) since %s", r.Status.Phase, r.Status.Reason, formatTime(r.Status.Since))
	paragraphs := []string{heading, blockQuote(r.Status.Message)}
	fact := func(label, text string) {
		if text != "" {
			paragraphs = append(paragraphs, "**"+label+":** "+escapeMarkdown(text))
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
