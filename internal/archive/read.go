package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/stored"
)

var (
	// ErrUnreadable is the error for a document that is damaged, or that a later release wrote.
	ErrUnreadable = errors.New("unreadable")
	// ErrPlanLost is the error for a plan that was dropped during an outage.
	ErrPlanLost = errors.New("the plan was lost, as the archive was down and its outbox was full")
)

const (
	// maxPlaceholders bounds the attempts that Get makes up for lost workers, whose count a tenant can write to a status.
	maxPlaceholders = 20
	// clockSkew is how far a worker's clock may be ahead of Temporal's.
	clockSkew = 5 * time.Minute
)

// Get returns a run that has ended, with its attempts. A lost worker's attempt has only what its log shows.
func (s *Store) Get(ctx context.Context, key Key) (runrecord.Run, error) {
	id, err := key.id()
	if err != nil {
		return runrecord.Run{}, err
	}
	run, err := s.record(ctx, id)
	if err != nil {
		return runrecord.Run{}, err
	}
	if id, err = s.asWorkersKnew(ctx, id); err != nil {
		return runrecord.Run{}, err
	}
	attempts, err := s.attempts(ctx, id, &run)
	for _, a := range attempts {
		run.Attempts = append(run.Attempts, a.Attempt)
	}
	return run, err
}

// Plan returns the plan that a run made or carried out. It is ErrNotFound if the run had none.
func (s *Store) Plan(ctx context.Context, key Key) (*plandoc.Document, error) {
	id, err := key.id()
	if err != nil {
		return nil, err
	}
	run, err := s.record(ctx, id)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	if id, err = s.asWorkersKnew(ctx, id); err != nil {
		return nil, err
	}
	files, err := s.names(ctx, id.planFolder(), "")
	if err != nil {
		return nil, err
	}
	what := "the plan of " + key.Run
	var packed []byte
	if file := lastPlan(files, run.EndedAt); file != "" {
		packed, err = s.get(ctx, id.planFolder()+file, maxDocumentBytes)
	} else if _, err = s.get(ctx, id.lostPlanKey(), maxDocumentBytes); err == nil {
		return nil, ErrPlanLost
	}
	if err != nil {
		return nil, describe(what, err)
	}
	plan, err := plandoc.Unpack(packed)
	switch {
	case errors.Is(err, plandoc.ErrLaterFormat):
		return nil, laterRelease(what, err)
	case err != nil:
		return nil, damaged(what, err)
	}
	return plan, nil
}

// lastPlan picks, from sorted files, the plan of the last attempt that began before its run ended, if it has. A later one
// is of a run that a status has brought back.
func lastPlan(files []string, ended time.Time) (last string) {
	for _, file := range files {
		parts := planFile.FindStringSubmatch(file)
		if parts == nil {
			continue
		}
		if late := parseHexTime(parts[1]).Sub(ended); ended.IsZero() || late <= 0 || last == "" && late <= clockSkew {
			last = file
		}
	}
	return last
}

// asWorkersKnew returns the id under which workers stored their parts. That has a namespace's UID which the record lacks,
// if the namespace was deleted during the run. Only an administrator can have a key without one.
func (s *Store) asWorkersKnew(ctx context.Context, id runID) (runID, error) {
	if id.namespaceUID != "" {
		return id, nil
	}
	before, after, _ := strings.Cut(id.text, "__")
	for _, root := range []string{runsRoot, logsRoot} {
		day := strings.TrimSuffix(id.under(root), id.text)
		folders, err := s.names(ctx, day, before+"_")
		if err != nil {
			return id, err
		}
		for _, folder := range folders {
			other, ok := parseID(strings.TrimSuffix(folder, "/"))
			if ok && other.namespaceUID != "" && strings.HasSuffix(other.text, "_"+after) {
				return other, nil
			}
		}
	}
	return id, nil
}

func (s *Store) record(ctx context.Context, id runID) (run runrecord.Run, err error) {
	what := fmt.Sprintf("the record of the run of %s/%s at %s", id.namespace, id.name, id.start.Format(time.RFC3339))
	err = readDocument(ctx, s, id.runKey(), what, &run, &run.Format)
	return run, err
}

func readDocument[T any](ctx context.Context, s *Store, key, what string, into *T, format *int) error {
	packed, err := s.get(ctx, key, maxDocumentBytes)
	if err != nil {
		return describe(what, err)
	}
	plain, err := snapshot.Decompress(packed, maxUnpackedBytes)
	if err == nil {
		err = stored.DecodeVersioned(plain, into, format, runrecord.Format)
	}
	switch {
	case *format > runrecord.Format:
		return laterRelease(what, err)
	case err != nil:
		return damaged(what, err)
	}
	return nil
}

func describe(what string, err error) error {
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%s is %w", what, err)
	}
	return fmt.Errorf("reading %s: %w", what, err)
}

func laterRelease(what string, err error) error {
	return fmt.Errorf("%s is %w: it needs a later release of Holdfast (%w)", what, ErrUnreadable, err)
}

func damaged(what string, err error) error {
	return fmt.Errorf("%s is %w: it is damaged (%w)", what, ErrUnreadable, err)
}

// loggedAttempt is an attempt with its log's segments and gaps, in order and without their data.
type loggedAttempt struct {
	runrecord.Attempt

	segments []Segment
}

// attempts reads a run's attempts, oldest first. run is nil if it has no record yet.
func (s *Store) attempts(ctx context.Context, id runID, run *runrecord.Run) ([]loggedAttempt, error) {
	files, err := s.names(ctx, id.runFolder(), "")
	if err != nil {
		return nil, err
	}
	var recorded []runrecord.Attempt
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return !attemptFile.MatchString(file) }) {
		var attempt runrecord.Attempt
		if err := readDocument(ctx, s, id.runFolder()+file, "the record of an attempt", &attempt, &attempt.Format); err != nil {
			return nil, err
		}
		recorded = append(recorded, attempt)
	}

	sizes, err := s.children(ctx, id.logFolder(), "")
	if err != nil {
		return nil, err
	}
	segments := map[int64][]Segment{}
	for _, file := range slices.Sorted(maps.Keys(sizes)) {
		if segment, ok := parseSegment(file); ok {
			segment.bytes = sizes[file]
			segments[segment.Attempt.UnixMilli()] = append(segments[segment.Attempt.UnixMilli()], segment)
		}
	}
	return join(run, recorded, segments, s.now()), nil
}

// join matches the attempts that were recorded with the segments, which are given by their attempts' starts.
func join(run *runrecord.Run, recorded []runrecord.Attempt, segments map[int64][]Segment, now time.Time) (all []loggedAttempt) {
	var unexplained int // The lost workers that no attempt accounts for yet.
	if run != nil {
		unexplained = min(run.LostAttempts, maxPlaceholders)
	}
	for _, attempt := range recorded {
		start := attempt.StartedAt.UnixMilli()
		givenUp := attempt.Log.Lost || now.Sub(attempt.EndedAt) > UploadWindow
		parts := withGaps(time.UnixMilli(start).UTC(), segments[start], attempt.Log.Lines, givenUp)
		attempt.Log.Lost = slices.ContainsFunc(parts, func(s Segment) bool { return s.Gap == Lost })
		all = append(all, loggedAttempt{attempt, parts})
		delete(segments, start)
		if attempt.Outcome == contract.Interrupted {
			unexplained--
		}
	}

	var why string
	switch {
	case run == nil:
	case run.LostAttempts > 0:
		why = runrecord.WorkerLost
	case now.Sub(run.EndedAt) > UploadWindow:
		why = "No record of this attempt reached the archive."
	}
	for _, found := range segments {
		all = append(all, unrecorded(found[0].Attempt, found, why))
		unexplained--
	}
	slices.SortFunc(all, func(a, b loggedAttempt) int { return a.StartedAt.Compare(b.StartedAt) })
	if unexplained > 0 {
		all = append(slices.Repeat([]loggedAttempt{unrecorded(time.Time{}, nil, why)}, unexplained), all...)
	}
	return all
}

// unrecorded is an attempt of which there are at most segments, so that nobody knows where its log ends. why is empty
// while its record may still come.
func unrecorded(start time.Time, found []Segment, why string) loggedAttempt {
	givenUp := why != ""
	a := loggedAttempt{Attempt: runrecord.Attempt{Format: runrecord.Format, StartedAt: start}, segments: withGaps(start, found, 0, givenUp)}
	if len(a.segments) > 0 {
		a.Log.Lines = a.segments[len(a.segments)-1].end()
	}
	end := Segment{Attempt: start, First: a.Log.Lines, Gap: Awaited}
	if givenUp {
		a.Outcome, a.Message, a.Log.Lost, end.Gap = contract.Interrupted, why, true, Lost
	}
	a.segments = append(a.segments, end)
	return a
}
