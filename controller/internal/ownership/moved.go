package ownership

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// maxSuccessors bounds the objects that a deleted one is compared with.
const maxSuccessors = 20

// ManagedByAnother rules out the destroy of an object whose resources a newer object beside it manages, as after a
// rename with a copy of the state. That must be true of most of the resources, since unrelated stacks may share an id
// that is only a name.
func (r *Registry) ManagedByAnother(ctx context.Context, deleted *object.Object) (*contract.Problem, error) {
	others, err := r.Objects.List(ctx, client.InNamespace(deleted.Ref.Namespace))
	others = slices.DeleteFunc(others, func(other *object.Object) bool {
		return other.Record.Managed == "" || !possibleSuccessor(deleted, other)
	})
	if err != nil || len(others) == 0 {
		return nil, err
	}
	own, err := r.Managed(ctx, deleted.Ref, deleted.Record.Managed)
	if err != nil || len(own.Cloud) == 0 {
		return nil, err
	}
	slices.SortFunc(others, func(a, b *object.Object) int { return b.CreatedAt().Compare(a.CreatedAt()) })
	for _, other := range others[:min(len(others), maxSuccessors)] {
		theirs, err := r.Managed(ctx, other.Ref, other.Record.Managed)
		if err != nil {
			return nil, err
		}
		if shared := theirs.Shared(own); 2*shared > len(own.Cloud) {
			return contract.Problemf(contract.ReasonManagedByAnother,
				"%s manages %d of its %d resources, or others with the same ids. If the state has moved there, forget this record.",
				other.Ref, shared, len(own.Cloud)), nil
		}
	}
	return nil, nil
}

// possibleSuccessor reports whether the deleted object could have become the other one, of its namespace, with another
// state.
func possibleSuccessor(deleted, other *object.Object) bool {
	return other.Ref.Kind == deleted.Ref.Kind && !other.Deleting() &&
		!other.Record.Identity().Same(deleted.Record.Identity()) && !other.CreatedAt().Before(deleted.CreatedAt())
}

// Managed reads the named snapshot of the resources that a state was last seen to contain. It is empty if there is
// none, or it is lost.
func (r *Registry) Managed(ctx context.Context, owner contract.ObjectRef, name string) (managed snapshot.Managed, err error) {
	if name == "" {
		return managed, nil
	}
	if err := r.Snapshots.Get(ctx, owner, name, &managed); !errors.Is(err, snapshot.ErrUnusable) {
		return managed, err
	}
	return snapshot.Managed{}, nil
}
