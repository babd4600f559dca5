package runlog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runrecord"
)

const (
	// firstPause lets a short attempt write only its last chunk.
	firstPause = 5 * time.Second
	// The pause between two live chunks is a share of the attempt's age, within these bounds.
	minPause, maxPause = 2 * time.Second, 10 * time.Second
	pausesPerAge       = 60
	// bytesPerSecond lengthens the pause after a large chunk.
	bytesPerSecond = 16 << 10

	// When an attempt's chunks would pass either bound, one chunk replaces them all.
	maxLiveChunks = 16
	maxLiveBytes  = 2 * MaxBytes

	requestTimeout = 10 * time.Second
	// closeWait is how long Close waits for the last chunk. It is tried for lastChunkTime, in the background.
	closeWait     = 2 * time.Second
	lastChunkTime = 5 * time.Minute
)

// Writer keeps the log of one attempt. It is safe for concurrent use. No method fails: a log that cannot be stored is
// reported once in the worker's own log, and the run goes on.
type Writer struct {
	mu     sync.Mutex
	buffer buffer
	closed bool

	// ended gets the attempt's record. tried is closed once the last chunk has had one try.
	ended chan runrecord.Attempt
	tried chan struct{}
}

// NewWriter returns the Writer of an attempt. It must be ended with Close.
func (s *Store) NewWriter(run Run, startedAt time.Time) *Writer {
	w := &Writer{ended: make(chan runrecord.Attempt, 1), tried: make(chan struct{})}
	u := &uploader{Store: s, writer: w, run: run, attempt: startedAt.UnixMilli()}
	go u.upload()
	return w
}

// Line adds a masked line, which has no newline at its end. It never waits for Kubernetes.
func (w *Writer) Line(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.buffer.add(line)
	}
}

// Close replaces the attempt's chunks with one, which also has its record. It waits briefly for that, so that the log is
// normally whole by the time that the object's status says that the run has ended.
func (w *Writer) Close(record runrecord.Attempt) {
	if !w.end() {
		return
	}
	w.ended <- record
	select {
	case <-w.tried:
	case <-time.After(closeWait):
	}
}

func (w *Writer) end() (first bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	first, w.closed = !w.closed, true
	return first
}

// blocks returns nil unless there are at least that many lines.
func (w *Writer) blocks(atLeast int64) []block {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.buffer.open.end() < atLeast {
		return nil
	}
	return w.buffer.snapshot()
}

// uploader is the goroutine that makes a Writer's requests.
type uploader struct {
	*Store
	writer  *Writer
	run     Run
	attempt int64
	// refused says that no live chunk is tried any more.
	refused bool

	// sent counts the lines in the chunks that are named by current, and currentBytes is their size.
	sent         int64
	current      []string
	currentBytes int64
	// replaced names the chunks that are yet to be deleted.
	replaced []string
	sequence int
	reported bool
}

func (u *uploader) upload() {
	began := time.Now()
	for pause := firstPause; ; {
		var due <-chan time.Time
		if !u.refused {
			due = time.After(pause)
		}
		select {
		case <-due:
			written := u.flush()
			pause = max(minPause, min(time.Since(began)/pausesPerAge, maxPause), time.Duration(written)*time.Second/bytesPerSecond)
		case record := <-u.writer.ended:
			if u.finish(record) {
				u.replaced = append(u.replaced, u.current...)
				u.deleteReplaced()
			}
			return
		}
	}
}

// flush writes the lines that are new, and returns the bytes that it sent.
func (u *uploader) flush() int64 {
	if !u.deleteReplaced() {
		return 0 // More chunks would pass the bounds.
	}
	all := u.writer.blocks(u.sent + 1)
	if all == nil {
		return 0
	}
	blocks := fit(since(all, u.sent))
	replaces := len(u.current) >= maxLiveChunks || u.currentBytes+int64(size(blocks)) > maxLiveBytes
	if replaces {
		blocks = fit(all)
	}
	u.sequence++
	attempt := holdfastv1.RunLogAttempt{StartedAt: u.attempt, Parts: parts(blocks)}
	chunk := u.run.chunk(fmt.Sprintf("%x-%d", u.attempt, u.sequence), []holdfastv1.RunLogAttempt{attempt})
	written := int64(size(blocks))
	switch err := u.create(chunk); {
	case refused(err):
		u.refused = true
	case err != nil:
		u.replaced = append(u.replaced, chunk.Name) // It may have been stored. The next chunk has its lines again.
	case replaces:
		u.sent, u.replaced, u.current, u.currentBytes = all[len(all)-1].end(), u.current, []string{chunk.Name}, written
		u.deleteReplaced()
	default:
		u.sent, u.current, u.currentBytes = all[len(all)-1].end(), append(u.current, chunk.Name), u.currentBytes+written
	}
	return written
}

// finish writes the attempt's last chunk, and reports whether that was stored.
func (u *uploader) finish(record runrecord.Attempt) bool {
	data, omitted := encodeRecord(record)
	chunk := u.run.chunk(fmt.Sprintf("%x", u.attempt), []holdfastv1.RunLogAttempt{{
		StartedAt: u.attempt, Parts: parts(fit(u.writer.blocks(0))),
		Outcome: string(cmp.Or(record.Outcome, contract.Interrupted)), Record: data, OmittedResources: int32(omitted),
	}})
	err := u.create(chunk)
	close(u.writer.tried)
	madeRoom := false
	for pause, deadline := time.Second, time.Now().Add(lastChunkTime); err != nil && time.Now().Before(deadline); pause *= 2 {
		switch {
		case overQuota(err) && madeRoom: // A quota's count lags behind a deletion.
		case overQuota(err) && len(u.current) > 0:
			// The end of a log says more than one of its live chunks.
			last := len(u.current) - 1
			u.replaced, u.current = append(u.replaced, u.current[last]), slices.Delete(u.current, last, last+1)
			madeRoom = u.deleteReplaced()
		case refused(err):
			return false
		}
		time.Sleep(pause)
		err = u.create(chunk)
	}
	return err == nil
}

func (u *uploader) create(chunk *holdfastv1.RunLog) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	return u.report(client.IgnoreAlreadyExists(u.Client.Create(ctx, chunk)))
}

// deleteReplaced reports whether none is left. The controller deletes those that a Writer leaves.
func (u *uploader) deleteReplaced() bool {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	for len(u.replaced) > 0 && u.report(u.Delete(ctx, u.run.Object.Namespace, u.replaced[0])) == nil {
		u.replaced = u.replaced[1:]
	}
	return len(u.replaced) == 0
}

func (u *uploader) report(err error) error {
	if err != nil && !u.reported {
		u.reported = true
		u.Log.Error(err, "Cannot keep a run's log in Kubernetes; the run goes on", "object", u.run.Object.String(), "run", u.run.Name)
	}
	return err
}

// Delete deletes a chunk, if it exists.
func (s *Store) Delete(ctx context.Context, namespace, name string) error {
	return client.IgnoreNotFound(s.Client.Delete(ctx, &holdfastv1.RunLog{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}))
}

// refused reports whether trying again soon is of no use: the namespace is terminating or gone, a quota or a policy
// forbids the chunk, or the CRD is missing.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsMethodNotSupported(err)
}

func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}
