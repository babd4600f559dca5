package runview

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/query"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/view"
)

// LogQuery says whose log to read. Its subject must have a name.
type LogQuery struct {
	Subject
	// Run names the run. Without it, the run is the latest, or with Failed the latest that failed.
	Run    string
	Failed bool
	// Follow goes on with later lines, and unless the query picks one run with later runs, until the object has nothing
	// more to run.
	Follow bool
}

func (q LogQuery) picksRun() bool { return q.Run != "" || q.Failed }

// LogEntry is a line of a log, or a mark between its lines.
type LogEntry struct {
	runlog.Entry
	// Elsewhere, for lines that are cut, says why the archive did not give them. It is empty if the archive was not asked,
	// as it is not for the lines that are followed.
	Elsewhere string
}

// LogVisitor gets a log as it is read.
type LogVisitor struct {
	Entry func(LogEntry) error
	// Remark gets what there is to say about the log.
	Remark func(string)
}

// ReadLog streams a run's log from Kubernetes, and from the archive what Kubernetes does not have. It needs only the right
// to read RunLogs. It fails with a NotFoundError if there is neither an object of that name nor a run of one.
func ReadLog(ctx context.Context, r *view.Reader, q LogQuery, visitor LogVisitor) error {
	p, err := findLogged(ctx, r, q)
	if err != nil {
		return err
	}
	l := &logReader{Reader: r, pastRun: p, query: q, visitor: visitor}
	chunks, version, err := listChunks(ctx, r, p.Subject)
	if err != nil {
		return l.explain(err, "list")
	}
	kept := runlog.Join(chunks...)
	run, err := l.choose(ctx, kept)
	if err != nil {
		return err
	}
	if run != nil {
		err = l.read(ctx, *run, kept)
	}
	if view.CodeOf(err) == view.NoLog && q.Follow && !q.picksRun() && p.live != nil {
		l.remark("%s", err) // The next run may have one.
		err = nil
	}
	if err != nil || !q.Follow {
		return err
	}
	return l.follow(ctx, run, chunks, version)
}

func findLogged(ctx context.Context, r *view.Reader, q LogQuery) (p pastRun, err error) {
	if q.Run != "" {
		return findPastRun(ctx, r, q.Subject, q.Run)
	}
	p.Subject = q.Subject
	p.nameHolder, err = findNamed(ctx, r, &p.Subject)
	return p, err
}

// logReader is one call of ReadLog.
type logReader struct {
	*view.Reader
	pastRun
	query   LogQuery
	visitor LogVisitor
	cursor  runlog.Cursor
}

// listChunks returns the subject's chunks, and the resource version from which to watch for more.
func listChunks(ctx context.Context, r *view.Reader, s Subject) (chunks []holdfastv1.RunLog, version string, _ error) {
	options := metav1.ListOptions{LabelSelector: runlog.ObjectSelector(s.Name)}
	list, err := r.Client.Resource(runlog.Resource).Namespace(s.Namespace).List(ctx, options)
	if err != nil {
		return nil, "", err
	}
	for i := range list.Items {
		chunk, err := decodeChunk(&list.Items[i])
		if err != nil {
			return nil, "", err
		}
		if s.includes(runlog.RunOf(&chunk).Object) {
			chunks = append(chunks, chunk)
		}
	}
	return chunks, list.GetResourceVersion(), nil
}

// decodeChunk leaves the text as it is, since most of it is compressed.
func decodeChunk(raw *unstructured.Unstructured) (chunk holdfastv1.RunLog, _ error) {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, &chunk); err != nil {
		return chunk, fmt.Errorf("cannot read the RunLog %s: %w", raw.GetName(), err)
	}
	return chunk, nil
}

func (l *logReader) explain(err error, verb string) error {
	switch {
	case apierrors.IsForbidden(err):
		return view.Errorf(view.LogsForbidden, view.Action{},
			"you lack the right to %s %s in the namespace %s, which the role holdfast-log-reader grants",
			verb, runlog.Resource.GroupResource(), l.Namespace)
	case apierrors.IsNotFound(err):
		return view.Errorf(view.NotInstalled, view.Action{}, "the cluster does not serve the kind RunLog")
	}
	return err
}

// read reads one run. The archive is asked only if Kubernetes does not have all of it.
func (l *logReader) read(ctx context.Context, run Run, all []*runlog.Log) error {
	kept := logOf(run, all)
	switch {
	case kept != nil && kept.Whole():
		return l.emit(kept, "")
	case kept == nil && l.isCurrent(run):
		l.remark("The run %s has printed nothing yet.", run.Name)
		return nil
	}

	pages, err := l.readArchived(ctx, run, kept)
	unanswered, isUnanswered := errors.AsType[*query.Error](err)
	why := "the archive does not have them yet"
	switch {
	case isUnanswered:
		why = clause(unanswered)
	case err != nil:
		return err
	}
	switch {
	case kept != nil:
		return l.emit(kept, why)
	case pages > 0 && isUnanswered:
		return view.Errorf(view.NoLog, view.Action{}, "the rest of the log cannot be read, because %s", why)
	case pages > 0:
		return nil
	case !isUnanswered:
		why = "the archive has none either"
	}
	return l.notKept(run, why)
}

// readArchived reads the archive's pages of a run's log, with kept, which may be nil, to fill their gaps.
func (l *logReader) readArchived(ctx context.Context, run Run, kept *runlog.Log) (pages int, _ error) {
	var gaps Gaps
	client := archiveClient(ctx, l.Reader, l.Subject)
	if kept == nil {
		client.OnIncomplete = gaps.add
	}
	ref := holdfastv1.RunRef{ObjectFilter: holdfastv1.ObjectFilter{Kind: holdfastv1.KindName(run.Object.Kind), Name: l.Name}, Run: run.Name}
	_, err := client.Log(ctx, ref, func(chunk *holdfastv1.RunLog) error { // Each page marks what it has lost.
		for _, page := range runlog.Join(*chunk) {
			if kept != nil {
				page = kept.Under(page)
			} else if pages == 0 && run.Object.UID == "" {
				l.remarkFate(page.Object)
			}
			pages++
			if err := l.emit(page, "the archive does not have them yet"); err != nil {
				return err
			}
		}
		return nil
	})
	for _, gap := range gaps {
		l.remark("%s", gap)
	}
	return pages, err
}

// notKept says why there is no log of a run. archive says why the archive did not give one.
func (l *logReader) notKept(run Run, archive string) error {
	const rule = "Kubernetes keeps only the logs of an object's latest run, its latest failure and its latest change"
	if l.query.Run != "" {
		return view.Errorf(view.NoLog, l.listRuns(), "there is no log of %s: %s, and %s", run.Name, rule, archive)
	}
	return view.Errorf(view.NoLog, l.listRuns(), "there is no log of %s: its worker stored none in Kubernetes, or it was deleted to keep "+
		"the installation's budget for logs, and %s", run.Name, archive)
}

func (l *logReader) emit(log *runlog.Log, elsewhere string) error {
	return log.Read(&l.cursor, func(entry runlog.Entry) error {
		shown := LogEntry{Entry: entry}
		shown.Text = mask.Plain(entry.Text)
		if entry.Type != runlog.Line {
			shown.Outcome, shown.Run.Name = contract.Outcome(mask.Plain(string(entry.Outcome))), mask.Plain(entry.Run.Name)
			shown.Run.Operation = contract.Operation(mask.Plain(string(entry.Run.Operation)))
		}
		if entry.Type == runlog.Cut {
			shown.Elsewhere = elsewhere
		}
		return l.visitor.Entry(shown)
	})
}

func (l *logReader) remark(format string, args ...any) {
	l.visitor.Remark(mask.Plain(fmt.Sprintf(format, args...)))
}

func logOf(run Run, logs []*runlog.Log) *runlog.Log {
	i := slices.IndexFunc(logs, func(log *runlog.Log) bool { return log.Name == run.Name && log.Object == run.Object })
	if i < 0 {
		return nil
	}
	return logs[i]
}
