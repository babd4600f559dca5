package kube

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Index is an index of the cache. The package that queries an index declares it, and the wiring registers them all.
type Index struct {
	Of   client.Object
	Name string
	Keys client.IndexerFunc
}
