// Package logbudget decides which logs of runs stay in Kubernetes, and deletes the rest. It reads only the chunks'
// metadata, except to merge some.
package logbudget

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
)

const (
	// DefaultBytes is an eighth of etcd's default quota, and gives each of 10,000 stacks 26 KiB.
	DefaultBytes = 256 << 20
	// afterDeletion is how long after its last chunk the logs of a deleted object are kept.
	afterDeletion = 24 * time.Hour
	// maxEndedChunks is how many chunks a run's ended attempts may have, so that a run which waits for a lock is not
	// written again at every attempt.
	maxEndedChunks = 8
	// maxMerged bounds the chunks that one merge holds in memory. The next takes the rest.
	maxMerged = 32
)

// chunk is what is known of a RunLog.
type chunk struct {
	runlog.Summary
	name    string
	created time.Time
}

// cause is why a chunk is deleted. It is a metric's label.
type cause string

const (
	// replaced chunks are covered by another of their run, and superseded ones belong to a run that is no longer kept.
	replaced   cause = "replaced"
	superseded cause = "superseded"
	expired    cause = "expired"
	// overBudget and failureOverBudget tell a budget that is tight from one that is too small.
	overBudget        cause = "over_budget"
	failureOverBudget cause = "failure_over_budget"
	// unowned chunks answered a query that was deleted without them.
	unowned cause = "unowned"
)

type deletion struct {
	*chunk
	cause cause
}

// decision is what to do about the chunks that exist.
type decision struct {
	deletions []deletion
	// merges each list chunks of one run, which are to become one.
	merges [][]*chunk
	// next is when time alone changes the decision. It is zero if it never does.
	next time.Time
}

// log is the chunks of one run, ordered by their last attempts. Of an attempt's chunks, that with its outcome is last.
type log struct {
	chunks  []*chunk
	started time.Time
	// written is when the newest chunk was created.
	written time.Time
	bytes   int64
	// live says that a worker may be writing the last attempt.
	live bool
}

func (l *log) last() *chunk      { return l.chunks[len(l.chunks)-1] }
func (l *log) failed() bool      { return l.last().Outcome == contract.Failed }
func (l *log) namespace() string { return l.last().Object.Namespace }

// isChange reports whether the run is over and may have changed the stack. A live apply may yet be refused, and a merged
// chunk has only its last attempt's outcome.
func (l *log) isChange() bool {
	mayHaveActed := func(c *chunk) bool { return c.Outcome != contract.Blocked || c.FirstAttempt != c.LastAttempt }
	return l.last().Operation.Locks() && !l.live && slices.ContainsFunc(l.chunks, mayHaveActed)
}

// cutShort reports whether the log is of a StackOperation whose last attempt did not come to its end. Unlike any other
// run, that is seldom resumed, so only this log says how far it got.
func (l *log) cutShort() bool {
	last := l.last()
	return last.Operation == contract.Operate && !l.live && (last.Outcome == "" || last.Outcome == contract.Interrupted)
}

// decide keeps, of each object, the logs of its latest run, its latest failure, its latest run that may have changed the
// stack and its latest operation that was cut short, as far as they fit into limit. exists reports whether an object has the UID.
func decide(chunks []*chunk, exists func(uid string) bool, limit int64, now time.Time) decision {
	var d decision
	byObject := map[contract.ObjectRef][]*chunk{}
	for _, c := range chunks {
		byObject[c.Object] = append(byObject[c.Object], c)
	}
	var kept []*log
	for object, own := range byObject {
		kept = append(kept, d.keepOfObject(d.logsOf(own), exists(object.UID), now)...)
	}
	for _, l := range d.keepWithin(kept, limit) {
		d.tidy(l)
	}
	return d
}

// logsOf sorts an object's chunks into runs, the latest first.
func (d *decision) logsOf(chunks []*chunk) (logs []*log) {
	slices.SortFunc(chunks, func(x, y *chunk) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.LastAttempt, y.LastAttempt), cmp.Compare(x.Outcome, y.Outcome))
	})
	for len(chunks) > 0 {
		n := slices.IndexFunc(chunks, func(c *chunk) bool { return c.Name != chunks[0].Name })
		if n < 0 {
			n = len(chunks)
		}
		logs, chunks = append(logs, d.logOf(chunks[:n])), chunks[n:]
	}
	slices.SortStableFunc(logs, func(x, y *log) int { return y.started.Compare(x.started) })
	return logs
}

// logOf deletes the live chunks of attempts that have ended, which their writers should have.
func (d *decision) logOf(chunks []*chunk) *log {
	l := &log{started: chunks[0].StartedAt(chunks[0].FirstAttempt)}
	for i, c := range chunks {
		ends := func(later *chunk) bool { return later.LastAttempt == c.LastAttempt && later.Outcome != "" }
		if c.Outcome == "" && c.FirstAttempt == c.LastAttempt && slices.ContainsFunc(chunks[i+1:], ends) {
			d.deletions = append(d.deletions, deletion{c, replaced})
			continue
		}
		l.chunks, l.bytes = append(l.chunks, c), l.bytes+c.StoredBytes
		if c.created.After(l.written) {
			l.written = c.created
		}
	}
	return l
}

func (d *decision) keepOfObject(logs []*log, exists bool, now time.Time) (kept []*log) {
	latest := logs[0]
	if !exists && d.passed(latest.written.Add(afterDeletion), now) {
		for _, l := range logs {
			d.delete(l, expired)
		}
		return nil
	}
	latest.live = latest.last().Outcome == "" && !d.passed(latest.written.Add(runlog.SilentFor), now)

	// Plans and drift checks are frequent, and say less than the apply before them.
	failure := slices.IndexFunc(logs, (*log).failed)
	change := slices.IndexFunc(logs, (*log).isChange)
	cutShort := slices.IndexFunc(logs, (*log).cutShort)
	for i, l := range logs {
		if i == 0 || i == failure || i == change || i == cutShort {
			kept = append(kept, l)
		} else {
			d.delete(l, superseded)
		}
	}
	return kept
}

// keepWithin deletes logs until the rest fit: the oldest that did not fail, and then, in the namespaces that have more than
// their share, the oldest failures. Live runs' logs go last, since their workers will write them again.
func (d *decision) keepWithin(logs []*log, limit int64) []*log {
	excess := -limit
	for _, l := range logs {
		excess += l.bytes
	}
	if excess <= 0 {
		return logs
	}
	slices.SortFunc(logs, func(x, y *log) int { return cmp.Or(x.written.Compare(y.written), x.started.Compare(y.started)) })
	evict := func(why cause, may func(*log) bool) {
		logs = slices.DeleteFunc(logs, func(l *log) bool {
			if excess <= 0 || !may(l) {
				return false
			}
			d.delete(l, why)
			excess -= l.bytes
			return true
		})
	}
	evict(overBudget, func(l *log) bool { return !l.live && !l.failed() })

	used := map[string]int64{}
	for _, l := range logs {
		used[l.namespace()] += l.bytes
	}
	share := fairShare(used, excess)
	overShare := func(l *log) bool {
		over := used[l.namespace()] > share
		used[l.namespace()] -= l.bytes
		return over
	}
	evict(failureOverBudget, func(l *log) bool { return !l.live && overShare(l) })
	evict(overBudget, func(l *log) bool { return l.live && overShare(l) })
	return logs
}

// fairShare returns the highest level to which the largest users can be cut down so as to free excess.
func fairShare(used map[string]int64, excess int64) int64 {
	sizes := slices.AppendSeq([]int64{0}, maps.Values(used))
	slices.SortFunc(sizes, func(x, y int64) int { return cmp.Compare(y, x) })
	var sum int64
	for n := 1; n < len(sizes); n++ {
		sum += sizes[n-1]
		if level := (sum - excess) / int64(n); sum >= excess && level >= sizes[n] {
			return level
		}
	}
	return 0
}

// tidy merges the chunks of a run's attempts that are over, if a lost worker or a crash has left some, or if they are
// too many or too large together.
func (d *decision) tidy(l *log) {
	over := l.chunks
	if l.live {
		over = slices.DeleteFunc(slices.Clone(over), func(c *chunk) bool { return c.LastAttempt == l.last().LastAttempt })
	}
	untidy := len(over) > maxEndedChunks
	var bytes int64
	for i, c := range over {
		bytes += c.LogBytes
		untidy = untidy || bytes > runlog.MaxBytes || c.Outcome == "" || i > 0 && c.FirstAttempt <= over[i-1].LastAttempt
	}
	if untidy && len(over) > 1 {
		d.merges = append(d.merges, over[:min(len(over), maxMerged)])
	}
}

func (d *decision) delete(l *log, why cause) {
	for _, c := range l.chunks {
		d.deletions = append(d.deletions, deletion{c, why})
	}
}

// passed reports whether a time has come, and else has the decision made again by then.
func (d *decision) passed(at, now time.Time) bool {
	if !now.Before(at) {
		return true
	}
	if d.next.IsZero() || at.Before(d.next) {
		d.next = at
	}
	return false
}
