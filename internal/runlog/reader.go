package runlog

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runrecord"
)

// Log is what some chunks have of one run. It stays compressed until it is read.
type Log struct {
	Run
	// attempts are oldest first. Their parts may overlap.
	attempts []holdfastv1.RunLogAttempt
	// limit is the line of the last attempt at which reading stops.
	limit int64
}

const noLimit = math.MaxInt64

// Join sorts chunks, which may overlap and be in any order, into the logs of their runs. The oldest run is first.
func Join(chunks ...holdfastv1.RunLog) []*Log {
	var logs []*Log
	byRun := map[Run]*Log{}
	for i := range chunks {
		run := RunOf(&chunks[i])
		for _, attempt := range chunks[i].Spec.Attempts {
			if byRun[run] == nil {
				byRun[run] = &Log{Run: run, limit: noLimit}
				logs = append(logs, byRun[run])
			}
			byRun[run].attempts = append(byRun[run].attempts, attempt)
		}
	}
	for _, l := range logs {
		l.attempts = joinAttempts(l.attempts)
	}
	slices.SortFunc(logs, func(x, y *Log) int { return cmp.Or(x.Started().Compare(y.Started()), cmp.Compare(x.Name, y.Name)) })
	return logs
}

// joinAttempts makes one entry of all those of an attempt.
func joinAttempts(entries []holdfastv1.RunLogAttempt) (joined []holdfastv1.RunLogAttempt) {
	slices.SortStableFunc(entries, func(x, y holdfastv1.RunLogAttempt) int {
		return cmp.Or(cmp.Compare(x.StartedAt, y.StartedAt), cmp.Compare(y.Through, x.Through))
	})
	for _, entry := range entries {
		n := len(joined) - 1
		switch {
		case n >= 0 && entry.StartedAt <= joined[n].Through: // Its lines are counted there.
		case n >= 0 && entry.StartedAt == joined[n].StartedAt:
			last := &joined[n]
			last.Parts, last.Outcome = slices.Concat(last.Parts, entry.Parts), cmp.Or(last.Outcome, entry.Outcome)
			if entry.Record != nil {
				last.Record, last.OmittedResources = entry.Record, entry.OmittedResources
			}
		default:
			joined = append(joined, entry)
		}
	}
	return joined
}

// Under returns a page of the same run's archived log, with this log's lines wherever the archive lacks them. Reading
// each page in turn, and then this log, with one Cursor gives all that either has.
func (l *Log) Under(page *Log) *Log {
	last := page.attempts[len(page.attempts)-1]
	joined := &Log{Run: l.Run, attempts: slices.Clone(page.attempts), limit: noLimit}
	if last.Outcome == "" && !slices.ContainsFunc(last.Parts, isUncounted) {
		joined.limit = 0
		for _, part := range last.Parts {
			joined.limit = max(joined.limit, end(part))
		}
	}
	for _, attempt := range l.attempts {
		// An entry that only counts lines would hide the archive's.
		if attempt.StartedAt <= last.StartedAt && attempt.Through == 0 {
			joined.attempts = append(joined.attempts, attempt)
		}
	}
	joined.attempts = joinAttempts(joined.attempts)
	return joined
}

// Started is when the run began.
func (l *Log) Started() time.Time { return l.StartedAt(l.attempts[0].StartedAt) }

// Outcome is that of the last attempt. It is empty while that runs, and if its worker was lost.
func (l *Log) Outcome() contract.Outcome {
	return contract.Outcome(l.attempts[len(l.attempts)-1].Outcome)
}

// Whole reports whether no line is cut or lost.
func (l *Log) Whole() bool {
	return !slices.ContainsFunc(l.attempts, func(attempt holdfastv1.RunLogAttempt) bool {
		return slices.ContainsFunc(layOut(attempt.Parts, 0), func(s stretch) bool { return s.part.Missing != "" })
	})
}

// Records returns the records of the attempts that have ended, oldest first. omittedResources counts the resources that
// they leave out for their size.
func (l *Log) Records() (records []runrecord.Attempt, omittedResources int) {
	for _, attempt := range l.attempts {
		if record := decodeRecord(attempt.Record); record != nil {
			records = append(records, *record)
			omittedResources += int(attempt.OmittedResources)
		}
	}
	return records, omittedResources
}

// Unended returns the starts of the attempts that have no end, oldest first. Their workers were lost. The last attempt
// counts only with withLast, since it may be running.
func (l *Log) Unended(withLast bool) (starts []time.Time) {
	for i, attempt := range l.attempts {
		if attempt.Outcome == "" && attempt.Through == 0 && (withLast || i < len(l.attempts)-1) {
			starts = append(starts, time.UnixMilli(attempt.StartedAt).UTC())
		}
	}
	return starts
}

// EntryType says what an Entry is.
type EntryType int

// The types of entries.
const (
	// Began comes before the first entry of an attempt.
	Began EntryType = iota + 1
	Line
	// Cut stands for lines that were left out because the log is too large for Kubernetes.
	Cut
	// Lost stands for lines that could not be stored, or were deleted.
	Lost
	Ended
)

// Entry is a line of a log, or a mark between its lines.
type Entry struct {
	Type EntryType
	Run  Run
	// Attempt is the start of the entry's attempt.
	Attempt time.Time
	// Text is a Line as it is stored, or the message with which an attempt Ended.
	Text string
	// Lines counts the lines that are Cut or Lost. It is 0 if their number is not known.
	Lines int64
	// Outcome is how an attempt Ended.
	Outcome contract.Outcome
}

// Cursor remembers what has been read, so that overlapping chunks give no entry twice. Its zero value has read nothing.
type Cursor struct {
	read map[attemptKey]*position
}

type attemptKey struct {
	kind, run string
	startedAt int64
}

type position struct {
	line  int64
	ended bool
	// lostRest says that the last entry stood for lost lines of an unknown number.
	lostRest bool
}

// Read streams the entries that the cursor has not yet read, until visit fails.
func (l *Log) Read(cursor *Cursor, visit func(Entry) error) error {
	if cursor.read == nil {
		cursor.read = map[attemptKey]*position{}
	}
	for i, attempt := range l.attempts {
		emit := func(entry Entry) error {
			entry.Run, entry.Attempt = l.Run, time.UnixMilli(attempt.StartedAt)
			return visit(entry)
		}
		key := attemptKey{l.Object.Kind, l.Name, attempt.StartedAt}
		at, begun := cursor.read[key]
		if begun && (at.ended || attempt.Through != 0) {
			continue
		}
		if !begun {
			at = &position{}
			cursor.read[key] = at
			if err := emit(Entry{Type: Began}); err != nil {
				return err
			}
		}
		limit := int64(noLimit)
		if i == len(l.attempts)-1 {
			limit = l.limit
		}
		if err := at.readAttempt(attempt, limit, emit); err != nil {
			return err
		}
	}
	return nil
}

func (at *position) readAttempt(attempt holdfastv1.RunLogAttempt, limit int64, emit func(Entry) error) error {
	for _, s := range layOut(attempt.Parts, at.line) {
		if at.line >= limit {
			break
		}
		s.end = min(s.end, limit)
		if err := at.readStretch(s, emit); err != nil {
			return err
		}
	}
	if attempt.Outcome == "" || limit != noLimit {
		return nil
	}
	at.ended = true
	ended := Entry{Type: Ended, Outcome: contract.Outcome(attempt.Outcome)}
	if record := decodeRecord(attempt.Record); record != nil {
		ended.Text = record.Message
	}
	return emit(ended)
}

func (at *position) readStretch(s stretch, emit func(Entry) error) error {
	if s.part.Missing == "" {
		number := s.part.FirstLine
		err := eachLine(s.part.Data, s.end-number, func(line string) error {
			if number++; number <= at.line {
				return nil
			}
			at.line = number
			return emit(Entry{Type: Line, Text: line})
		})
		if !errors.Is(err, errDamaged) {
			return err
		}
	}
	missing := Entry{Type: Lost, Lines: s.end - at.line}
	if missing.Lines == 0 && at.lostRest {
		return nil
	}
	at.lostRest = missing.Lines == 0
	if s.part.Missing == holdfastv1.LinesCut {
		missing.Type = Cut
	}
	at.line = s.end
	return emit(missing)
}

// stretch says which part to read, from the end of the stretch before it.
type stretch struct {
	part holdfastv1.RunLogPart
	end  int64
}

// layOut covers an attempt's lines from a line on, each once. Of the parts that have a line, the first is read.
func layOut(parts []holdfastv1.RunLogPart, line int64) (stretches []stretch) {
	for {
		i := slices.IndexFunc(parts, func(p holdfastv1.RunLogPart) bool { return p.Missing == "" && covers(p, line) })
		if i >= 0 {
			line = end(parts[i])
			stretches = append(stretches, stretch{parts[i], line})
			continue
		}
		gap := gapAt(parts, line)
		if gap.end > line {
			stretches, line = append(stretches, gap), gap.end
			continue
		}
		if slices.ContainsFunc(parts, func(p holdfastv1.RunLogPart) bool { return isUncounted(p) && p.FirstLine == line }) {
			stretches = append(stretches, gap)
		}
		return stretches
	}
}

// gapAt describes the missing lines that begin at a line. They last until the next data, or else the last line that is
// known of. They are cut only if a part says so, and none says that they are lost.
func gapAt(parts []holdfastv1.RunLogPart, line int64) stretch {
	gap := stretch{part: holdfastv1.RunLogPart{Missing: holdfastv1.LinesLost}, end: line}
	cut, lost := false, false
	for _, p := range parts {
		gap.end = max(gap.end, end(p))
		cut = cut || p.Missing == holdfastv1.LinesCut && covers(p, line)
		lost = lost || p.Missing == holdfastv1.LinesLost && covers(p, line) || isUncounted(p) && p.FirstLine <= line
	}
	for _, p := range parts {
		if p.Missing == "" && p.FirstLine > line {
			gap.end = min(gap.end, p.FirstLine)
		}
	}
	if cut && !lost {
		gap.part.Missing = holdfastv1.LinesCut
	}
	return gap
}

func end(p holdfastv1.RunLogPart) int64 { return p.FirstLine + p.Lines }

func covers(p holdfastv1.RunLogPart, line int64) bool { return p.FirstLine <= line && line < end(p) }

// isUncounted reports whether a part says that an unknown number of lines is lost.
func isUncounted(p holdfastv1.RunLogPart) bool {
	return p.Missing == holdfastv1.LinesLost && p.Lines == 0
}
