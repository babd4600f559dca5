package runview

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/query"
	"holdfast.dev/holdfast/internal/view"
)

// Subject says whose past runs to read. Its objects need not exist any more.
type Subject struct {
	Namespace string
	// Name is empty for every object. Kinds are those that an object of that name may be of.
	Name  string
	Kinds []kinds.Kind
	// IncludeDeleted reads the archive as an administrator, who also sees the deleted namespaces of that name, and the
	// destroys of orphan records.
	IncludeDeleted bool
	// OperatorNamespace is where an administrator asks. If it is empty, it is looked for.
	OperatorNamespace string
}

// archiveClient returns the client with which to ask about the subject.
func archiveClient(ctx context.Context, r *view.Reader, s Subject) query.Client {
	if s.IncludeDeleted {
		return query.Client{Cluster: r.Client, Namespace: r.OperatorNamespace(ctx, s.OperatorNamespace), OfNamespace: s.Namespace}
	}
	return query.Client{Cluster: r.Client, Namespace: s.Namespace}
}

// filter selects the subject's objects in the archive.
func (s Subject) filter() holdfastv1.ObjectFilter {
	filter := holdfastv1.ObjectFilter{Name: s.Name}
	if len(s.Kinds) == 1 {
		filter.Kind = holdfastv1.KindName(s.Kinds[0].Name)
	}
	return filter
}

func (s Subject) includes(ref contract.ObjectRef) bool {
	filter := s.filter()
	return ref.Name == cmp.Or(filter.Name, ref.Name) && ref.Kind == cmp.Or(string(filter.Kind), ref.Kind)
}

// nameHolder is what has a subject's name now.
type nameHolder struct {
	census
	// live is nil if no object has the name, and notFound is then set; or if the user may read no object, and denied is.
	live     *view.Object
	notFound *view.NotFoundError
	denied   error
}

// findNamed looks for the object of a subject that has a name. If there is one, it narrows the subject to its kind.
// A refusal is no error, since the archive and the logs have rights of their own.
func findNamed(ctx context.Context, r *view.Reader, s *Subject) (nameHolder, error) {
	found := nameHolder{census: newCensus()}
	o, err := r.Find(ctx, s.Kinds, s.Namespace, s.Name)
	switch {
	case err == nil:
		found.live, s.Kinds = o, []kinds.Kind{o.Kind}
		found.add(s.Namespace, s.Kinds, o)
	case apierrors.IsForbidden(err):
		found.denied = err
	case !errors.As(err, &found.notFound):
		return found, err
	case len(found.notFound.Denied) == 0:
		found.add(s.Namespace, s.Kinds)
	}
	return found, nil
}

// Gaps has a sentence for each reason why something that was asked for may be missing.
type Gaps []string

func (g *Gaps) add(sentence string) {
	if sentence = mask.Plain(sentence); !slices.Contains(*g, sentence) {
		*g = append(*g, sentence)
	}
}

// addUnanswered notes what follows from a question that has no answer. It returns any other error.
func (g *Gaps) addUnanswered(consequence string, err error) error {
	if _, unanswered := errors.AsType[*query.Error](err); !unanswered {
		return err
	}
	g.add(consequence + ", because " + clause(err) + ".")
	return nil
}

// clause words an error of a query so that it fits into a sentence.
func clause(err error) string { return strings.TrimSuffix(mask.Plain(err.Error()), ".") }
