package report

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
)

const (
	// logPause is the silence after which a stream's lines are sent. Until then they are
	// gathered and masked as one text, since a secret may be wrapped over several.
	logPause = 50 * time.Millisecond
	// logDelay and logBatch are the age and the size at which a part is sent of a stream that never pauses.
	logDelay = 500 * time.Millisecond
	logBatch = 256 << 10
)

// logStream is one stream of a tool's output. It masks each part together with the text around it, so that a secret is
// found wherever the stream is cut.
type logStream struct {
	masker *mask.Masker
	queue  *queue

	mu      sync.Mutex
	pending []byte
	// before is the end of what has been sent, unless a pause has followed a whole line since.
	before []byte
	// aged is how much of pending was there at checkedAt.
	aged      int
	checkedAt time.Time
	// pause fires logPause after wroteAt.
	pause   *time.Timer
	wroteAt time.Time
}

// Log implements engine.Observer.
func (r *Reporter) Log() io.WriteCloser {
	s := &logStream{masker: r.masker, queue: r.queue, checkedAt: time.Now()}
	s.pause = time.AfterFunc(logPause, s.sendAfterPause)
	s.pause.Stop()
	return s
}

// LogText adds lines to the run's log.
func (r *Reporter) LogText(text string) {
	log := r.Log()
	_, _ = io.WriteString(log, text) // Neither can fail.
	_ = log.Close()
}

func (s *logStream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reach := s.masker.Reach()
	batch := max(logBatch, reach)
	for piece := range slices.Chunk(p, logBatch) {
		s.pending = append(s.pending, piece...)
		for len(s.pending) > batch+reach {
			cut := lineEnd(s.pending[:batch])
			if cut == 0 {
				cut = runeStart(s.pending, batch)
			}
			s.send(cut)
		}
	}
	if time.Since(s.checkedAt) > logDelay {
		// If the aged lines end within a secret, its rest has followed by now.
		s.send(lineEnd(s.pending[:s.aged]))
		s.aged, s.checkedAt = len(s.pending), time.Now()
	}
	s.wroteAt = time.Now()
	s.pause.Reset(logPause)
	return len(p), nil
}

// sendAfterPause is also called while a write masks or waits for the worker, which is no pause of the stream's.
func (s *logStream) sendAfterPause() {
	if !s.mu.TryLock() {
		s.pause.Reset(logPause)
		return
	}
	defer s.mu.Unlock()
	if cut := lineEnd(s.pending); cut > 0 && time.Since(s.wroteAt) >= logPause {
		s.send(cut)
		if len(s.pending) == 0 {
			s.before = nil
		}
	}
}

// Close ends the last line.
func (s *logStream) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pause.Stop()
	s.send(len(s.pending))
	return nil
}

// send masks and sends the first n pending bytes. It needs s.mu.
func (s *logStream) send(n int) {
	if n == 0 {
		return
	}
	reach := s.masker.Reach()
	part, rest := s.pending[:n], s.pending[n:]
	text := s.masker.CleanPart(string(s.before), string(part), string(rest[:min(len(rest), reach)]))
	s.before = append(s.before, part[max(0, n-reach):]...)
	s.before = s.before[max(0, len(s.before)-reach):]
	s.pending, s.aged = append(s.pending[:0], rest...), max(0, s.aged-n)
	if lines := logLines(text); len(lines) > 0 {
		s.queue.addLog(lines)
	}
}

// logLines returns the lines without their trailing blanks, with the longest split.
func logLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\n")
		for len(line) > runnerapi.MaxLogLine {
			cut := runeStart(line, runnerapi.MaxLogLine)
			lines, line = append(lines, line[:cut]), line[cut:]
		}
		lines = append(lines, line)
	}
	return lines
}

// lineEnd is the length of the whole lines in the text.
func lineEnd(text []byte) int { return bytes.LastIndexByte(text, '\n') + 1 }

// runeStart is the offset of the character that has the byte at i.
func runeStart[T string | []byte](text T, i int) int {
	for start := i; start > i-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return i
}
