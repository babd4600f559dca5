// Package orphanview reads orphan records, and their copies of states.
package orphanview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/statecopy"
	"holdfast.dev/holdfast/internal/view"
)

// Resource is the resource of orphan records.
var Resource = holdfastv1.GroupVersion.WithResource("orphanrecords")

// Query selects orphan records. They are all in the operator's namespace, which the user need not know.
type Query struct {
	// Namespace, if set, keeps only the orphan records that are in it, or whose object was.
	Namespace string
	// Selector is a label selector.
	Selector string
	// Fallback is the namespace to look in for a user who may not look in all.
	Fallback string
}

// Listing is the result of List.
type Listing struct {
	// Records is never nil.
	Records []*holdfastv1.OrphanRecord
	// OnlyFallback says that only the query's fallback namespace was read.
	OnlyFallback bool
}

// List lists orphan records.
func List(ctx context.Context, r *view.Reader, query Query) (Listing, error) {
	listing := Listing{Records: []*holdfastv1.OrphanRecord{}}
	items, err := view.ListAs[holdfastv1.OrphanRecord](ctx, r, Resource, view.Scope{Selector: query.Selector})
	switch {
	case apierrors.IsForbidden(err):
		listing.OnlyFallback = true
		items, err = view.ListAs[holdfastv1.OrphanRecord](ctx, r, Resource, view.Scope{Namespace: query.Fallback, Selector: query.Selector})
		if err != nil {
			return Listing{}, fmt.Errorf("orphan records are in the operator's namespace: %w", err)
		}
	case apierrors.IsNotFound(err):
		return Listing{}, view.Errorf(view.NotInstalled, view.Action{}, "the cluster serves no orphan records")
	case err != nil:
		return Listing{}, err
	}
	for _, orphan := range items {
		if query.Namespace == "" || query.Namespace == orphan.Namespace || query.Namespace == orphan.Spec.Object.Namespace {
			listing.Records = append(listing.Records, orphan)
		}
	}
	return listing, nil
}

// LeftBy lists the orphan records of the deleted objects of one name, among the candidate kinds. operatorNamespace may be empty.
func LeftBy(ctx context.Context, r *view.Reader, candidates []kinds.Kind, namespace, name, operatorNamespace string) (Listing, error) {
	listing, err := List(ctx, r, Query{Fallback: r.OperatorNamespace(ctx, operatorNamespace)})
	listing.Records = slices.DeleteFunc(listing.Records, func(orphan *holdfastv1.OrphanRecord) bool {
		o := orphan.Spec.Object
		return o.Namespace != namespace || o.Name != name || !slices.ContainsFunc(candidates, func(k kinds.Kind) bool { return k.Name == o.Kind })
	})
	return listing, err
}

// DestroyPending reports whether an orphan record has a request for a destroy that the controller has yet to answer.
func DestroyPending(orphan *holdfastv1.OrphanRecord) bool {
	token := orphan.Annotations[holdfastv1.DestroyAnnotation]
	return token != "" && token != orphan.Status.HandledRequest
}

// Message is the latest that there is to say of an orphan record.
func Message(orphan *holdfastv1.OrphanRecord) string {
	if DestroyPending(orphan) {
		return "A destroy has been asked for."
	}
	return cmp.Or(orphan.Status.Message, orphan.Spec.Message)
}

// State reads an orphan record's copy of its stack's state, for statecopy.Unpack. A state contains secrets, and
// is returned exactly as it is stored.
func State(ctx context.Context, secrets client.Client, orphan *holdfastv1.OrphanRecord) ([]byte, error) {
	name := orphan.Spec.StateCopy
	if name == "" {
		return nil, view.Errorf(view.NoStateCopy, view.Action{},
			"%s has no copy of its state, which is still in %s", orphan.Name, orphan.Spec.Identity.Backend)
	}
	copied, err := statecopy.Store{Client: secrets, Namespace: orphan.Namespace}.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	if copied == nil || len(copied.State) == 0 {
		return nil, view.Errorf(view.NoStateCopy, view.Action{},
			"the Secret %s/%s is gone or empty; a state that was unsaved has been saved since", orphan.Namespace, name)
	}
	return copied.State, nil
}
