package runview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/query"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/view"
)

// HistoryQuery selects runs that have ended.
type HistoryQuery struct {
	Subject

	// AllNamespaces looks in all that the user can see. The subject's namespace is then only one of those.
	AllNamespaces bool
	// Since and Until, if set, select the runs that began at the first or later, and before the second.
	Since, Until time.Time
	// Limit is the most runs to return. Zero means all.
	Limit int32
	// Patience, if set, replaces the usual wait for each of the controller's answers.
	Patience time.Duration
}

// History is a list of runs. Scripts read its JSON.
type History struct {
	// Runs are newest first, and never nil.
	Runs []Run `json:"items"`
	// More says that the limit has left out older runs.
	More       bool `json:"more,omitempty"`
	Incomplete Gaps `json:"incomplete,omitempty"`
	// NotFound is set if a name was given that no object has now.
	NotFound *view.NotFoundError `json:"-"`
}

const onlyLatestRuns = "Only the latest runs of the objects that exist are listed"

// ReadHistory merges the runs in the objects' statuses with those in the archive. Where the archive cannot be read, it
// returns the others and says so.
func ReadHistory(ctx context.Context, r *view.Reader, q HistoryQuery) (History, error) {
	h := &historyReader{Reader: r, HistoryQuery: q, census: newCensus()}
	read := h.readNamespace
	if q.AllNamespaces {
		read = h.readAllNamespaces
	} else if q.Name != "" {
		read = h.readNamed
	}
	if err := read(ctx); err != nil {
		return History{}, err
	}
	return h.merge()
}

// historyReader gathers the objects and the archived runs for one HistoryQuery.
type historyReader struct {
	*view.Reader
	HistoryQuery

	census   census
	archived []runrecord.Run
	gaps     Gaps
	notFound *view.NotFoundError
	// denied is set if the user may read no object, which leaves only the archive.
	denied error
}

func (h *historyReader) readNamed(ctx context.Context) error {
	named, err := findNamed(ctx, h.Reader, &h.Subject)
	if err != nil {
		return err
	}
	h.census, h.notFound, h.denied = named.census, named.notFound, named.denied
	return h.take(h.ask(ctx, archiveClient(ctx, h.Reader, h.Subject)))
}

func (h *historyReader) readNamespace(ctx context.Context) error {
	listing, err := h.List(ctx, view.Scope{Namespace: h.Namespace})
	switch {
	case apierrors.IsForbidden(err):
		h.denied = err
	case err != nil:
		return err
	default:
		h.census.addListing(h.Namespace, listing)
	}
	return h.take(h.ask(ctx, archiveClient(ctx, h.Reader, h.Subject)))
}

func (h *historyReader) readAllNamespaces(ctx context.Context) error {
	listing, err := h.List(ctx, view.Scope{})
	listedAll := err == nil
	if listedAll {
		h.census.addListing(metav1.NamespaceAll, listing)
	} else if !apierrors.IsForbidden(err) {
		return err
	}
	operator := h.OperatorNamespace(ctx, h.Subject.OperatorNamespace)
	answer := h.ask(ctx, query.Client{Cluster: h.Client, Namespace: operator, AllNamespaces: true})
	notAdministrator := errors.Is(answer.err, query.ErrForbidden) || errors.Is(answer.err, query.ErrNotFound) ||
		errors.Is(answer.err, query.ErrFailed)
	if !notAdministrator && (listedAll || answer.err == nil) {
		return h.take(answer)
	}

	namespaces, err := h.visibleNamespaces(ctx, listedAll)
	if err != nil {
		return err
	}
	if err := h.gaps.addUnanswered("Only "+describeNamespaces(namespaces)+" could be searched", answer.err); err != nil || !notAdministrator {
		return errors.Join(err, h.take(answer))
	}
	if h.denied != nil {
		return h.take(h.ask(ctx, query.Client{Cluster: h.Client, Namespace: h.Namespace}))
	}
	return h.askEach(ctx, namespaces)
}

func describeNamespaces(names []string) string {
	if len(names) == 1 {
		return "the namespace " + names[0]
	}
	return "the namespaces " + contract.List(names)
}

// parallelNamespaces is how many namespaces are read at once.
const parallelNamespaces = 8

// visibleNamespaces returns the namespaces in which the user may list objects, and adds those objects to the census.
// If there is none, it returns the current one.
func (h *historyReader) visibleNamespaces(ctx context.Context, listedAll bool) ([]string, error) {
	candidates := map[string]bool{h.Namespace: true}
	for ref := range h.census.objects {
		candidates[ref.Namespace] = true
	}
	namespaces, err := view.ListAs[corev1.Namespace](ctx, h.Reader, corev1.SchemeGroupVersion.WithResource("namespaces"), view.Scope{})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, namespace := range namespaces {
		candidates[namespace.GetName()] = true
	}
	names := slices.Sorted(maps.Keys(candidates))
	if listedAll {
		return names, nil
	}

	listings, errs := make([]view.Listing, len(names)), make([]error, len(names))
	inParallel(len(names), func(i int) { listings[i], errs[i] = h.List(ctx, view.Scope{Namespace: names[i]}) })
	var visible []string
	for i, name := range names {
		if errs[i] == nil {
			visible = append(visible, name)
			h.census.addListing(name, listings[i])
		} else if !apierrors.IsForbidden(errs[i]) {
			return nil, errs[i]
		}
	}
	if len(visible) == 0 {
		visible, h.denied = []string{h.Namespace}, errs[slices.Index(names, h.Namespace)]
	}
	return visible, nil
}

// askEach asks in each namespace. An outage ends that, as the other namespaces would only wait for it too.
func (h *historyReader) askEach(ctx context.Context, namespaces []string) error {
	asking, stop := context.WithCancel(ctx)
	defer stop()
	answers := make([]archivedRuns, len(namespaces))
	inParallel(len(namespaces), func(i int) {
		answers[i] = h.ask(asking, query.Client{Cluster: h.Client, Namespace: namespaces[i]})
		err := answers[i].err
		if errors.Is(err, query.ErrArchiveDown) || errors.Is(err, query.ErrNoArchive) || errors.Is(err, query.ErrNoAnswer) {
			stop()
		}
	})
	var forbidden []string
	for i, answer := range answers {
		switch {
		case errors.Is(answer.err, query.ErrForbidden):
			forbidden = append(forbidden, namespaces[i])
		case errors.Is(answer.err, context.Canceled) && ctx.Err() == nil:
		default:
			if err := h.take(answer); err != nil {
				return err
			}
		}
	}
	if len(forbidden) > 0 {
		h.gaps.add(fmt.Sprintf("%s in %s, where you may not create or get %s.",
			onlyLatestRuns, describeNamespaces(forbidden), query.Resource.GroupResource()))
	}
	return nil
}

func inParallel(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(parallelNamespaces)
	for i := range n {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // Nothing returns an error.
}

// archivedRuns is the answer of one client.
type archivedRuns struct {
	runs []runrecord.Run
	gaps Gaps
	err  error
}

// ask changes nothing in h, so that several may run at once.
func (h *historyReader) ask(ctx context.Context, client query.Client) (answer archivedRuns) {
	filter := holdfastv1.RunFilter{ObjectFilter: h.filter()}
	if h.Limit > 0 {
		filter.Limit = max(h.Limit, h.Limit+1) // One more shows whether the limit cuts the list.
	}
	if !h.Since.IsZero() {
		filter.Since = &metav1.Time{Time: h.Since}
	}
	if !h.Until.IsZero() {
		filter.Until = &metav1.Time{Time: h.Until}
	}
	client.OnIncomplete, client.Patience = answer.gaps.add, h.Patience
	answer.runs, answer.err = client.Runs(ctx, filter)
	return answer
}

func (h *historyReader) take(answer archivedRuns) error {
	h.archived = append(h.archived, answer.runs...)
	for _, gap := range answer.gaps {
		h.gaps.add(gap)
	}
	if len(answer.runs) > 0 {
		return h.gaps.addUnanswered("Older runs are missing", answer.err)
	}
	if _, unanswered := errors.AsType[*query.Error](answer.err); unanswered && h.denied != nil {
		return fmt.Errorf("%s, and %w", clause(answer.err), h.denied)
	}
	if h.notFound != nil {
		return h.gaps.addUnanswered("If it was deleted, its runs cannot be listed", answer.err)
	}
	return h.gaps.addUnanswered(onlyLatestRuns, answer.err)
}

func (h *historyReader) merge() (History, error) {
	archived, err := view.PlainCopy(h.archived)
	runs := []Run{}
	for _, record := range archived { // These come first, as a tenant may be able to write a status.
		runs = append(runs, archivedRun(record))
	}
	byName := func(a, b contract.ObjectRef) int { return cmp.Compare(a.String(), b.String()) }
	for _, ref := range slices.SortedFunc(maps.Keys(h.census.objects), byName) {
		if h.includes(ref) {
			runs = append(runs, endedRuns(h.census.objects[ref])...)
		}
	}
	runs = slices.DeleteFunc(sortRuns(runs), func(run Run) bool {
		return run.started().Before(h.Since) || !h.Until.IsZero() && !run.started().Before(h.Until)
	})
	history := History{Runs: runs, Incomplete: h.gaps, NotFound: h.notFound}
	if h.Limit > 0 && len(runs) > int(h.Limit) {
		history.Runs, history.More = runs[:h.Limit], true
	}
	for i, run := range history.Runs {
		history.Runs[i].ObjectFate = h.census.fate(run.Object)
	}
	return history, err
}
