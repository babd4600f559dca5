package archiver

import (
	"cmp"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/archive"
)

const (
	// batchSize is how many entries are delivered at once.
	batchSize = 8

	minDelay = time.Second
	maxDelay = 30 * time.Second
)

// backoff doubles its delay with each failure. The zero value has none.
type backoff struct {
	delay time.Duration
	until time.Time
}

func (b *backoff) fail(now time.Time) {
	b.delay = min(max(2*b.delay, minDelay), maxDelay)
	b.until = now.Add(b.delay)
}

func (b *backoff) next(now time.Time) time.Time {
	if b.until.After(now) {
		return b.until
	}
	return now
}

// split parts the entries that have not been tried from those that have failed. Of these, the ones that failed least
// come first, so that each has its turn.
func split(oldestFirst []entry) (fresh, failed []entry) {
	for _, e := range oldestFirst {
		if e.failures == 0 {
			fresh = append(fresh, e)
		} else {
			failed = append(failed, e)
		}
	}
	slices.SortStableFunc(failed, func(x, y entry) int { return cmp.Compare(x.failures, y.failures) })
	return fresh, failed
}

// overBudget returns the entries to drop: plans first, as they are the largest and a record says more, and then the
// oldest of the rest.
func overBudget(oldestFirst []entry, budget int64) (victims []entry) {
	excess := totalBytes(oldestFirst) - budget
	for _, plans := range []bool{true, false} {
		for _, e := range oldestFirst {
			if excess > 0 && (e.part() == archive.PlanPart) == plans {
				victims, excess = append(victims, e), excess-archive.EntryBytes(e)
			}
		}
	}
	return victims
}

func totalBytes(entries []entry) (total int64) {
	for _, e := range entries {
		total += archive.EntryBytes(e)
	}
	return total
}
