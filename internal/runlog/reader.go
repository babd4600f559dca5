package runlog

import (
	"cmp"
	"errors"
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
}

// Join sorts chunks, which may overlap and be in any order, into the logs of their runs. The oldest run is first.
func Join(chunks ...holdfastv1.RunLog) []*Log {
	var logs []*Log
	byRun := map[Run]*Log{}
	for i := range chunks {
		run := RunOf(&chunks[i])
		for _, attempt := range chunks[i].Spec.Attempts {
			if byRun[run] == nil {
				byRun[run] = &Log{Run: run}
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
}

// Read streams the entries that the cursor has not yet read, until visit fails.
func (l *Log) Read(cursor *Cursor, visit func(Entry) error) error {
	if cursor.read == nil {
		cursor.read = map[attemptKey]*position{}
	}
	for _, attempt := range l.attempts {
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
		if err := at.readAttempt(attempt, emit); err != nil {
			return err
		}
	}
	return nil
}

func (at *position) readAttempt(attempt holdfastv1.RunLogAttempt, emit func(Entry) error) error {
	for _, s := range layOut(attempt.Parts, at.line) {
		if err := at.readStretch(s, emit); err != nil {
			return err
		}
	}
	if attempt.Outcome == "" {
		return nil
	}
	at.ended = true
	end := Entry{Type: Ended, Outcome: contract.Outcome(attempt.Outcome)}
	if record := decodeRecord(attempt.Record); record != nil {
		end.Text = record.Message
	}
	return emit(end)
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

// layOut covers an attempt's lines from a line on, each once. A line is missing only if no part has it, and lost unless a
// part says that it was cut.
func layOut(parts []holdfastv1.RunLogPart, line int64) (stretches []stretch) {
	end := func(p holdfastv1.RunLogPart) int64 { return p.FirstLine + p.Lines }
	for {
		has := func(p holdfastv1.RunLogPart) bool { return p.FirstLine <= line && line < end(p) }
		if i := slices.IndexFunc(parts, func(p holdfastv1.RunLogPart) bool { return has(p) && p.Missing == "" }); i >= 0 {
			line = end(parts[i])
			stretches = append(stretches, stretch{parts[i], line})
			continue
		}
		// The gap lasts until the next data, or else the last line that is known of.
		gap := stretch{part: holdfastv1.RunLogPart{Missing: holdfastv1.LinesLost}, end: line}
		uncounted := false
		for _, p := range parts {
			gap.end = max(gap.end, end(p))
			uncounted = uncounted || p.Missing == holdfastv1.LinesLost && p.Lines == 0 && p.FirstLine >= line
		}
		for _, p := range parts {
			if p.Missing == "" && p.FirstLine > line {
				gap.end = min(gap.end, p.FirstLine)
			}
			if p.Missing == holdfastv1.LinesCut && has(p) {
				gap.part.Missing = holdfastv1.LinesCut
			}
		}
		if gap.end == line {
			if uncounted {
				stretches = append(stretches, gap)
			}
			return stretches
		}
		stretches, line = append(stretches, gap), gap.end
	}
}
