// Package failure turns all that a failed command printed into a message whose first line is the cause. It moves and
// drops only whole lines, since half a secret could not be masked.
package failure

import (
	"regexp"
	"slices"
	"strings"
)

// maxContext is how many lines of a trace, or of other output, follow the cause.
const maxContext = 12

const pythonTraceback = "Traceback (most recent call last):"

// thrown matches the line with which a runtime or a compiler says what went wrong.
var thrown = regexp.MustCompile(`^([\w.]*(Error|Exception)( \[\w+\])?: |panic: |fatal error: |Unhandled exception\. |` +
	`Exception in thread |\S+:\d+:\d+: |\S+\(\d+,\d+\): error )`)

// linesOf returns the lines that are not blank.
func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func indented(line string) bool { return line[0] == ' ' || line[0] == '\t' }

func first(lines []string) []string { return lines[:min(len(lines), maxContext)] }

func last(lines []string) []string { return lines[max(0, len(lines)-maxContext):] }

// trace finds the last stack trace or run of compiler errors, and returns it with its cause first.
func trace(lines []string) []string {
	for i, line := range slices.Backward(lines) {
		if line != pythonTraceback {
			continue
		}
		// Python ends with the exception, and with the frames nearest to it.
		frames := lines[i+1:]
		if end := slices.IndexFunc(frames, func(line string) bool { return !indented(line) }); end >= 0 {
			return slices.Concat(first(frames[end:]), []string{pythonTraceback}, last(frames[:end]))
		}
	}
	for i, line := range slices.Backward(lines) {
		if thrown.MatchString(line) && (i == 0 || !thrown.MatchString(lines[i-1])) {
			return first(lines[i:])
		}
	}
	return nil
}

// withCauseJoined joins a first line that ends in a colon, and so only announces the cause, with the next line.
func withCauseJoined(lines []string) []string {
	if len(lines) < 2 || !strings.HasSuffix(lines[0], ":") {
		return lines
	}
	return joined(lines)
}

func joined(lines []string) []string {
	return append([]string{lines[0] + " " + strings.TrimSpace(lines[1])}, lines[2:]...)
}
