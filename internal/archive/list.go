package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"holdfast.dev/holdfast/internal/runrecord"
)

const (
	// DefaultLimit is the size of a page of runs for which none is given.
	DefaultLimit = 50
	// searchTime is how long one page searches the index. Few runs among many would take longer than a query may.
	searchTime = 3 * time.Second
)

// validCursor matches a run's id, or a time alone. The next page has the ids that sort before it.
var validCursor = onFirstUse(`^(?:` + idPattern + `|[0-9a-f]{11})$`)

// Scope is the runs that a reader may see, and wants to. The zero value is refused.
type Scope struct {
	// Administrator sees deleted namespaces and orphan records' destroys too, and may leave Namespace empty.
	Administrator bool
	// NamespaceUID is that of the live namespace. It is ignored for an administrator.
	Namespace, NamespaceUID string
	// Kind and Name, if set, select the objects that have ever had them.
	Kind, Name string
}

// Query asks for one page of runs.
type Query struct {
	Scope

	// Since, if set, leaves out the runs that began before it, and Until those that began then or later.
	Since, Until time.Time
	Limit        int
	// Cursor is the Next of the page before.
	Cursor string
}

// Listed is a run's record without its attempts, and the key with which to read the rest.
type Listed struct {
	Key Key
	Run runrecord.Run
	// Cursor continues the listing after this run.
	Cursor string
}

// Page is some runs, newest first.
type Page struct {
	Runs []Listed
	// Unreadable has an error for each run that was left out, because it is damaged or of a later release.
	Unreadable []error
	// Dropped has those of the page's days of which records were dropped.
	Dropped []DroppedDay
	// Next is empty on the last page. Any page may have fewer runs than the limit, or none.
	Next string
}

func (s Scope) index() (index, error) {
	switch {
	case !s.Administrator && (s.Namespace == "" || s.NamespaceUID == ""):
		return index{}, fmt.Errorf("%w: only an administrator reads beyond one live namespace", ErrInvalid)
	case s.Namespace != "" && !validNamespace().MatchString(s.Namespace):
		return index{}, fmt.Errorf("%w: %.80q is not the name of a namespace", ErrInvalid, s.Namespace)
	case s.Name != "" && !validName().MatchString(shortName(s.Name)):
		return index{}, fmt.Errorf("%w: %.80q is not the name of an object", ErrInvalid, s.Name)
	case s.Namespace == "":
		return allIndex, nil
	case s.Name == "":
		return namespaceIndex(s.Namespace), nil
	}
	return objectIndex(s.Namespace, shortName(s.Name)), nil
}

func matches(wanted, actual string) bool { return wanted == "" || wanted == actual }

func (s Scope) includesTenant(namespace, uid string) bool {
	return (s.Administrator || s.NamespaceUID == uid) && matches(s.Namespace, namespace)
}

func (s Scope) includes(id runID) bool {
	return s.includesTenant(id.namespace, id.namespaceUID) && matches(s.Kind, id.kind) && matches(shortName(s.Name), id.name)
}

// List returns the runs that have ended, newest first by their starts.
func (s *Store) List(ctx context.Context, q Query) (page Page, err error) {
	if q.Limit <= 0 {
		q.Limit = DefaultLimit
	}
	if q.Cursor != "" && !validCursor().MatchString(q.Cursor) {
		return Page{}, fmt.Errorf("%w: %.80q is not a cursor", ErrInvalid, q.Cursor)
	}
	var ids []runID
	if ids, page.Next, err = s.newest(ctx, q); err != nil {
		return Page{}, err
	}
	since := q.Since
	if page.Next != "" {
		since = parseHexTime(page.Next[:timeDigits])
	}
	if page.Dropped, err = s.droppedDays(ctx, q.Scope, since, q.latest()); err != nil {
		return Page{}, err
	}

	listed, errs := make([]Listed, len(ids)), make([]error, len(ids))
	var reads errgroup.Group
	reads.SetLimit(parallelism)
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for i, id := range ids {
		reads.Go(func() error {
			listed[i], errs[i] = s.listed(reading, id)
			if errs[i] == nil || errors.Is(errs[i], ErrNotFound) || errors.Is(errs[i], ErrUnreadable) {
				return nil
			}
			stop(errs[i])
			return context.Cause(reading)
		})
	}
	if err := reads.Wait(); err != nil {
		return Page{}, err
	}
	for i, err := range errs {
		if err == nil && matches(q.Name, listed[i].Key.Object.Name) { // One object may be named as another is shortened.
			page.Runs = append(page.Runs, listed[i])
		} else if errors.Is(err, ErrUnreadable) {
			page.Unreadable = append(page.Unreadable, err)
		}
	}
	return page, nil
}

// latest is the last start that a run of the page can have, or zero for no limit.
func (q Query) latest() (latest time.Time) {
	if !q.Until.IsZero() {
		latest = q.Until.Add(-time.Nanosecond)
	}
	if q.Cursor != "" {
		if at := parseHexTime(q.Cursor[:timeDigits]); latest.IsZero() || at.Before(latest) {
			return at
		}
	}
	return latest
}

func (q Query) excludes(id runID) bool {
	return q.Cursor != "" && id.text >= q.Cursor || id.start.Before(q.Since.Truncate(time.Millisecond)) ||
		!q.Until.IsZero() && !id.start.Before(q.Until)
}

// periods returns the starts of the index's periods that can have runs for the query, newest first.
func (s *Store) periods(ctx context.Context, x index, q Query) (starts []time.Time, err error) {
	names, err := s.names(ctx, x.prefix, "")
	latest := q.latest()
	for _, name := range slices.Backward(names) {
		start, err := time.Parse(x.period+"/", name)
		if err == nil && x.folder(start) >= x.folder(q.Since) && (latest.IsZero() || !start.After(latest)) && hexTime(start) != q.Cursor {
			starts = append(starts, start)
		}
	}
	return starts, err
}

// newest returns the ids for one page, and the next one's cursor. It lists more periods at once, the more it needs.
func (s *Store) newest(ctx context.Context, q Query) (ids []runID, next string, err error) {
	x, err := q.index()
	if err != nil {
		return nil, "", err
	}
	deadline := s.now().Add(searchTime)
	periods, err := s.periods(ctx, x, q)
	if err != nil {
		return nil, "", err
	}
	for n := 1; len(periods) > 0; n = min(2*n, parallelism) {
		batch := periods[:min(n, len(periods))]
		periods = periods[len(batch):]
		found := make([][]runID, len(batch))
		lists, ctx := errgroup.WithContext(ctx)
		for i, start := range batch {
			lists.Go(func() (err error) {
				found[i], err = s.indexed(ctx, x.folder(start), "", q.Scope)
				return err
			})
		}
		if err := lists.Wait(); err != nil {
			return nil, "", err
		}
		if ids = append(ids, slices.DeleteFunc(slices.Concat(found...), q.excludes)...); len(ids) > q.Limit {
			return ids[:q.Limit], ids[q.Limit-1].text, nil
		}
		if len(periods) > 0 && s.now().After(deadline) {
			return ids, hexTime(batch[len(batch)-1]), nil
		}
	}
	return ids, "", nil
}

// indexed returns the ids in one folder of an index that have the prefix and are in the scope, newest first.
func (s *Store) indexed(ctx context.Context, folder, prefix string, scope Scope) (ids []runID, err error) {
	names, err := s.names(ctx, folder, prefix)
	for _, name := range slices.Backward(names) {
		if id, ok := parseID(name); ok && scope.includes(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (s *Store) listed(ctx context.Context, id runID) (Listed, error) {
	run, err := s.record(ctx, id)
	return Listed{Key: Key{Object: run.Object, NamespaceUID: id.namespaceUID, Run: run.Name}, Run: run, Cursor: id.text}, err
}

// Find returns the key of the run of that name in the scope, or ErrNotFound. It finds only runs that have ended.
func (s *Store) Find(ctx context.Context, scope Scope, run string) (Key, error) {
	x, err := scope.index()
	if err != nil {
		return Key{}, err
	}
	start, err := StartOf(run)
	if err != nil {
		return Key{}, err
	}
	ids, err := s.indexed(ctx, x.folder(start), hexTime(start), scope)
	if err != nil {
		return Key{}, err
	}
	ids = slices.DeleteFunc(ids, func(id runID) bool { return !strings.HasSuffix(id.text, runDigest(run)) })
	switch len(ids) {
	case 0:
		if dropped, _ := s.droppedDays(ctx, scope, start, start); len(dropped) > 0 { // It only adds to the error.
			return Key{}, fmt.Errorf("the run %s is %w, which lost records of that day in an outage", run, ErrNotFound)
		}
		return Key{}, fmt.Errorf("the run %s is %w", run, ErrNotFound)
	case 1:
		found, err := s.listed(ctx, ids[0])
		return found.Key, err
	}
	return Key{}, fmt.Errorf("%w: several objects have a run %s, so name the kind and the namespace", ErrInvalid, run)
}
