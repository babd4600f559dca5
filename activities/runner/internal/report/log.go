package report

import (
	"io"
	"strings"
	"sync"
	"time"

	"holdfast.dev/holdfast/activities/engine"
)

const (
	// logPause is the silence after which a stream's lines are sent. Until then they are
	// gathered and masked as one text, since a secret may be wrapped over several.
	logPause = 50 * time.Millisecond
	// maxLogDelay and maxLogBatch bound the age and the size of a batch, for a stream that never pauses.
	maxLogDelay = time.Second
	maxLogBatch = 64 << 10
)

// logStream is one stream of a tool's output.
type logStream struct {
	engine.Lines

	send func(text string)

	mu    sync.Mutex
	batch strings.Builder
	since time.Time
	pause *time.Timer
}

// Log implements engine.Observer.
func (r *Reporter) Log() io.WriteCloser {
	s := &logStream{send: r.LogText}
	s.Emit = s.gather
	s.pause = time.AfterFunc(logPause, s.flush)
	return s
}

func (s *logStream) gather(line string) {
	s.mu.Lock()
	if s.batch.Len() == 0 {
		s.since = time.Now()
	}
	s.batch.WriteString(line + "\n")
	due := s.batch.Len() > maxLogBatch || time.Since(s.since) > maxLogDelay
	s.pause.Reset(logPause)
	s.mu.Unlock()
	if due {
		s.flush()
	}
}

func (s *logStream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batch.Len() > 0 {
		s.send(s.batch.String())
		s.batch.Reset()
	}
}

func (s *logStream) Close() error {
	defer s.flush()
	return s.Lines.Close()
}
