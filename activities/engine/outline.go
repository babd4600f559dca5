package engine

import (
	"fmt"
	"slices"
)

// Outline lists a plan's actions, one a line. It has no values, so it can be shown to those who may not see them.
func Outline(steps []Step) string {
	lines := make([]string, len(steps))
	for i, step := range steps {
		lines[i] = step.Action + " " + step.Resource
	}
	slices.Sort(lines)
	var head Head
	for _, line := range lines {
		_, _ = fmt.Fprintln(&head, line) // It never fails.
	}
	return head.String()
}
