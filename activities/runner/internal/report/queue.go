package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"holdfast.dev/holdfast/internal/runnerapi"
)

const (
	// maxQueued is how many bytes may wait for the worker before a log has to wait too.
	maxQueued = 16 << 20
	// patience is how long a log waits for a worker that reads nothing. Then lines are lost, since the engine may have a lock.
	patience = 10 * time.Second
)

// queue writes encoded messages to the worker, in order. Only lines of the log wait for room, or are lost. The other
// messages grow with the stack and not with its output, so they are always taken.
type queue struct {
	mu sync.Mutex
	// changed is broadcast after any field has changed.
	changed *sync.Cond
	waiting [][]byte
	size    int
	// stalledSince is when the write in flight began.
	stalledSince time.Time
	// lost counts the lines that were dropped, and that the log has yet to mention.
	lost     int
	finished bool

	written chan error
}

func newQueue(out io.Writer) *queue {
	q := &queue{written: make(chan error, 1)}
	q.changed = sync.NewCond(&q.mu)
	go func() { q.written <- q.writeTo(out) }()
	return q
}

func (q *queue) writeTo(out io.Writer) (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 || !q.finished {
		if len(q.waiting) == 0 {
			q.changed.Wait()
			continue
		}
		next := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		q.stalledSince = time.Now()
		q.mu.Unlock()
		_, err = out.Write(next)
		q.mu.Lock()
		q.size -= len(next)
		q.changed.Broadcast()
	}
	return err
}

func (q *queue) add(message []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.push(message)
}

// addLog waits for room for as long as the worker keeps reading.
func (q *queue) addLog(lines []string) {
	messages := encodeLog(lines...)
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.size >= maxQueued && !q.finished {
		left := patience - time.Since(q.stalledSince)
		if left <= 0 {
			q.lost += len(lines)
			return
		}
		timer := time.AfterFunc(left, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.changed.Broadcast()
		})
		q.changed.Wait()
		timer.Stop()
	}
	q.markLoss()
	q.push(messages)
}

// finish adds the last message, and returns once it is written.
func (q *queue) finish(last []byte) error {
	q.mu.Lock()
	q.markLoss()
	q.push(last)
	q.finished = true
	q.mu.Unlock()
	return <-q.written
}

// markLoss needs q.mu.
func (q *queue) markLoss() {
	if q.lost > 0 {
		q.push(encodeLog(fmt.Sprintf("(%d lines are lost here, as the worker was not reading)", q.lost)))
		q.lost = 0
	}
}

// push needs q.mu.
func (q *queue) push(messages []byte) {
	if q.finished {
		return
	}
	if q.size == 0 {
		q.stalledSince = time.Now()
	}
	q.waiting, q.size = append(q.waiting, messages), q.size+len(messages)
	q.changed.Broadcast()
}

func encode(messages ...runnerapi.Message) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for i := range messages {
		if err := encoder.Encode(&messages[i]); err != nil {
			return nil, err
		}
	}
	return bytes.Clone(lines.Bytes()), nil // The buffer may be twice as large, which the queue would not count.
}

func encodeLog(lines ...string) []byte {
	messages := make([]runnerapi.Message, len(lines))
	for i, line := range lines {
		messages[i].Log = line + "\n"
	}
	encoded, _ := encode(messages...) // Any text encodes.
	return encoded
}
