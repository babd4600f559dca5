// Package failure shortens what the CLI says of a failure, so that a message of a few KiB has both its start and its end.
//
// It only ever leaves out whole lines, since half a secret cannot be masked.
package failure

import (
	"slices"
	"strings"
)

const (
	// The sizes, in bytes, of the start and the end that are kept of a long text.
	keptStart, keptEnd = 1200, 1600

	gap = "[… see the run's log for the lines in between …]\n"
	// outputBegins precedes, in the error of a provisioner, the last 8 KiB that it has printed.
	outputBegins = ". Output: "
)

// Abridge keeps the first and the last lines of a long text. A text that has no such lines stays as it is.
func Abridge(text string) string {
	if len(text) <= keptStart+keptEnd {
		return text
	}
	first, rest, _ := strings.Cut(text, "\n")
	more, end := startOf(rest, keptStart-len(first)), endOf(rest)
	if len(more)+len(end) >= len(rest) {
		return text
	}
	return first + "\n" + more + gap + end
}

func startOf(text string, limit int) string {
	return text[:strings.LastIndexByte(text[:max(0, min(limit, len(text)))], '\n')+1]
}

func endOf(text string) string {
	if len(text) <= keptEnd {
		return text
	}
	_, whole, _ := strings.Cut(text[len(text)-keptEnd:], "\n")
	return whole
}

// Provisioners has the first lines of each resource's latest provisioner, which the CLI's own error may lack.
type Provisioners map[string]*start

type start struct {
	lines []string
	// size counts the lines that are not kept too.
	size int
}

// Printed notes a line of a provisioner's output.
func (p Provisioners) Printed(resource, line string) {
	if strings.HasPrefix(line, "Executing: [") { // The error names the command.
		return
	}
	if p[resource] == nil {
		p[resource] = &start{}
	}
	s := p[resource]
	if s.size += len(line) + 1; s.size <= keptStart {
		s.lines = append(s.lines, line+"\n")
	}
}

// Succeeded forgets a provisioner that will have no error.
func (p Provisioners) Succeeded(resource string) { delete(p, resource) }

// Abridge shortens the error of a resource's provisioner, and restores the start of its output. Any other error stays as
// it is.
func (p Provisioners) Abridge(resource, text string) string {
	s := p[resource]
	command, output, found := strings.Cut(text, outputBegins)
	if s == nil || !found || len(output) <= keptStart+keptEnd {
		return text
	}
	return strings.Join(slices.Concat([]string{command, outputBegins}, s.lines, []string{gap, endOf(output)}), "")
}
