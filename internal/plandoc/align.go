package plandoc

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// span is a range of indexes, without its end.
type span struct{ from, to int }

func (s span) length() int { return s.to - s.from }

// stretch is a part of one sequence, and what another has in its place.
type stretch struct {
	before, after span
	// common says that the two are the same.
	common bool
}

// align splits two sequences into the stretches that they have in common and those between. It takes O(n log n) time, where
// a search for the shortest diff would take quadratic time. No element may contain a line break.
func align(before, after []string) (stretches []stretch) {
	var i, j int
	advance := func(inBefore, inAfter int, common bool) {
		if inBefore+inAfter == 0 {
			return
		}
		if len(stretches) == 0 || stretches[len(stretches)-1].common != common {
			stretches = append(stretches, stretch{before: span{i, i}, after: span{j, j}, common: common})
		}
		i, j = i+inBefore, j+inAfter
		last := &stretches[len(stretches)-1]
		last.before.to, last.after.to = i, j
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("", asLines(before), "", asLines(after))), "\n+++ \n")
	for line := range strings.Lines(hunks) {
		switch line[0] {
		case '@':
			var first int
			_, _ = fmt.Sscanf(line, "@@ -%d", &first) // The library wrote it.
			skipped := max(first-1, 0) - i
			advance(skipped, skipped, true)
		case '-':
			advance(1, 0, false)
		case '+':
			advance(0, 1, false)
		default:
			advance(1, 1, true)
		}
	}
	advance(len(before)-i, len(after)-j, true)
	return stretches
}

func asLines(elements []string) (text []byte) {
	for _, element := range elements {
		text = append(append(text, element...), '\n')
	}
	return text
}
