package runner

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

const (
	maxActive = 8
	backlog   = 4096
)

// reporter is the engine.Observer that masks what it hears and writes it out. A
// frozen worker reads nothing, so chatter is dropped rather than let it block an
// engine that holds a lock.
type reporter struct {
	queue   chan Message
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
	r := &reporter{queue: make(chan Message, backlog), written: make(chan error), masker: mask.New(), active: map[string]string{}}
	job.concealInputs(r.masker)
	go func() {
		var err error
		encoder := json.NewEncoder(out)
		for message := range r.queue {
			err = encoder.Encode(message)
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
	r.send(Message{Result: &result})
	close(r.queue)
	return <-r.written
}

// send is the only way out of a runner.
func (r *reporter) send(message Message) {
	for _, out := range outgoing(r.masker, message) {
		// Chatter leaves half the queue for what must not be dropped.
		if isChatter := out.Log != "" || out.Progress != nil; !isChatter || len(r.queue) < backlog/2 {
			r.queue <- out
		}
	}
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
