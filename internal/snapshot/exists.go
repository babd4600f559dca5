package snapshot

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Exists reports whether all the Secrets of a snapshot do. The cache is trusted only where it has them.
func (s *Store) Exists(ctx context.Context, cache client.Reader, name string) (bool, error) {
	var err error
	find := func(name string) (found metav1.Object) {
		if found, _ = s.lookIn(ctx, cache, name); found == nil {
			found, err = s.look(ctx, name)
		}
		return found
	}
	first := find(name)
	if first == nil {
		return false, err
	}
	var rest []string
	for i := 1; i < number(first, partsAnnotation); i++ {
		rest = append(rest, partName(name, i))
	}
	if shared := SharedSourceOf(first); shared != "" {
		head := find(shared)
		if head == nil {
			return false, err
		}
		for i := range number(head, partsAnnotation) {
			rest = append(rest, sharedPartName(head, i))
		}
	}
	for _, part := range rest {
		if find(part) == nil {
			return false, err
		}
	}
	return true, nil
}
