package controller

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// maxSuccessors bounds the objects that a deleted one is compared with.
const maxSuccessors = 20

// movedToAnother rules out the destroy of an object whose resources a newer one beside it manages, as after a rename
// with a copy of the state. That must be most of them, since unrelated stacks may share an id that is only a name.
func (c *controller) movedToAnother(ctx context.Context, s *subject) (*contract.Problem, error) {
	others, err := c.list(ctx, client.InNamespace(s.ref.Namespace))
	others = slices.DeleteFunc(others, func(other *subject) bool { return other.record.Managed == "" || !possibleSuccessor(s, other) })
	if err != nil || len(others) == 0 {
		return nil, err
	}
	own, err := c.managed(ctx, s.ref, s.record.Managed)
	if err != nil || len(own.Cloud) == 0 {
		return nil, err
	}
	slices.SortFunc(others, func(a, b *subject) int {
		return b.object.GetCreationTimestamp().Compare(a.object.GetCreationTimestamp().Time)
	})
	for _, other := range others[:min(len(others), maxSuccessors)] {
		theirs, err := c.managed(ctx, other.ref, other.record.Managed)
		if err != nil {
			return nil, err
		}
		if shared := theirs.Shared(own); 2*shared > len(own.Cloud) {
			return contract.Problemf(contract.ReasonManagedByAnother,
				"%s manages %d of its %d resources, or others with the same ids. If the state has moved there, forget this record.", other.ref, shared, len(own.Cloud)), nil
		}
	}
	return nil, nil
}

// possibleSuccessor reports whether an object of the same namespace is one that the deleted one could have become, with another state.
func possibleSuccessor(deleted, other *subject) bool {
	return other.ref.Kind == deleted.ref.Kind && !other.deleting() && !other.record.Identity().Same(deleted.record.Identity()) &&
		!other.object.GetCreationTimestamp().Time.Before(deleted.object.GetCreationTimestamp().Time)
}

// managed reads what a state was last seen to hold. It is empty if that is not known, or is lost.
func (c *controller) managed(ctx context.Context, owner contract.ObjectRef, name string) (managed snapshot.Managed, err error) {
	if name == "" {
		return managed, nil
	}
	if err := c.snapshots.Get(ctx, owner, name, &managed); !errors.Is(err, snapshot.ErrUnusable) {
		return managed, err
	}
	return snapshot.Managed{}, nil
}
