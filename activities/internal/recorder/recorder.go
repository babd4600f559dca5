// Package recorder keeps what a worker sees of each attempt at a run: its log, its runrecord.Attempt and its plan.
//
//	RunLogs          get the log as it is printed, and the attempt's record at its end
//	the archive      gets the log in segments, through a spool on the worker's disk, and the rest through its outbox
//	the worker's own output, if the administrator asks for that, gets each line of the log
//
// Nothing here fails a run, and no run waits for the archive.
package recorder

import (
	"context"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
)

// maxSetbacks is how many setbacks a worker remembers.
const maxSetbacks = 10_000

// Options say where a Recorder keeps what it sees.
type Options struct {
	// Worker names this worker, and OperatorNamespace is where it runs.
	Worker, OperatorNamespace string
	// Dir is a folder that no run can reach, and that outlasts the worker's process.
	Dir string
	// Cluster must not read from a cache.
	Cluster client.Reader
	RunLogs *runlog.Store
	// Archive and Outbox are nil if there is no archive.
	Archive *archive.Store
	Outbox  *archive.Outbox
	// Output, if set, gets each line of each log as a JSON object.
	Output io.Writer
	Log    logr.Logger
}

// Recorder records the attempts of one worker.
type Recorder struct {
	options Options
	spool   *spool
	output  *slog.Logger
	// setbacks has the last try of each run that has had a setback here, by its runKey.
	setbacks *lru.Cache
	// ending counts the attempts whose last writes are under way.
	ending atomic.Int64
}

// New returns a Recorder, which uploads nothing until Maintain is called.
func New(o Options) (*Recorder, error) {
	spool, err := openSpool(o.Dir, o.Archive, o.Log)
	if err != nil {
		return nil, err
	}
	r := &Recorder{options: o, spool: spool, setbacks: lru.New(maxSetbacks)}
	if o.Output != nil {
		// The worker's own logger would drop lines that repeat, and all lines at the level "error".
		r.output = slog.New(slog.NewJSONHandler(o.Output, nil))
	}
	return r, nil
}

// Maintain uploads the spool until ctx ends. It begins with what an earlier process has left there.
func (r *Recorder) Maintain(ctx context.Context) { r.spool.upload(ctx) }

// Flush waits until all that has been recorded is stored, or ctx ends. It does not wait for an archive that is failing.
func (r *Recorder) Flush(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (done bool, _ error) {
		return r.ending.Load() == 0 && (r.spool.empty() || r.options.Archive.Health().Failing()), nil
	})
}

type runKey struct{ objectUID, run string }

// setback is how an attempt ended that got nowhere, and that its run may repeat for as long as the cause lasts.
type setback struct {
	outcome contract.Outcome
	reason  contract.Reason
	// started says that it takes a runner to find the cause, as with a lock.
	started bool
}

// setbackOf is zero for an attempt that has ended in any other way.
func setbackOf(result contract.Result, started bool) setback {
	if result.Outcome == contract.Blocked || result.Outcome == contract.Interrupted && !started {
		return setback{result.Outcome, result.Reason, started}
	}
	return setback{}
}

// try is an attempt that had a setback.
type try struct {
	setback
	// lasted is how long its runner took, if it started.
	lasted time.Duration
}

// lastTry returns the run's last attempt on this worker, if that had a setback.
func (r *Recorder) lastTry(run runKey) try {
	remembered, _ := r.setbacks.Get(run)
	last, _ := remembered.(try)
	return last
}

func (r *Recorder) noteTry(run runKey, last try) {
	if last.setback == (setback{}) {
		r.setbacks.Remove(run)
	} else {
		r.setbacks.Add(run, last)
	}
}
