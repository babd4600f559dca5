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

// overBudget returns the entries to drop. Each is of the namespace that then has most in the outbox, so that none can push
// out another's.
func overBudget(oldestFirst []entry, budget int64) (victims []entry) {
	excess := totalBytes(oldestFirst) - budget
	if excess <= 0 {
		return nil
	}
	entries := slices.Clone(oldestFirst)
	slices.SortStableFunc(entries, func(x, y entry) int { return cmp.Compare(dropOrder[x.part()], dropOrder[y.part()]) })

	// An entry's weight is what its namespace has in the outbox, once the entries before it have gone.
	left, weights := map[string]int64{}, make(map[string]int64, len(entries))
	for _, e := range slices.Backward(entries) {
		left[e.about] += archive.EntryBytes(e)
		weights[e.GetName()] = left[e.about]
	}
	slices.SortStableFunc(entries, func(x, y entry) int { return cmp.Compare(weights[y.GetName()], weights[x.GetName()]) })
	for _, e := range entries {
		if excess <= 0 {
			break
		}
		victims, excess = append(victims, e), excess-archive.EntryBytes(e)
	}
	return victims
}

// dropOrder has plans first, as they are the largest and a record says more, and last what tells of dropped records.
var dropOrder = map[archive.Part]int{archive.PlanPart: -1, archive.DroppedPart: 1}

func totalBytes(entries []entry) (total int64) {
	for _, e := range entries {
		total += archive.EntryBytes(e)
	}
	return total
}
