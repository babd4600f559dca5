package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

const (
	maxActive = 8
	// backlog counts messages, with a batch of the log as one. Chatter may fill maxQueued bytes.
	backlog   = 4096
	maxQueued = 16 << 20
)

// reporter is the engine.Observer that masks what it hears and writes it out. A
// frozen worker reads nothing, so chatter is dropped rather than let it block an
// engine that holds a lock.
type reporter struct {
	queue   chan []byte
	queued  atomic.Int64
	written chan error
	masker  *mask.Masker

	mu      sync.Mutex
	stage   string
	active  map[string]string
	done    int
	touched bool
	// planning says that the steps may turn out to be only planned.
	planning bool
	closed   bool
}

func newReporter(out io.Writer, job *Job) *reporter {
	r := &reporter{queue: make(chan []byte, backlog), written: make(chan error), masker: mask.New(), active: map[string]string{}}
	job.concealInputs(r.masker)
	go func() {
		var err error
		for lines := range r.queue {
			_, err = out.Write(lines)
			r.queued.Add(-int64(len(lines)))
		}
		r.written <- err
	}()
	return r
}

// finish sends the result, and returns once it is written.
func (r *reporter) finish(result Result) error {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	err := r.enqueue(Message{Result: &result})
	close(r.queue)
	return errors.Join(err, <-r.written)
}

func (r *reporter) send(message Message) {
	_ = r.enqueue(message) // Only a result has parts that may not encode.
}

// enqueue is the only way out of a runner.
func (r *reporter) enqueue(message Message) error {
	// Chatter leaves half the queue for what must not be dropped.
	if isChatter := message.Log != "" || message.Progress != nil; isChatter && (len(r.queue) >= backlog/2 || r.queued.Load() >= maxQueued) {
		return nil
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, out := range outgoing(r.masker, message) {
		if err := encoder.Encode(out); err != nil {
			return err
		}
	}
	if lines.Len() > 0 {
		r.queued.Add(int64(lines.Len()))
		r.queue <- lines.Bytes()
	}
	return nil
}

// chat needs the lock held.
func (r *reporter) chat(message Message) {
	if !r.closed {
		r.send(message)
	}
}

func (r *reporter) Masker() *mask.Masker { return r.masker }

func (r *reporter) Spawned(pid int) { r.send(Message{Spawned: pid}) }

func (r *reporter) LockInDoubt() { r.send(Message{LockInDoubt: true}) }

func (r *reporter) Journal(entries []contract.JournalEntry) {
	r.send(Message{Journal: new(append([]contract.JournalEntry{}, entries...))})
}

func (r *reporter) Advance(create contract.InterruptedCreate) { r.send(Message{Advance: &create}) }

func (r *reporter) Stage(description string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stage, r.done = description, 0
	clear(r.active)
	r.sendProgress()
}

func (r *reporter) Step(step engine.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.touched && !r.planning && !r.closed {
		r.send(Message{Touched: true})
	}
	r.touched = true
	if step.Done {
		r.done++
		delete(r.active, step.Resource)
	} else {
		r.active[step.Resource] = step.Action + " " + step.Resource
	}
	r.sendProgress()
}

func (r *reporter) sendProgress() {
	active := slices.Sorted(maps.Values(r.active))
	r.chat(Message{Progress: &contract.Progress{Stage: r.stage, Done: r.done, Active: active[:min(len(active), maxActive)]}})
}

func (r *reporter) beginPlanning() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planning = true
}

// untouch forgets the steps so far, which were only planned.
func (r *reporter) untouch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.touched, r.planning = false, false
}

func (r *reporter) wasTouched() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.touched
}

func (r *reporter) logLine(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.chat(Message{Log: text})
}
