package failure

import (
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
)

// maxErrors is how many of an operation's errors its message includes.
const maxErrors = 5

var (
	// genericError matches the errors that follow any failure, and say nothing of its cause.
	genericError = regexp.MustCompile(`^((update|preview) failed|Resource monitor has terminated, shutting down)$`)
	// symptom matches the errors which say only that a process has ended. The cause is on its stderr.
	symptom = regexp.MustCompile(`(?i)exited with non-zero exit code|^error in compiling Go|could not read plugin \[|` +
		`^failed to discover (plugin|package) requirements: .*exit status \d+$`)
	// banner matches the line with which an SDK introduces a stack trace.
	banner = regexp.MustCompile(`failed with an unhandled exception:$`)
	// sourceLine matches the file and line number with which Node begins a syntax error.
	sourceLine = regexp.MustCompile(`^(/|file:).*:\d+$`)
)

// Operation gathers what a preview, an update, a refresh or a destroy has reported.
type Operation struct {
	errors []string
	stderr engine.Tail
}

// Failed adds an error. resource is empty for an error of the stack as a whole.
func (o *Operation) Failed(resource, message string) {
	lines := linesOf(strings.TrimSpace(message))
	if len(lines) == 0 || genericError.MatchString(lines[0]) {
		return
	}
	if len(lines) > 1 && banner.MatchString(lines[0]) {
		lines = unhandledException(lines[1:])
	}
	message = strings.Join(withCauseJoined(lines), "\n")
	if resource != "" {
		message = resource + ": " + message
	}
	if len(o.errors) < maxErrors && !slices.Contains(o.errors, message) {
		o.errors = append(o.errors, message)
	}
}

// Printed adds what the program or a plugin wrote on its stderr.
func (o *Operation) Printed(text string) {
	for _, line := range linesOf(text) {
		if !strings.HasPrefix(line, "Warning: ") {
			_, _ = o.stderr.Write([]byte(line + "\n")) // It cannot fail.
		}
	}
}

// Message returns the errors and then the stderr, which is mostly noise. If the errors are only symptoms, the cause is
// taken from the stderr and comes first.
func (o *Operation) Message() string {
	var causes, symptoms []string
	for _, message := range o.errors {
		if headline, _, _ := strings.Cut(message, "\n"); symptom.MatchString(headline) {
			symptoms = append(symptoms, message)
		} else {
			causes = append(causes, message)
		}
	}
	stderr := linesOf(o.stderr.String())
	context := withCauseJoined(trace(stderr))
	switch {
	case context != nil && len(causes) == 0:
		causes, context = context[:1], context[1:]
	case context != nil:
	case len(causes) == 0 && len(symptoms) > 0 && len(stderr) > 0 && !strings.Contains(symptoms[0], "\n"):
		// A program that exits by itself prints its reason last.
		symptoms[0] += ", after: " + strings.TrimSpace(stderr[len(stderr)-1])
		context = last(stderr[:len(stderr)-1])
	default:
		context = last(stderr)
	}
	return strings.Join(slices.Concat(causes, symptoms, context), "\n")
}

// unhandledException shortens the trace that follows a banner, and puts its cause first.
func unhandledException(lines []string) []string {
	if slices.Contains(lines, pythonTraceback) && trace(lines) != nil {
		return trace(lines)
	}
	// Node's own trace starts with what was thrown, which need not be an Error.
	lines = first(lines)
	if !sourceLine.MatchString(lines[0]) {
		return lines
	}
	cause := max(0, slices.IndexFunc(lines, thrown.MatchString))
	return slices.Concat(lines[cause:cause+1], lines[:cause], lines[cause+1:])
}
