// Package report is the only way by which anything leaves a runner. It masks the secrets in the progress, the log and the
// result, limits their size, and writes them to the worker.
package report

import (
	"errors"
	"io"
	"sync"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/runrecord"
)

// Reporter is the engine.Observer that masks what it is told and writes that out.
type Reporter struct {
	queue  *queue
	masker *mask.Masker

	mu sync.Mutex
	// reached says that a step has been reported, and dryRun that the steps may turn out to change no resource.
	reached, dryRun bool
	// undecided has the steps of the dry run.
	undecided []runnerapi.Step
}

// New returns a reporter that writes to out. The caller must call Finish.
func New(out io.Writer, masker *mask.Masker) *Reporter {
	return &Reporter{queue: newQueue(out), masker: masker}
}

// Finish sends the result, and returns once it is written.
func (r *Reporter) Finish(result runnerapi.Result) error {
	r.mu.Lock()
	for _, step := range r.undecided {
		r.send(runnerapi.Message{Step: &step})
	}
	r.mu.Unlock()
	last, err := encode(outgoing(r.masker, runnerapi.Message{Result: &result}))
	return errors.Join(err, r.queue.finish(last))
}

func (r *Reporter) send(message runnerapi.Message) {
	line, _ := encode(outgoing(r.masker, message)) // Only a result has parts that may not encode.
	r.queue.add(line)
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
	r.send(runnerapi.Message{Stage: &runnerapi.Stage{Description: description, At: time.Now()}})
}

// Step implements engine.Observer.
func (r *Reporter) Step(step engine.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.reached && !r.dryRun {
		r.send(runnerapi.Message{ReachedResource: true})
	}
	r.reached = true
	sent := runnerapi.Step{Resource: step.Resource, Action: step.Action, At: time.Now(), Done: step.Done, Failed: step.Failed}
	if r.dryRun && !step.Planning {
		r.undecided = append(r.undecided, sent)
	}
	sent.DryRun = r.dryRun || step.Planning
	r.send(runnerapi.Message{Step: &sent})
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
	r.reached, r.dryRun, r.undecided = false, false, nil
}

// ReachedResource reports whether the engine has begun work on a resource.
func (r *Reporter) ReachedResource() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reached
}
