package runview

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/query"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/view"
)

// failureSearch is how many archived runs are searched for a failure of which Kubernetes knows nothing.
const failureSearch = 500

// choose returns the run to read. It is nil only if an object that is followed has had no run.
func (l *logReader) choose(ctx context.Context, kept []*runlog.Log) (*Run, error) {
	known := l.knownRuns(kept)
	if l.query.Run != "" {
		return l.chooseNamed(known), nil
	}
	runs := l.ownRuns(known)
	wanted := func(run Run) bool {
		// An apply that was refused is no failure of the engine's, so its log is not kept as one.
		refused := run.record.Reason == contract.ReasonPlanChanged || run.record.Reason == contract.ReasonNeedsApproval
		return !l.query.Failed || run.Outcome == string(contract.Failed) && (!refused || logOf(run, kept) != nil)
	}
	// The status of a live object has its latest run. Only the archive has the destroys of a deleted namespace.
	if !slices.ContainsFunc(runs, wanted) && (l.live == nil || l.query.Failed) || l.IncludeDeleted {
		archived, err := l.archivedRuns(ctx)
		if err != nil {
			return nil, err
		}
		runs = l.ownRuns(sortRuns(append(known, archived...)))
	}

	i := slices.IndexFunc(runs, wanted)
	switch {
	case i >= 0 && slices.ContainsFunc(runs, func(run Run) bool { return run.Object.Kind != runs[i].Object.Kind }):
		return nil, view.Errorf(view.Ambiguous, view.Action{},
			"%q is ambiguous; say KIND/NAME, such as %s", l.Name, view.ShortName(runs[i].Object))
	case i >= 0:
		l.remarkFate(runs[i].Object)
		return &runs[i], nil
	case len(runs) == 0 && l.notFound != nil:
		return nil, l.notFound
	case l.query.Failed:
		return nil, view.Errorf(view.NoLog, l.listRuns(), "no run of %s is known to have failed", l.Name)
	case l.live == nil:
		return nil, view.Errorf(view.NoLog, view.Action{}, "the namespace %s has no log of %s", l.Namespace, l.Name)
	case l.query.Follow:
		return nil, nil
	}
	return nil, view.Errorf(view.NoLog, l.live.Action(view.ShowWhy), "%s has had no run yet", view.ShortName(l.live.Ref))
}

// chooseNamed leaves the object of an unknown run for the archive to find.
func (l *logReader) chooseNamed(known []Run) *Run {
	if i := slices.IndexFunc(known, func(run Run) bool { return run.Name == l.query.Run }); i >= 0 {
		l.remarkFate(known[i].Object)
		return &known[i]
	}
	return &Run{Run: holdfastv1.Run{Name: l.query.Run}, Object: l.listRuns().Object}
}

// knownRuns lists the runs in the live object's status and those with a log in Kubernetes, newest first.
func (l *logReader) knownRuns(kept []*runlog.Log) (runs []Run) {
	if l.live != nil {
		runs = endedRuns(l.live)
		if current := l.live.Record.Current; current != nil && current.Operation != contract.ReadState {
			runs = append(runs, newRun(l.live.RefWithUID(), *current))
		}
	}
	for _, log := range kept {
		started := metav1.NewTime(log.Started())
		runs = append(runs, Run{Object: log.Object, Run: holdfastv1.Run{Name: log.Name, Outcome: string(log.Outcome()), StartedAt: &started}})
	}
	return sortRuns(runs)
}

// ownRuns leaves out the runs of the earlier objects of the name. The runs must be newest first.
func (l *logReader) ownRuns(runs []Run) []Run {
	latest := map[string]string{}
	if l.live != nil {
		latest[l.live.Ref.Kind] = string(l.live.UID)
	}
	return slices.DeleteFunc(slices.Clone(runs), func(run Run) bool {
		if _, seen := latest[run.Object.Kind]; !seen {
			latest[run.Object.Kind] = run.Object.UID
		}
		return run.Object.UID != latest[run.Object.Kind]
	})
}

// archivedRuns returns none if the archive cannot be read, since Kubernetes has the runs that matter most.
func (l *logReader) archivedRuns(ctx context.Context) (runs []Run, _ error) {
	filter := holdfastv1.RunFilter{ObjectFilter: l.filter(), Limit: 1}
	if l.query.Failed {
		filter.Limit = failureSearch
	}
	records, err := archiveClient(ctx, l.Reader, l.Subject).Runs(ctx, filter)
	if unanswered, ok := errors.AsType[*query.Error](err); !ok && err != nil {
		return nil, err
	} else if ok && !errors.Is(err, query.ErrNoArchive) {
		l.remark("Only the runs that Kubernetes knows of were searched, because %s.", clause(unanswered))
	}
	records, err = view.PlainCopy(records)
	for _, record := range records {
		runs = append(runs, archivedRun(record))
	}
	return runs, err
}

func (l *logReader) remarkFate(object contract.ObjectRef) {
	switch l.fate(object) {
	case Deleted:
		l.remark("%s has been deleted.", view.ShortName(object))
	case Replaced:
		l.remark("This run is of an earlier object named %s.", view.ShortName(object))
	}
}

func (l *logReader) isCurrent(run Run) bool {
	return l.live != nil && l.live.Record.Current != nil && l.live.Record.Current.Name == run.Name
}
