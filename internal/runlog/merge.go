package runlog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

const (
	// SilentFor is how long an attempt that has not ended must have written nothing to be taken for a lost worker's.
	SilentFor = 10 * time.Minute
	// maxMergedRecordBytes bounds the records of a merged chunk's attempts. The newest are kept.
	maxMergedRecordBytes = 2 * maxRecordBytes
)

// Merge replaces some chunks of one run with one, which is cut to MaxBytes. That is safe even if a worker is still
// writing, and may be repeated after a crash. It fails with NotFound if one of the chunks is gone.
func (s *Store) Merge(ctx context.Context, namespace string, names []string) error {
	chunks := make([]holdfastv1.RunLog, len(names))
	for i, name := range names {
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &chunks[i]); err != nil {
			return err
		}
	}
	logs := Join(chunks...)
	if len(logs) != 1 {
		return fmt.Errorf("the chunks are of %d runs, and not of one", len(logs))
	}
	attempts := logs[0].condense()
	merged := logs[0].chunk(fmt.Sprintf("%.8x", sha256.Sum256(encode(attempts))), attempts)
	if err := client.IgnoreAlreadyExists(s.Client.Create(ctx, merged)); err != nil {
		return err
	}
	for _, name := range names {
		if name == merged.Name {
			continue
		}
		if err := s.Delete(ctx, namespace, name); err != nil {
			return err
		}
	}
	return nil
}

// condense returns what is kept of all the attempts together.
func (l *Log) condense() (kept []holdfastv1.RunLogAttempt) {
	blocks := map[int64][]block{}
	for _, b := range fit(l.rebuffer()) {
		blocks[b.attempt] = append(blocks[b.attempt], b)
	}
	lastWasCut := false
	for i, attempt := range l.attempts {
		own := blocks[attempt.StartedAt]
		// The last attempt keeps its own entry, for its outcome.
		allCut := len(own) == 1 && isCut(own[0]) && i < len(l.attempts)-1
		if allCut && lastWasCut {
			earlier := &kept[len(kept)-1]
			earlier.Through, earlier.Outcome, earlier.Record = max(attempt.StartedAt, attempt.Through), "", nil
			earlier.Parts[0].Lines += own[0].Lines
			continue
		}
		attempt.Parts, lastWasCut = parts(own), allCut
		kept = append(kept, attempt)
	}
	room := maxMergedRecordBytes
	for i := range slices.Backward(kept) {
		if room -= len(kept[i].Record); room < 0 {
			kept[i].Record, kept[i].OmittedResources = nil, 0
		}
	}
	return kept
}

// rebuffer passes the log through a buffer, which drops the overlaps and makes blocks small enough to cut between.
func (l *Log) rebuffer() []block {
	var b buffer
	for _, attempt := range l.attempts {
		b.begin(attempt.StartedAt)
		_ = new(position).readAttempt(attempt, noLimit, func(entry Entry) error { // Only this function could fail.
			switch entry.Type {
			case Line:
				b.add(entry.Text)
			case Cut:
				b.skip(entry.Lines, holdfastv1.LinesCut)
			case Lost:
				b.skip(entry.Lines, holdfastv1.LinesLost)
			case Began, Ended:
			}
			return nil
		})
	}
	return b.snapshot()
}
