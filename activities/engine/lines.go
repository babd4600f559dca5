package engine

import (
	"bytes"
	"strings"
)

// maxLine bounds the memory for output that has no line ends.
const maxLine = 8 << 20

// Lines is a writer that calls Emit with each whole line, so that no secret is split between two writes.
type Lines struct {
	Emit    func(string)
	pending []byte
	// skipping is set within a line that is too long to buffer. An engine decides of whole lines what may be logged,
	// so it could not be given the line in parts.
	skipping bool
}

func (w *Lines) Write(p []byte) (int, error) {
	for chunk := range bytes.Lines(p) {
		w.skipping = w.skipping || len(w.pending)+len(chunk) > maxLine
		if !w.skipping {
			w.pending = append(w.pending, chunk...)
		}
		if bytes.HasSuffix(chunk, []byte("\n")) {
			_ = w.Close()
		}
	}
	return len(p), nil
}

// Close ends the last line.
func (w *Lines) Close() error {
	if len(w.pending) == 0 && !w.skipping {
		return nil
	}
	line := strings.TrimSuffix(string(w.pending), "\n")
	if w.skipping {
		line = "(a line of over 8 MiB is left out)"
	}
	w.Emit(line)
	w.pending, w.skipping = w.pending[:0], false
	return nil
}
