package runview

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/view"
)

// lastChunkWait is how long a run's last chunk is waited for. No run that succeeds waits for it, so the status may be first.
const lastChunkWait = 10 * time.Second

// logFollower reads an object's chunks as they come.
type logFollower struct {
	*logReader
	object contract.ObjectRef
	// first is the run that was read first. It is nil if there had been none.
	first *Run
	// finished gets the end of following the live object. It is nil if there is none, or the user may not read it.
	finished chan error
	// newest is the log that was read last, and written when its newest chunk was created.
	newest  *runlog.Log
	written time.Time
	// outcomes has what was last read of each run's end, by the run's name.
	outcomes map[string]contract.Outcome
	// seenRunning names the last of the followed runs that the object had in flight. It may be read once finished has got its
	// value.
	seenRunning string
}

// follow goes on from a list of chunks, which was made at version.
func (l *logReader) follow(ctx context.Context, first *Run, chunks []holdfastv1.RunLog, version string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f := &logFollower{logReader: l, first: first, outcomes: map[string]contract.Outcome{}}
	if first != nil && first.Object.UID != "" {
		f.object = first.Object
	} else if l.live != nil {
		f.object = l.live.RefWithUID()
	}
	if l.live != nil && f.object == l.live.RefWithUID() {
		f.finished = make(chan error, 1)
		f.noteRunning(l.live)
		silent := view.Reader{Client: l.Client, Now: l.Now} // The watch of the chunks tells of outages.
		go func() { f.finished <- silent.FollowObject(ctx, l.live, f.nothingMore) }()
	}

	for done := false; ; {
		if err := f.readChunks(chunks...); err != nil {
			return err
		}
		if done || f.endedByItself() {
			return f.readEnd(ctx)
		}
		var err error
		if done, err = f.watch(ctx, version); err != nil {
			return err
		}
		// A watch that has ended may have missed chunks, and the object's last status may have overtaken some.
		if chunks, version, err = f.relist(ctx, !done); err != nil {
			return err
		}
	}
}

// readEnd waits a while for the end of the run that was last seen running, and says so if a log has none.
func (f *logFollower) readEnd(ctx context.Context) error {
	if f.finished == nil && f.newest != nil && f.newest.Outcome() == "" {
		f.remark("The run %s has printed nothing for %.0f minutes, so its worker may have been lost.", f.newest.Name, runlog.SilentFor.Minutes())
	}
	if f.seenRunning == "" {
		return nil
	}
	unfinished := []contract.Outcome{"", contract.Blocked, contract.Interrupted}
	for until := time.Now().Add(lastChunkWait); slices.Contains(unfinished, f.outcomes[f.seenRunning]) && time.Now().Before(until); {
		chunks, _, err := f.relist(ctx, true)
		if err == nil {
			err = f.readChunks(chunks...)
		}
		if err != nil {
			return err
		}
	}
	if f.outcomes[f.seenRunning] == "" {
		f.remark("The end of the log of %s is not in Kubernetes.", f.seenRunning)
	}
	return nil
}

func (f *logFollower) noteRunning(o *view.Object) {
	run := o.Record.Current
	if o.Record.AttemptInFlight() && run.Operation != contract.ReadState && (!f.query.picksRun() || run.Name == f.first.Name) {
		f.seenRunning = run.Name
	}
}

// nothingMore reports whether no run that is followed will print more unless a person acts, or until a stalled object
// is tried again.
func (f *logFollower) nothingMore(o *view.Object) (bool, error) {
	f.noteRunning(o)
	if f.query.picksRun() {
		return o.Record.Current == nil || o.Record.Current.Name != f.first.Name, nil
	}
	needPerson := []contract.Reason{
		contract.ReasonAwaitingApproval, contract.ReasonPlanChanged, contract.ReasonHeldForRollout, contract.ReasonSuspended,
		contract.ReasonCancelled,
	}
	return o.AtRest() || slices.Contains(needPerson, o.State().Reason) && !o.Record.AttemptInFlight(), nil
}

// endedByItself goes by the log alone, where no object says what is to come.
func (f *logFollower) endedByItself() bool {
	return f.finished == nil && (f.newest == nil || f.newest.Outcome() != "" || f.Now().Sub(f.written) > runlog.SilentFor)
}

func (f *logFollower) follows(log *runlog.Log) bool {
	switch {
	case log.Object != f.object:
		return false
	case f.first == nil || log.Name == f.first.Name:
		return true
	}
	return !f.query.picksRun() && log.Started().After(f.first.started())
}

func (f *logFollower) readChunks(chunks ...holdfastv1.RunLog) error {
	for _, log := range runlog.Join(chunks...) {
		if !f.follows(log) {
			continue
		}
		f.newest, f.outcomes[log.Name] = log, log.Outcome()
		if err := f.emit(log, ""); err != nil {
			return err
		}
	}
	for _, chunk := range chunks {
		if chunk.CreationTimestamp.After(f.written) {
			f.written = chunk.CreationTimestamp.Time
		}
	}
	return nil
}

// watch reads chunks for as long as one watch lasts, or until there is nothing more to follow.
func (f *logFollower) watch(ctx context.Context, version string) (done bool, _ error) {
	options := metav1.ListOptions{LabelSelector: runlog.ObjectSelector(f.Name), ResourceVersion: version}
	watcher, err := f.Client.Resource(runlog.Resource).Namespace(f.Namespace).Watch(ctx, options)
	if isRefusal(err) {
		return false, f.explain(err, "watch")
	} else if err != nil {
		return f.isFinished()
	}
	defer watcher.Stop()
	for {
		var silent <-chan time.Time
		if f.finished == nil {
			silent = time.After(runlog.SilentFor - f.Now().Sub(f.written))
		}
		select {
		case <-ctx.Done():
			return false, view.ErrGaveUp
		case <-silent:
			return true, nil
		case err := <-f.finished:
			return true, ignoreGone(err)
		case event := <-watcher.ResultChan():
			raw, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error {
				return f.isFinished()
			}
			if event.Type != watch.Added {
				continue
			}
			chunk, err := decodeChunk(raw)
			if err == nil {
				err = f.readChunks(chunk)
			}
			if err != nil || f.endedByItself() {
				return false, err // The chunk may be the merge of earlier attempts, so only a list can tell.
			}
		}
	}
}

func (f *logFollower) isFinished() (bool, error) {
	select {
	case err := <-f.finished:
		return true, ignoreGone(err)
	default:
		return false, nil
	}
}

// relist waits out an outage of the API server. With pause, it first waits a moment.
func (f *logFollower) relist(ctx context.Context, pause bool) (chunks []holdfastv1.RunLog, version string, _ error) {
	inOutage := false
	err := wait.PollUntilContextCancel(ctx, view.PollInterval, !pause, func(ctx context.Context) (_ bool, err error) {
		chunks, version, err = listChunks(ctx, f.Reader, f.Subject)
		switch {
		case err == nil, ctx.Err() != nil:
			return true, ctx.Err()
		case isRefusal(err):
			return false, f.explain(err, "list")
		case !inOutage && f.OnOutage != nil:
			f.OnOutage(err)
		}
		inOutage = true
		return false, nil
	})
	if wait.Interrupted(err) {
		err = view.ErrGaveUp
	}
	return chunks, version, err
}

func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err)
}

func ignoreGone(err error) error {
	if errors.Is(err, view.ErrGone) {
		return nil
	}
	return err
}
