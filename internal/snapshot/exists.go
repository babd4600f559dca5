package snapshot

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Exists reports whether every Secret of a snapshot exists, those of its shared source included. A Secret that the
// cache lacks is looked for in the API server, as the cache may lag.
func (s *Store) Exists(ctx context.Context, cache client.Reader, name string) (bool, error) {
	var err error
	find := func(name string) (found metav1.Object) {
		if found, _ = s.metadataFrom(ctx, cache, name); found == nil {
			found, err = s.metadata(ctx, name)
		}
		return found
	}
	first := find(name)
	if first == nil {
		return false, err
	}
	var rest []string
	for i := 1; i < intAnnotation(first, partsAnnotation); i++ {
		rest = append(rest, partName(name, i))
	}
	if shared := SharedSourceOf(first); shared != "" {
		head := find(shared)
		if head == nil {
			return false, err
		}
		for i := range intAnnotation(head, partsAnnotation) {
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
