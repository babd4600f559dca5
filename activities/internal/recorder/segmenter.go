package recorder

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"sync"
	"time"

	"holdfast.dev/holdfast/internal/archive"
)

// A segment ends when it reaches any of these. The age bounds what a worker that is killed takes with it.
const (
	segmentBytes = 256 << 10
	segmentAge   = 30 * time.Second
	// segmentText bounds what a reader has to unpack, of a log that compresses very well.
	segmentText = 4 << 20
)

// keyWait is how long a log waits for its key, which takes a request to Kubernetes. Then full segments are dropped until the
// key is known, since the run must go on.
const keyWait = 10 * time.Second

// segmenter cuts one attempt's log into segments, and spools them.
type segmenter struct {
	spool   *spool
	attempt time.Time
	// key may be read once keyed is closed, which is due by keyDue.
	key    archive.Key
	keyed  chan struct{}
	keyDue time.Time

	mu sync.Mutex
	// first counts the lines before the open segment. lines and text are the size of that segment.
	first, lines, text int
	data               bytes.Buffer
	zipped             *gzip.Writer
	buffered           *bufio.Writer
	aging              *time.Timer
}

// newSegmenter asks for the key at once, since a destroy may be the last thing that its namespace waits for.
func newSegmenter(spool *spool, attempt time.Time, findKey func() archive.Key) *segmenter {
	s := &segmenter{spool: spool, attempt: attempt, keyed: make(chan struct{}), keyDue: time.Now().Add(keyWait)}
	go func() {
		defer close(s.keyed)
		s.key = findKey()
	}()
	return s
}

func (s *segmenter) line(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.zipped == nil {
		s.zipped = gzip.NewWriter(&s.data)
		s.buffered = bufio.NewWriter(s.zipped)
	}
	if s.lines == 0 {
		s.aging = time.AfterFunc(segmentAge, s.flush)
	}
	_, _ = s.buffered.WriteString(line) // No write to memory fails.
	_ = s.buffered.WriteByte('\n')
	s.lines, s.text = s.lines+1, s.text+len(line)+1
	if s.data.Len() >= segmentBytes || s.text >= segmentText {
		s.cut()
	}
}

// flush waits for the key, and ends the open segment.
func (s *segmenter) flush() {
	<-s.keyed
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cut()
}

// cut needs s.mu.
func (s *segmenter) cut() {
	if s.lines == 0 {
		return
	}
	s.aging.Stop()
	_, _ = s.buffered.Flush(), s.zipped.Close()
	if s.awaitKey() {
		s.spool.add(spooled{Key: s.key, Attempt: s.attempt, First: s.first, Lines: s.lines, Data: s.data.Bytes()})
	}
	s.first, s.lines, s.text = s.first+s.lines, 0, 0
	s.data.Reset()
	s.zipped.Reset(&s.data)
}

func (s *segmenter) awaitKey() (known bool) {
	select {
	case <-s.keyed:
		return true
	default:
	}
	select {
	case <-s.keyed:
		return true
	case <-time.After(time.Until(s.keyDue)):
		return false
	}
}
