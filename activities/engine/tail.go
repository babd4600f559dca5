package engine

import (
	"slices"
	"strings"
)

// Tail is a writer that keeps only the end of a stream.
type Tail struct {
	kept []byte
	cut  bool
}

func (t *Tail) Write(p []byte) (int, error) {
	const limit = 64 << 10
	t.kept = append(t.kept, p...)
	if len(t.kept) > 2*limit {
		t.kept, t.cut = slices.Clone(t.kept[len(t.kept)-limit:]), true
	}
	return len(p), nil
}

// String leaves out a line that lost its start, since half a secret cannot be masked.
func (t *Tail) String() string {
	if t.cut {
		_, whole, _ := strings.Cut(string(t.kept), "\n")
		return whole
	}
	return string(t.kept)
}
