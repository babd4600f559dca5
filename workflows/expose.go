package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// expose shows the status to those who look in Temporal: in the current details,
// and in the search attributes by which one query finds every stuck stack.
func (l *lifecycle) expose(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, l.details())
	object, status := l.Desired.Object, l.Record.Status
	if !l.Desired.Indexed || l.Listed == summarize(status) {
		return
	}
	l.Listed = summarize(status)
	keyword := func(name, value string) temporal.SearchAttributeUpdate {
		return temporal.NewSearchAttributeKeyKeyword(name).ValueSet(value)
	}
	// It fails only for a malformed update, and a stack matters more than its listing.
	_ = workflow.UpsertTypedSearchAttributes(ctx,
		keyword(contract.KindAttribute, object.Kind), keyword(contract.NamespaceAttribute, object.Namespace), keyword(contract.NameAttribute, object.Name),
		keyword(contract.PhaseAttribute, string(status.Phase)), keyword(contract.ReasonAttribute, string(status.Reason)),
		temporal.NewSearchAttributeKeyTime(contract.SinceAttribute).ValueSet(status.Since))
}

// noteSeen tells the controller, in a memo, what the workflow rests on.
func (l *lifecycle) noteSeen(ctx workflow.Context) {
	if seen := (contract.IdleState{Desired: l.Desired.Digest, Sequence: l.Record.Sequence, Indexed: l.Desired.Indexed}); seen != l.Seen {
		l.Seen = seen
		_ = workflow.UpsertMemo(ctx, map[string]any{contract.IdleStateMemo: seen}) // It fails only for what cannot be encoded.
	}
}

// details is the status as Markdown.
func (m *memory) details() string {
	r := m.Record
	paragraphs := []string{fmt.Sprintf("**%s** (%s) since %s", r.Status.Phase, r.Status.Reason, clock(r.Status.Since)), quote(r.Status.Message)}
	fact := func(label, text string) {
		if text != "" {
			paragraphs = append(paragraphs, "**"+label+":** "+literal(text))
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

// quote sets text from a program apart. A code block would not wrap in the UI.
func quote(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, "> "+literal(strings.TrimSpace(line)))
	}
	return strings.Join(lines, "  \n")
}

// literal makes text on one line of Markdown read as it is written.
func literal(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\r':
			r = ' '
		case strings.ContainsRune("\\`*_[]<>!&~|#:=+-", r):
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
