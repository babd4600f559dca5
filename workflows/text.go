package workflows

import (
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

func atRevision(revision string) string {
	if revision == "" {
		return ""
	}
	return " at revision " + revision
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// blockQuote sets a program's text apart in Markdown. A code block would not wrap in Temporal's UI.
func blockQuote(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, "> "+escapeMarkdown(strings.TrimSpace(line)))
	}
	return strings.Join(lines, "  \n")
}

// escapeMarkdown makes text on one line of Markdown read as it is written.
func escapeMarkdown(text string) string {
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

func summarize(status contract.Status) string {
	return string(status.Phase) + ": " + string(status.Reason)
}
