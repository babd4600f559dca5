// Package report is the only way by which anything leaves a runner. It masks the secrets in the progress, the log and the
// result, limits their size, and writes them to the worker.
package report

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
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/runrecord"
)

const (
	// maxActive is how many of the steps in flight the progress names.
	maxActive = 8
	// backlog is how many messages may wait for the worker, with a batch of the log as one.
	backlog = 4096
	// maxQueued is how many bytes may wait before progress and log lines are dropped.
	maxQueued = 16 << 20
)

// Reporter is the engine.Observer that masks what it is told and writes that out. A frozen worker reads nothing, so
// progress and log lines are dropped rather than block an engine that has a lock.
type Reporter struct {
	queue   chan []byte
	queued  atomic.Int64
	written chan error
	masker  *mask.Masker

	mu     sync.Mutex
	stage  string
	active map[string]string
	done   int
	// reached says that a step has been reported, and dryRun that the steps may turn out to change no resource.
	reached, dryRun bool
	closed          bool
}

// New returns a reporter that writes to out. The caller must call Finish.
func New(out io.Writer, masker *mask.Masker) *Reporter {
	r := &Reporter{queue: make(chan []byte, backlog), written: make(chan error), masker: masker, active: map[string]string{}}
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

// Finish sends the result, and returns once it is written.
func (r *Reporter) Finish(result runnerapi.Result) error {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	err := r.enqueue(runnerapi.Message{Result: &result})
	close(r.queue)
	return errors.Join(err, <-r.written)
}

func (r *Reporter) send(message runnerapi.Message) {
	_ = r.enqueue(message) // Only a result has parts that may not encode.
}

// enqueue masks a message, and queues it for writing.
func (r *Reporter) enqueue(message runnerapi.Message) error {
	// Droppable messages leave half the queue for the others.
	droppable := message.Log != "" || message.Progress != nil
	if droppable && (len(r.queue) >= backlog/2 || r.queued.Load() >= maxQueued) {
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

// sendUnlessClosed must be called with r.mu locked.
func (r *Reporter) sendUnlessClosed(message runnerapi.Message) {
	if !r.closed {
		r.send(message)
	}
}

// Masker implements engine.Observer.
func (r *Reporter) Masker() *mask.Masker { return r.masker }

// Version implements engine.Observer.
func (r *Reporter) Version(name, version string) {
	r.send(runnerapi.Message{Version: &runrecord.Version{Name: name, Version: version}})
}

// Spawned implements engine.Observer.
func (r *Reporter) Spawned(pid int) { r.send(runnerapi.Message{Spawned: pid}) }

// LockInDoubt implements engine.Observer.
func (r *Reporter) LockInDoubt() { r.send(runnerapi.Message{LockInDoubt: true}) }

// Journal implements engine.Observer.
func (r *Reporter) Journal(entries []contract.JournalEntry) {
	r.send(runnerapi.Message{Journal: new(append([]contract.JournalEntry{}, entries...))})
}

// Advance implements engine.Observer.
func (r *Reporter) Advance(create contract.InterruptedCreate) {
	r.send(runnerapi.Message{Advance: &create})
}

// Stage implements engine.Observer.
func (r *Reporter) Stage(description string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stage = description
	r.done = 0
	clear(r.active)
	r.sendProgress()
}

// Step implements engine.Observer.
func (r *Reporter) Step(step engine.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.reached && !r.dryRun && !r.closed {
		r.send(runnerapi.Message{ReachedResource: true})
	}
	r.reached = true
	if step.Done {
		r.done++
		delete(r.active, step.Resource)
	} else {
		r.active[step.Resource] = step.Action + " " + step.Resource
	}
	r.sendProgress()
}

func (r *Reporter) sendProgress() {
	active := slices.Sorted(maps.Values(r.active))
	active = active[:min(len(active), maxActive)]
	r.sendUnlessClosed(runnerapi.Message{Progress: &contract.Progress{Stage: r.stage, Done: r.done, Active: active}})
}

// BeginDryRun says that the steps which follow may turn out to change no resource, so the worker is not told that one
// was reached. Without EndDryRun, the steps count as real in the end.
func (r *Reporter) BeginDryRun() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dryRun = true
}

// EndDryRun forgets the steps so far, which changed no resource.
func (r *Reporter) EndDryRun() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reached, r.dryRun = false, false
}

// ReachedResource reports whether the engine has begun work on a resource.
func (r *Reporter) ReachedResource() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reached
}

// LogText adds lines to the run's log.
func (r *Reporter) LogText(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sendUnlessClosed(runnerapi.Message{Log: text})
}

// WithNote adds a line to a result's message. It cuts a long message, after masking, so that the note is not cut off later.
func (r *Reporter) WithNote(message, note string) string {
	return contract.Clip(r.masker.Clean(message), maxMessage-maxLogLine) + "\n" + note
}
