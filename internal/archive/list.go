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

// DefaultLimit is the size of a page of runs for which none is given.
const DefaultLimit = 50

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
	// Next is empty on the last page.
	Next string
}

func (s Scope) index() (index, error) {
	switch {
	case !s.Administrator && (s.Namespace == "" || s.NamespaceUID == ""):
		return index{}, fmt.Errorf("%w: only an administrator reads beyond one live namespace", ErrInvalid)
	case s.Namespace != "" && !validNamespace.MatchString(s.Namespace):
		return index{}, fmt.Errorf("%w: %.80q is not the name of a namespace", ErrInvalid, s.Namespace)
	case s.Name != "" && !validName.MatchString(shortName(s.Name)):
		return index{}, fmt.Errorf("%w: %.80q is not the name of an object", ErrInvalid, s.Name)
	case s.Namespace == "":
		return allIndex, nil
	case s.Name == "":
		return namespaceIndex(s.Namespace), nil
	}
	return objectIndex(s.Namespace, shortName(s.Name)), nil
}

func (s Scope) includes(id runID) bool {
	matches := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	return (s.Administrator || s.NamespaceUID == id.namespaceUID) &&
		matches(s.Namespace, id.namespace) && matches(s.Kind, id.kind) && matches(shortName(s.Name), id.name)
}

// List returns the runs that have ended, newest first by their starts.
func (s *Store) List(ctx context.Context, q Query) (Page, error) {
	limit := q.Limit
	if limit <= 0 {
		limit = DefaultLimit
	}
	ids, err := s.newest(ctx, q, limit+1)
	if err != nil {
		return Page{}, err
	}
	var page Page
	if len(ids) > limit {
		ids, page.Next = ids[:limit], ids[limit-1].text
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
		if err == nil {
			page.Runs = append(page.Runs, listed[i])
		} else if errors.Is(err, ErrUnreadable) {
			page.Unreadable = append(page.Unreadable, err)
		}
	}
	return page, nil
}

// newest returns the ids of at most n runs. It lists only the periods that it needs.
func (s *Store) newest(ctx context.Context, q Query, n int) (ids []runID, err error) {
	x, err := q.index()
	if err != nil {
		return nil, err
	}
	after, continues := parseID(q.Cursor)
	if !continues && q.Cursor != "" {
		return nil, fmt.Errorf("%w: %.80q is not a cursor", ErrInvalid, q.Cursor)
	}
	periods, err := s.names(ctx, x.prefix)
	if err != nil {
		return nil, err
	}
	for _, period := range slices.Backward(periods) {
		folder := x.prefix + period
		if _, err := time.Parse(x.period+"/", period); err != nil || continues && folder > x.folder(after.start) {
			continue
		}
		if !q.Until.IsZero() && folder > x.folder(q.Until) {
			continue
		}
		if len(ids) >= n || folder < x.folder(q.Since) {
			break
		}
		found, err := s.indexed(ctx, folder, "", q.Scope)
		if err != nil {
			return nil, err
		}
		ids = append(ids, slices.DeleteFunc(found, func(id runID) bool {
			return continues && id.text >= after.text || id.start.Before(q.Since.Truncate(time.Millisecond)) ||
				!q.Until.IsZero() && !id.start.Before(q.Until)
		})...)
	}
	return ids[:min(len(ids), n)], nil
}

// indexed returns the ids in one folder of an index that have the prefix and are in the scope, newest first.
func (s *Store) indexed(ctx context.Context, folder, prefix string, scope Scope) (ids []runID, err error) {
	for page, err := range s.pages(ctx, folder+prefix, "") {
		if err != nil {
			return nil, err
		}
		for _, object := range page {
			if id, ok := parseID(strings.TrimPrefix(object.Key, folder)); ok && scope.includes(id) {
				ids = append(ids, id)
			}
		}
	}
	slices.SortFunc(ids, func(a, b runID) int { return strings.Compare(b.text, a.text) })
	return ids, nil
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
		return Key{}, fmt.Errorf("the run %s is %w", run, ErrNotFound)
	case 1:
		found, err := s.listed(ctx, ids[0])
		return found.Key, err
	}
	return Key{}, fmt.Errorf("%w: several objects have a run %s, so name the kind and the namespace", ErrInvalid, run)
}
