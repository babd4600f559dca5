package pulumi

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"holdfast.dev/holdfast/activities/engine"
)

// leftOut replaces withheld output that cannot be masked.
const leftOut = "(what the program and its providers said is left out, as it may repeat a secret of the state that could not be read)"

// spool keeps one stream's withheld lines in a file, as they may be too many for memory. The file has no name, so it
// outlasts no process.
type spool struct {
	folder string

	file   *os.File
	buffer *bufio.Writer
	err    error
}

func (s *spool) add(line string) {
	if s.isEmpty() {
		if s.file, s.err = os.CreateTemp(s.folder, "withheld-"); s.err == nil {
			s.buffer, s.err = bufio.NewWriter(s.file), os.Remove(s.file.Name())
		}
	}
	if s.err == nil {
		_, s.err = fmt.Fprintln(s.buffer, line)
	}
}

func (s *spool) isEmpty() bool { return s.file == nil && s.err == nil }

// logTo logs the lines, and discards them.
func (s *spool) logTo(observer engine.Observer) {
	defer s.discard()
	log := observer.Log()
	defer log.Close()
	if s.file != nil {
		s.err = cmp.Or(s.err, s.buffer.Flush())
		_, err := s.file.Seek(0, io.SeekStart)
		// A failed write may have left half a line, and half a secret cannot be masked.
		for lines := bufio.NewReader(s.file); err == nil; {
			var line []byte
			if line, err = lines.ReadBytes('\n'); err == nil {
				_, _ = log.Write(line)
			}
		}
		if !errors.Is(err, io.EOF) {
			s.err = cmp.Or(s.err, err)
		}
	}
	if s.err != nil {
		_, _ = fmt.Fprintf(log, "(the rest of what the program and its providers said is lost: %v)\n", s.err)
	}
}

func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close() // Nothing more is read from it.
	}
}

// withheld is the output that waits until the state's secrets can be masked.
type withheld struct {
	spools []*spool
	// hasUnreadSecrets says that it may repeat a secret of the state, and that the state has not been read since.
	hasUnreadSecrets bool
	// isLeftOut says that earlier output has been discarded.
	isLeftOut bool
}

// leaveOut discards the output so far, which can never be masked.
func (w *withheld) leaveOut() {
	for _, s := range w.spools {
		s.discard()
		w.isLeftOut = true
	}
	w.spools = nil
}

// logWithheld logs what was withheld, once the state's secrets are known.
func (e *pulumiEngine) logWithheld(ctx context.Context) {
	if e.withheld.hasUnreadSecrets {
		reading, cancel := engine.WithStopGrace(ctx)
		defer cancel()
		if _, err := e.export(reading); err != nil && !errors.Is(err, errNoStack) {
			e.withheld.leaveOut()
		}
	}
	if e.withheld.isLeftOut {
		e.job.Log(leftOut)
	}
	for _, s := range e.withheld.spools {
		s.logTo(e.job.Observer)
	}
	e.withheld = withheld{}
}
