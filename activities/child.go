package activities

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"go.temporal.io/sdk/temporal"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

// maxRunnerLine bounds what a runner can make the worker hold in memory.
const maxRunnerLine = 128 << 20

// site is where a runner lives: on the worker, or in a pod of its own.
type site interface {
	// furnish adds to the job what depends on the place, or says why it cannot be done there.
	furnish(job *runner.Job) error
	// explain returns what the place has to do with a failure's message, if anything.
	explain(message string) string
	// kill ends the runner without ceremony.
	kill()
	// vacate is called when the runner has ended, and reports whether
	// nothing of it can still be running. It may be called again.
	vacate(how ending) (ended bool)
}

// ending is how a runner has ended.
type ending int

const (
	// silent gave no result.
	silent ending = iota
	// answered gave one, or was never given a job.
	answered
	// destroyed answered that its stack is gone, so nothing of that is worth keeping.
	destroyed
)

// Child is a runner that waits for its job.
type Child struct {
	Holder ledger.Holder

	site     site
	stdout   io.Reader
	stopTime time.Duration
	// account, if set, is the service account whose tokens the runner gets.
	account *account
	// light says that it runs nothing of a tenant's.
	light bool
	// worker is set if it leaves a cache on this worker, and names that.
	worker string

	writing sync.Mutex
	stdin   io.WriteCloser
	// ran says that Run has been called, and Ended that nothing of the run is left.
	ran, Ended bool
}

// tell writes one line. A runner that cannot be written to gives no result, which says it all.
func tell[T runner.Job | runner.Update](c *Child, line T) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = json.NewEncoder(c.stdin).Encode(line)
}

// Run gives the runner its job and returns its result. If ctx ends first, the
// runner is told to stop and given time to. A process that the runner has spawned
// is held until hear has returned from the news of it.
func (c *Child) Run(ctx context.Context, job runner.Job, hear func(runner.Message)) runner.Result {
	c.ran = true
	if err := c.site.furnish(&job); err != nil {
		c.Ended = c.site.vacate(answered)
		return runner.Result{Result: notStarted(err)}
	}
	running, finish := context.WithCancel(context.WithoutCancel(ctx))
	defer finish()
	if c.account != nil {
		job.Identity = &c.account.identity
	}
	go func() {
		tell(c, job)
		if c.account != nil {
			go c.account.refresh(running, func(token string) { tell(c, runner.Update{Token: token}) })
		}
		c.stopWhenDone(ctx, running)
	}()

	lines := bufio.NewScanner(c.stdout)
	lines.Buffer(nil, maxRunnerLine)
	for lines.Scan() {
		var message runner.Message
		if json.Unmarshal(lines.Bytes(), &message) != nil {
			continue
		}
		if message.Result != nil {
			return c.conclude(job, *message.Result)
		}
		hear(message)
		if message.Spawned != 0 && ctx.Err() == nil {
			tell(c, runner.Update{Recorded: message.Spawned})
		}
	}
	c.Ended = c.site.vacate(silent)
	return runner.Result{Result: contract.Result{Outcome: contract.Interrupted, Message: "The runner was lost: killed, perhaps for want of memory, or cut off."}}
}

// conclude adds to a runner's result what only the worker knows.
func (c *Child) conclude(job runner.Job, result runner.Result) runner.Result {
	result.Redirect, result.Worker = "", ""
	how := answered
	if job.Run != nil {
		result.Worker = c.worker
		if job.Run.Operation == contract.Destroy && result.Outcome == contract.Succeeded {
			how = destroyed
		}
	}
	c.Ended = c.site.vacate(how)
	if result.Outcome == contract.Failed {
		if cause := c.site.explain(result.Message); cause != "" {
			result.Message += "\n" + cause
		}
	}
	return result
}

func (c *Child) stopWhenDone(ctx, running context.Context) {
	select {
	case <-ctx.Done():
	case <-running.Done():
		return
	}
	go func() { // A runner that is frozen reads nothing, and must still be killed.
		if cause := context.Cause(ctx); temporal.IsCanceledError(cause) || errors.Is(cause, errTimedOut) {
			tell(c, runner.Update{Abort: true})
		}
		_ = c.stdin.Close()
	}()
	select {
	case <-time.After(c.stopTime):
		c.site.kill()
	case <-running.Done():
	}
}

// Close dismisses a runner that was never given a job.
func (c *Child) Close() {
	_ = c.stdin.Close()
	if !c.ran {
		c.site.vacate(answered)
	}
}
