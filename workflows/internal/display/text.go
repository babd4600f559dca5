// Package display shows a workflow to administrators, in Temporal's UI and its search attributes.
package display

import (
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// Time is how a message gives a time.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// BlockQuote sets a program's text apart in Markdown. A code block would not wrap in Temporal's UI.
func BlockQuote(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, "> "+EscapeMarkdown(strings.TrimSpace(line)))
	}
	return strings.Join(lines, "  \n")
}

// EscapeMarkdown makes text on one line of Markdown read as it is written.
func EscapeMarkdown(text string) string {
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

// Summary is a status in two words.
func Summary(status contract.Status) string {
	return string(status.Phase) + ": " + string(status.Reason)
}
