package controller

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/snapshot"
)

// CacheOptions are those of the controller's manager. It watches the given
// namespaces, or all if there are none, and its own for what it keeps there.
func CacheOptions(own string, watched []string) cache.Options {
	options := cache.Options{
		DefaultTransform: trim,
		ByObject:         map[client.Object]cache.ByObject{&holdfastv1.OrphanRecord{}: {Namespaces: only(own)}},
	}
	if len(watched) > 0 {
		options.DefaultNamespaces = only(watched...)
		options.ByObject[metadataOf("Secret")] = cache.ByObject{Namespaces: only(append([]string{own}, watched...)...)}
	}
	return options
}

func only(namespaces ...string) map[string]cache.Config {
	set := map[string]cache.Config{}
	for _, namespace := range namespaces {
		set[namespace] = cache.Config{}
	}
	return set
}

// trim drops, from what is watched only for its changes, the managed fields and the
// annotation in which kubectl keeps a whole Secret.
func trim(object any) (any, error) {
	if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
		partial.ManagedFields = nil
		if partial.Labels[snapshot.OwnerLabel] == "" && partial.Labels[snapshot.SourceOfLabel] == "" {
			partial.Annotations, partial.Labels = nil, nil
		}
	}
	return object, nil
}
