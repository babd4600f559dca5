package view

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/statecopy"
)

// OrphanResource is the resource of orphan records.
var OrphanResource = holdfastv1.GroupVersion.WithResource("orphanrecords")

// OrphanQuery selects orphan records. They are all in the operator's namespace, which the user need not know.
type OrphanQuery struct {
	// Namespace, if set, keeps only the orphan records that are in it, or whose object was.
	Namespace string
	// Selector is a label selector.
	Selector string
	// Fallback is the namespace to look in for a user who may not look in all.
	Fallback string
}

// OrphanListing is the result of Orphans.
type OrphanListing struct {
	// Records is never nil.
	Records []*holdfastv1.OrphanRecord
	// OnlyFallback says that only the query's fallback namespace was read.
	OnlyFallback bool
}

// Orphans lists orphan records.
func (r *Reader) Orphans(ctx context.Context, query OrphanQuery) (OrphanListing, error) {
	listing := OrphanListing{Records: []*holdfastv1.OrphanRecord{}}
	items, err := r.list(ctx, OrphanResource, Scope{Selector: query.Selector})
	switch {
	case apierrors.IsForbidden(err):
		listing.OnlyFallback = true
		items, err = r.list(ctx, OrphanResource, Scope{Namespace: query.Fallback, Selector: query.Selector})
		if err != nil {
			return OrphanListing{}, fmt.Errorf("orphan records are in the operator's namespace: %w", err)
		}
	case apierrors.IsNotFound(err):
		return OrphanListing{}, Errorf(NotInstalled, Action{}, "the cluster serves no orphan records")
	case err != nil:
		return OrphanListing{}, err
	}
	for i := range items {
		orphan, err := decodePlain[holdfastv1.OrphanRecord](&items[i])
		if err != nil {
			return OrphanListing{}, err
		}
		if query.Namespace == "" || query.Namespace == orphan.Namespace || query.Namespace == orphan.Spec.Object.Namespace {
			listing.Records = append(listing.Records, orphan)
		}
	}
	return listing, nil
}

// DestroyPending reports whether an orphan record has a request for a destroy that the controller has yet to answer.
func DestroyPending(orphan *holdfastv1.OrphanRecord) bool {
	token := orphan.Annotations[holdfastv1.DestroyAnnotation]
	return token != "" && token != orphan.Status.HandledRequest
}

// OrphanMessage is the latest that there is to say of an orphan record.
func OrphanMessage(orphan *holdfastv1.OrphanRecord) string {
	if DestroyPending(orphan) {
		return "A destroy has been asked for."
	}
	return cmp.Or(orphan.Status.Message, orphan.Spec.Message)
}

// OrphanState reads an orphan record's copy of its stack's state, for statecopy.Unpack. A state contains secrets, and
// is returned exactly as it is stored.
func OrphanState(ctx context.Context, secrets client.Client, orphan *holdfastv1.OrphanRecord) ([]byte, error) {
	name := orphan.Spec.StateCopy
	if name == "" {
		return nil, Errorf(NoStateCopy, Action{}, "%s has no copy of its state, which is still in %s", orphan.Name, orphan.Spec.Identity.Backend)
	}
	copied, err := statecopy.Store{Client: secrets, Namespace: orphan.Namespace}.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	if copied == nil || len(copied.State) == 0 {
		return nil, Errorf(NoStateCopy, Action{},
			"the Secret %s/%s is gone or empty; a state that was unsaved has been saved since", orphan.Namespace, name)
	}
	return copied.State, nil
}
