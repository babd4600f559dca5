package controller

import (
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/leftstack"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

// CacheOptions are those of the controller's manager. The cache has the watched namespaces,
// or all if none are given, and the Secrets, queries, logs and orphan records of the operator's own.
func CacheOptions(own string, watched []string) cache.Options {
	options := cache.Options{
		DefaultTransform: trim,
		ByObject:         map[client.Object]cache.ByObject{&holdfastv1.OrphanRecord{}: {Namespaces: only(own)}},
	}
	if len(watched) > 0 {
		options.DefaultNamespaces = only(watched...)
		runLogs := kube.MetadataOf(holdfastv1.GroupVersion.WithKind("RunLog"))
		for _, object := range []client.Object{&holdfastv1.StackQuery{}, kube.Metadata("Secret"), runLogs} {
			options.ByObject[object] = cache.ByObject{Namespaces: only(append([]string{own}, watched...)...)}
		}
	}
	return options
}

// NewMapper is the MapperProvider of the controller's manager.
func NewMapper(config *rest.Config, httpClient *http.Client) (meta.RESTMapper, error) {
	return kube.NewMapper(config, httpClient)
}

func only(namespaces ...string) map[string]cache.Config {
	set := map[string]cache.Config{}
	for _, namespace := range namespaces {
		set[namespace] = cache.Config{}
	}
	return set
}

// ownLabels mark the Secrets and RunLogs whose metadata the controller reads from its cache.
var ownLabels = []string{
	snapshot.OwnerLabel, snapshot.SourceOfLabel, leftstack.Label, statecopy.UnsavedLabel, archive.OutboxLabel, statecopy.BackupLabel,
	holdfastv1.LogOfLabel, holdfastv1.LogAnswersLabel,
}

// trim drops the managed fields, labels and annotations of what is watched only for its changes.
// kubectl keeps a whole Secret in an annotation.
func trim(object any) (any, error) {
	if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
		partial.ManagedFields = nil
		if !slices.ContainsFunc(ownLabels, func(label string) bool { return metav1.HasLabel(partial.ObjectMeta, label) }) {
			partial.Annotations, partial.Labels = nil, nil
		}
	}
	return object, nil
}
