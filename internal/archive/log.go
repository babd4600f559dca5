package archive

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// MaxSegmentBytes is the largest segment, compressed. One fits in a RunLog.
	MaxSegmentBytes = 768 << 10
	// UploadWindow is how long after an attempt's end a missing segment counts as on its way. A worker tries for at least
	// that long. A segment that arrives later still closes its gap.
	UploadWindow = 10 * time.Minute

	// maxPageSegments bounds the requests for one page of a log.
	maxPageSegments = 64
)

// Gap says why some lines are not in the archive.
type Gap string

// The gaps.
const (
	// Awaited lines may still arrive.
	Awaited Gap = "awaited"
	// Lost lines could not be stored.
	Lost Gap = "lost"
)

// Segment is some whole lines of one attempt's log.
type Segment struct {
	// Attempt is the StartedAt of the attempt. Only its milliseconds count.
	Attempt time.Time
	// First is the number of the attempt's lines before these, so the first segment has zero.
	First int
	Lines int
	// Data is the lines, gzipped.
	Data []byte
	// Gap, from a reader, says that there is no Data. Lines is then zero if nobody knows how many are missing.
	Gap Gap

	bytes int64
}

func (s Segment) end() int { return s.First + s.Lines }

// position sorts as segments do.
func (s Segment) position() string { return fmt.Sprintf("%s-%012d", hexTime(s.Attempt), s.First) }

var validPosition = regexp.MustCompile(`^[0-9a-f]{11}-[0-9]{12}$`)

// PutLog stores one segment with one request, which needs only the right to put. It may be repeated. A nil *Store keeps
// nothing.
func (s *Store) PutLog(ctx context.Context, key Key, segment Segment) error {
	if s == nil {
		return nil
	}
	id, err := key.id()
	if err != nil {
		return err
	}
	if segment.Lines <= 0 || len(segment.Data) > MaxSegmentBytes || !segmentFile.MatchString(segment.file()) {
		return fmt.Errorf("%w: a segment of %d lines from line %d, in %d bytes", ErrInvalid, segment.Lines, segment.First, len(segment.Data))
	}
	return s.put(ctx, id.segmentKey(segment), segment.Data)
}

// LogPage is a stretch of a run's log, through all its attempts.
type LogPage struct {
	Segments []Segment
	// Next is empty on the last page.
	Next string
}

// Log returns the page of a run's log that begins at the cursor, which is empty or the Next of the page before. The
// page has at most maxBytes of Data, unless its first segment alone has more. The run need not have ended.
func (s *Store) Log(ctx context.Context, key Key, cursor string, maxBytes int64) (LogPage, error) {
	id, err := key.id()
	if err != nil {
		return LogPage{}, err
	}
	if cursor != "" && !validPosition.MatchString(cursor) {
		return LogPage{}, fmt.Errorf("%w: %.80q is not a cursor", ErrInvalid, cursor)
	}
	record, err := s.record(ctx, id)
	run := &record
	if errors.Is(err, ErrNotFound) {
		run = nil
	} else if err != nil {
		return LogPage{}, err
	}
	if id, err = s.asWorkersKnew(ctx, id); err != nil {
		return LogPage{}, err
	}
	attempts, err := s.attempts(ctx, id, run)
	if err != nil {
		return LogPage{}, err
	}
	if run == nil && len(attempts) == 0 {
		return LogPage{}, fmt.Errorf("the run %s is %w", key.Run, ErrNotFound)
	}

	page := cutPage(attempts, cursor, maxBytes)
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelism)
	for i, segment := range page.Segments {
		if segment.Gap == "" {
			reads.Go(func() (err error) {
				page.Segments[i].Data, err = s.get(ctx, id.segmentKey(segment), MaxSegmentBytes)
				return err
			})
		}
	}
	if err := reads.Wait(); err != nil {
		return LogPage{}, describe("a part of the log of "+key.Run, err)
	}
	return page, nil
}

func cutPage(attempts []loggedAttempt, cursor string, maxBytes int64) (page LogPage) {
	var size int64
	for _, attempt := range attempts {
		for _, segment := range attempt.segments {
			if segment.position() < cursor {
				continue
			}
			if size > 0 && size+segment.bytes > maxBytes || len(page.Segments) >= maxPageSegments {
				page.Next = segment.position()
				return page
			}
			size += segment.bytes
			page.Segments = append(page.Segments, segment)
		}
	}
	return page
}

// withGaps adds a gap wherever an attempt's segments, which are in order, leave out some of its lines.
func withGaps(attempt time.Time, found []Segment, lines int, givenUp bool) (all []Segment) {
	gap, next := Awaited, 0
	if givenUp {
		gap = Lost
	}
	fillTo := func(line int) {
		if line > next {
			all = append(all, Segment{Attempt: attempt, First: next, Lines: line - next, Gap: gap})
		}
	}
	for _, segment := range found {
		if segment.First >= next {
			fillTo(segment.First)
			all, next = append(all, segment), segment.end()
		}
	}
	fillTo(lines)
	return all
}
