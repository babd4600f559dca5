package queries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runrecord"
)

// maxPageEnds bounds the attempts whose ends one page tells of. More end in one page only if they printed nothing.
const maxPageEnds = 128

// logCursor is where a page of a log begins.
type logCursor struct {
	// attempt is the start of the first attempt whose end no earlier page has told of, in Unix milliseconds.
	attempt int64
	archive string
}

func (c logCursor) String() string { return fmt.Sprintf("%d/%s", c.attempt, c.archive) }

func parseLogCursor(text string) (logCursor, error) {
	attempt, rest, _ := strings.Cut(cmp.Or(text, "0"), "/")
	millis, err := strconv.ParseInt(attempt, 10, 64)
	if err != nil {
		return logCursor{}, fmt.Errorf("%w: %.80q is not a cursor", archive.ErrInvalid, text)
	}
	return logCursor{millis, rest}, nil
}

func (a *Answerer) log(ctx context.Context, query *holdfastv1.StackQuery, scope archive.Scope) (answer, error) {
	from, err := parseLogCursor(query.Spec.Continue)
	if err != nil {
		return answer{}, err
	}
	key, run, err := a.find(ctx, scope, query.Spec.Log.Run)
	if errors.Is(err, archive.ErrNotFound) && scope.Kind != "" && !scope.Administrator {
		// A run has a log before it has ended, and so before it has a record.
		object := contract.ObjectRef{Kind: scope.Kind, Namespace: scope.Namespace, Name: scope.Name}
		key, err = archive.Key{Object: object, NamespaceUID: scope.NamespaceUID, Run: query.Spec.Log.Run}, nil
	}
	if err != nil {
		return answer{}, err
	}
	page, err := a.Archive.Log(ctx, key, from.archive, maxPageBytes)
	if err != nil {
		return answer{}, err
	}

	attempts, next := layOut(page, run.Attempts, from)
	chunk := runlog.Answer(query, 0, runlog.Run{Object: key.Object, Name: key.Run, Operation: run.Operation}, attempts...)
	chunk.Name = objectName()
	hasGap := func(gap archive.Gap) bool {
		return slices.ContainsFunc(page.Segments, func(s archive.Segment) bool { return s.Gap == gap })
	}
	status := holdfastv1.StackQueryStatus{RunLogs: []string{chunk.Name}, Continue: next, LogLost: hasGap(archive.Lost)}
	if hasGap(archive.Awaited) {
		status.Incomplete = []string{"Some of the log has not reached the archive yet."}
	}
	return answered(status, chunk), nil
}

// layOut turns a page of segments into the content of a RunLog, and returns the cursor of the next page, if there is one.
// An attempt's end comes in the first page that is known to have the last of its lines.
func layOut(page archive.LogPage, records []runrecord.Attempt, from logCursor) (attempts []holdfastv1.RunLogAttempt, next string) {
	millis := func(start time.Time) int64 { return max(start.UnixMilli(), 0) } // A lost worker's attempt may have no start.
	last := from.attempt
	for _, segment := range page.Segments {
		last = millis(segment.Attempt)
		part := holdfastv1.RunLogPart{FirstLine: int64(segment.First), Lines: int64(segment.Lines), Data: segment.Data}
		if segment.Gap == archive.Lost {
			part.Missing = holdfastv1.LinesLost
		}
		if segment.Gap != archive.Awaited {
			attempts = append(attempts, holdfastv1.RunLogAttempt{StartedAt: last, Parts: []holdfastv1.RunLogPart{part}})
		}
	}
	var ends []holdfastv1.RunLogAttempt
	for _, record := range records {
		if start := millis(record.StartedAt); record.Outcome != "" && start >= from.attempt && (start < last || page.Next == "") {
			record.Message = contract.Clip(record.Message, maxMessage)
			end := runlog.EndOf(record)
			end.StartedAt = start
			ends = append(ends, end)
		}
	}
	attempts = append(attempts, ends[max(0, len(ends)-maxPageEnds):]...)
	slices.SortStableFunc(attempts, func(x, y holdfastv1.RunLogAttempt) int { return cmp.Compare(x.StartedAt, y.StartedAt) })
	if page.Next != "" {
		next = logCursor{last, page.Next}.String()
	}
	return attempts, next
}
