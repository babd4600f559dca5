package runlog

import (
	"errors"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// Store writes chunks.
type Store struct {
	// Client must not read from a cache.
	Client client.Client
	Log    logr.Logger
}

// NewStore is for a worker, whose own client knows no CRDs. It makes no request.
func NewStore(config *rest.Config, log logr.Logger) (*Store, error) {
	scheme := runtime.NewScheme()
	schemeErr := holdfastv1.AddToScheme(scheme)
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(holdfastv1.GroupVersion.WithKind("RunLog"), meta.RESTScopeNamespace)
	cluster, err := client.New(config, client.Options{Scheme: scheme, Mapper: mapper})
	return &Store{Client: cluster, Log: log}, errors.Join(schemeErr, err)
}
