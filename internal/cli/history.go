package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/runview"
)

const (
	defaultHistoryLimit = 50
	// maxHistoryCell is less than maxCell, as a run has two long cells.
	maxHistoryCell = 60
)

type historyFlags struct {
	pastFlags

	since, until string
	limit        int32
}

func newHistory(a *app) *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:               "history [NAME]",
		Short:             "List past runs, newest first, with why they ran and who approved them; or show one run's record",
		Args:              argsAsInUse,
		ValidArgsFunction: a.completeObjects,
		RunE: a.onCluster(func(ctx context.Context, args []string) error {
			if f.run != "" {
				return a.showRun(ctx, args, f.pastFlags)
			}
			return a.runHistory(ctx, args, f)
		}),
	}
	f.bind(a, cmd, "show the whole record of this run")
	cmd.Flags().StringVar(&f.since, "since", "", "leave out earlier runs: a duration such as 36h or 7d, a date, or a time")
	cmd.Flags().StringVar(&f.until, "until", "", "leave out later runs, in the same forms; a date includes its whole day")
	cmd.Flags().Int32Var(&f.limit, "limit", defaultHistoryLimit, "the most runs to list; 0 means all")
	a.withAllNamespaces(cmd)
	for _, flag := range []string{"since", "until", "limit", "all-namespaces"} {
		cmd.MarkFlagsMutuallyExclusive("run", flag)
	}
	return a.withJSON(cmd)
}

func (a *app) historyQuery(args []string, f historyFlags) (q runview.HistoryQuery, err error) {
	q = runview.HistoryQuery{AllNamespaces: a.allNamespaces, Limit: f.limit}
	if f.since != "" {
		if q.Since, _, err = parseMoment(f.since, a.now()); err != nil {
			return q, fmt.Errorf("cannot read --since %q; %w", f.since, err)
		}
	}
	if f.until != "" {
		if _, q.Until, err = parseMoment(f.until, a.now()); err != nil {
			return q, fmt.Errorf("cannot read --until %q; %w", f.until, err)
		}
	}
	switch {
	case f.limit < 0:
		return q, errors.New("--limit cannot be negative")
	case f.until != "" && !q.Since.Before(q.Until):
		return q, errors.New("--since must be earlier than --until")
	}
	q.Subject, err = a.subject(args, f.pastFlags)
	return q, err
}

func (a *app) runHistory(ctx context.Context, args []string, f historyFlags) error {
	q, err := a.historyQuery(args, f)
	if err != nil {
		return err
	}
	history, err := runview.ReadHistory(ctx, a.reader, q)
	if err != nil {
		return err
	}
	inPeriod := f.since != "" || f.until != ""
	if history.NotFound != nil && len(history.Runs) == 0 && !inPeriod {
		lines := append([]string{a.explainNotFound(args[0], history.NotFound).Error()}, history.Incomplete...)
		return errors.New(strings.Join(lines, "\n"))
	}
	err = a.show(history, func() {
		switch {
		case len(history.Runs) > 0:
			a.printRuns(history.Runs, q)
		case inPeriod:
			a.err.linef("No run was found in that time.")
		default:
			a.err.linef("No run has ended yet.")
		}
	})
	if history.NotFound != nil && len(history.Runs) == 0 {
		a.err.linef("No object has the name %s now.", args[0])
	}
	if history.More {
		a.err.linef("Only the newest %d runs are listed; use --limit or --until to see older ones.", f.limit)
	}
	a.remark(history.Incomplete)
	return err
}

func (a *app) remark(gaps runview.Gaps) {
	for _, gap := range gaps {
		a.err.linef("%s", gap)
	}
}

var fateMarks = map[runview.Fate]string{runview.Deleted: " (deleted)", runview.Replaced: " (an earlier one)"}

func (a *app) printRuns(runs []runview.Run, q runview.HistoryQuery) {
	oneLiveObject := q.Name != "" && !q.AllNamespaces &&
		!slices.ContainsFunc(runs, func(run runview.Run) bool { return run.ObjectFate != "" || run.Object.Kind != runs[0].Object.Kind })
	rows := [][]string{{
		"NAMESPACE", "OBJECT", "RUN", "STARTED", "TOOK", "OPERATION", "OUTCOME", "REVISION", "WHY", "PLAN", "APPROVED BY", "WHERE", "MESSAGE",
	}}
	for _, run := range runs {
		var namespace, object, started, where string
		if q.AllNamespaces {
			namespace = run.Object.Namespace
		}
		if !oneLiveObject {
			object = view.ShortName(run.Object) + fateMarks[run.ObjectFate]
		}
		if run.StartedAt != nil {
			started = run.StartedAt.UTC().Format("Mon " + time.RFC3339)
		}
		if run.Site != nil {
			where = run.Site.Place + " (" + run.Site.Reason + ")"
		}
		rows = append(rows, []string{
			namespace, object, run.Name, started, took(timeOf(run.StartedAt), timeOf(run.EndedAt)), run.Operation, run.Outcome,
			shortRevision(run.Revision), contract.Clip(shortRevision(run.Cause), maxHistoryCell), run.PlanID, run.ApprovedBy, where,
			contract.Clip(run.Message, maxHistoryCell),
		})
	}
	a.out.table(withoutEmptyColumns(rows))
}

// withoutEmptyColumns drops the columns that have only their heading.
func withoutEmptyColumns(rows [][]string) [][]string {
	for column := len(rows[0]) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i, row := range rows {
				rows[i] = slices.Delete(row, column, column+1)
			}
		}
	}
	return rows
}

func timeOf(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.Time
}

// took is empty unless both times are known.
func took(start, end time.Time) string {
	switch length := end.Sub(start); {
	case start.IsZero() || end.IsZero():
		return ""
	case length > 0 && length < 10*time.Second:
		return length.Round(10 * time.Millisecond).String()
	default:
		return duration.HumanDuration(max(0, length))
	}
}
