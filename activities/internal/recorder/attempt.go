package recorder

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runnerapi"
)

const (
	// logWait is how long an attempt that has not succeeded waits for its log to be readable.
	logWait = 2 * time.Second
	// lockMargin is how much longer than twice the last try, which met a lock, a try must last to be taken to have the lock.
	lockMargin = 10 * time.Second
)

// Attempt records one attempt. Call Observe for each message, Start once a runner is to do the job, and End or Discard.
// It is safe for concurrent use.
//
// An attempt writes nothing until it is known to be worth keeping. Most are from Start on. A drift check is only if it
// finds something new, and an attempt that follows a setback only if it does not repeat that.
type Attempt struct {
	recorder *Recorder
	job      *runnerapi.Job
	// run is empty if the job is no run.
	run runKey
	// last is the run's last attempt, if that had a setback.
	last try

	mu     sync.Mutex
	record builder
	// withheld has the log until there are sinks.
	withheld       engine.Withheld
	sinks          *sinks
	started, ended bool
	// startedAt is when Start was called.
	startedAt time.Time
}

// Begin begins an attempt at the job, which may be filled in until the attempt ends. A job that is no run leaves no trace.
func (r *Recorder) Begin(job *runnerapi.Job) *Attempt {
	a := &Attempt{recorder: r, job: job, withheld: engine.Withheld{Dir: r.options.Dir}, record: newBuilder(r.options.Worker)}
	if name := runName(job.Run); name != "" {
		a.run = runKey{job.Run.Object.UID, name}
		a.last = r.lastTry(a.run)
	}
	return a
}

func runName(request *contract.RunRequest) string {
	switch {
	case request == nil || request.Operation == contract.ReadState:
		return ""
	case request.Ticket == "":
		return request.RecordAs
	}
	return request.Run
}

func (a *Attempt) isRun() bool { return a.run != runKey{} }

// Start says that the runner at the place is about to do the job.
func (a *Attempt) Start(place ledger.Place) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.started, a.startedAt = true, time.Now()
	if a.job.Site.Place == contract.InPod {
		a.record.Pod = place.Pod
	}
	switch {
	case !a.isRun() || a.job.Run.Operation == contract.CheckDrift:
	case a.last.started:
		time.AfterFunc(2*a.last.lasted+lockMargin, a.publishUnlessEnded)
	default:
		a.publish()
	}
}

func (a *Attempt) publishUnlessEnded() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ended {
		a.publish()
	}
}

// Observe adds a message of the runner's, or of the worker's own.
func (a *Attempt) Observe(message runnerapi.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.ended:
	case message.Stage != nil:
		a.record.stage(*message.Stage)
	case !a.isRun():
	case message.Log != "":
		a.log(message.Log)
	case message.Version != nil:
		a.record.version(*message.Version)
	case message.Step != nil && !message.Step.DryRun && a.job.Run.Operation.Locks():
		a.record.step(*message.Step)
		a.publish()
	}
}

// log needs a.mu.
func (a *Attempt) log(text string) {
	for line := range strings.Lines(text) {
		line = contract.Clip(strings.TrimSuffix(line, "\n"), runnerapi.MaxLogLine) // A runner splits its lines, but is not trusted to.
		if a.sinks != nil {
			a.sinks.line(line)
		} else {
			a.withheld.Add(line)
		}
	}
}

// publish needs a.mu.
func (a *Attempt) publish() {
	if a.sinks == nil {
		a.sinks = a.recorder.openSinks(*a.job.Run, a.run.run, a.record.StartedAt)
		a.withheld.Release(a.sinks.line)
	}
}

// Timings returns the seconds spent in each stage so far.
func (a *Attempt) Timings() map[string]float64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.record.timings()
}

// End stores the attempt in the background, if it is worth keeping. Unless the attempt has succeeded, End waits briefly
// for the log to be readable, since a person who sees the failure will ask for that.
func (a *Attempt) End(ended runnerapi.Result) {
	if !a.conclude(ended.Result) {
		return
	}
	a.recorder.ending.Add(1)
	logged := make(chan struct{})
	go func() {
		defer a.recorder.ending.Add(-1)
		a.mu.Lock()
		a.publish()
		sinks, plan := a.sinks, a.plan(ended)
		record := a.record.finish(a.job.Run.Operation, ended, plan)
		a.mu.Unlock()
		sinks.close(record, plan, logged)
	}()
	if ended.Outcome != contract.Succeeded {
		select {
		case <-logged:
		case <-time.After(logWait):
		}
	}
}

// conclude ends the attempt, and reports whether it is to be stored.
func (a *Attempt) conclude(result contract.Result) (keep bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended {
		return false
	}
	a.ended, a.record.EndedAt = true, time.Now()
	keep = a.sinks != nil || a.worthKeeping(result)
	if this := (try{setbackOf(result, a.started), time.Since(a.startedAt)}); keep || this.setback == a.last.setback {
		a.recorder.noteTry(a.run, this)
	}
	if !keep {
		a.withheld.Discard()
		return false
	}
	silent := a.sinks == nil && a.withheld.Empty() || a.sinks != nil && a.sinks.size.Lines == 0
	if result.Outcome != contract.Succeeded && result.Message != "" && (silent || !a.started) {
		a.log(mask.Plain(result.Message))
	}
	return true
}

func (a *Attempt) worthKeeping(result contract.Result) bool {
	switch {
	case !a.isRun() || result.Redirect != "":
		return false
	case a.job.Run.Operation == contract.CheckDrift:
		return a.job.Run.FoundNews(result)
	}
	return a.last.setback == (setback{}) || setbackOf(result, a.started) != a.last.setback
}

// plan returns the plan that the attempt was to carry out, or else the one that it made, if any.
func (a *Attempt) plan(ended runnerapi.Result) *plandoc.Document {
	var reviewed, made *plandoc.Document
	if a.job.Run.Operation.Applies() {
		reviewed = a.job.ReviewedDocument
	}
	if ended.Plan != nil {
		made = ended.Plan.Document
	}
	return cmp.Or(reviewed, made)
}

// Discard ends an attempt that has not started, and has turned out to be none.
func (a *Attempt) Discard() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ended = true
	a.withheld.Discard()
}
