// Package kube has the controller's access to Kubernetes: its two clients, the indexes of its
// cache, and the few reads that every job needs.
package kube

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Clients are the two ways to reach the cluster.
type Clients struct {
	// Cache is cheap to read, and may lag behind the cluster.
	Cache client.Reader
	// Cluster never lags, and does all writes.
	Cluster client.Client
	// Namespace is the operator's own.
	Namespace string
}

// Metadata returns an empty object of a core kind, to read only metadata into. The cache has
// no more than that of Secrets and ConfigMaps, or it would contain every Secret of the cluster.
func Metadata(coreKind string) *metav1.PartialObjectMetadata {
	return MetadataOf(corev1.SchemeGroupVersion.WithKind(coreKind))
}

// CRDMetadata is Metadata for a CustomResourceDefinition.
func CRDMetadata() *metav1.PartialObjectMetadata {
	return MetadataOf(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
}

// MetadataOf is Metadata for any kind.
func MetadataOf(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	partial := &metav1.PartialObjectMetadata{}
	partial.SetGroupVersionKind(gvk)
	return partial
}

// SecretMetadataList returns an empty list, to read the metadata of Secrets into.
func SecretMetadataList() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	return list
}

// CachedSecret returns a Secret's metadata, or nil if the cache lacks the Secret.
func (c Clients) CachedSecret(ctx context.Context, namespace, name string) *metav1.PartialObjectMetadata {
	secret := Metadata("Secret")
	if c.Cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret) != nil {
		return nil
	}
	return secret
}

// LiveNamespace reads a namespace's metadata from the cluster. It returns nil if the namespace does not exist.
func (c Clients) LiveNamespace(ctx context.Context, name string) (*metav1.PartialObjectMetadata, error) {
	namespace := Metadata("Namespace")
	if err := c.Cluster.Get(ctx, client.ObjectKey{Name: name}, namespace); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the namespace %s: %w", name, err)
	}
	return namespace, nil
}

// Terminating reports whether a namespace is being deleted, or is gone.
func (c Clients) Terminating(ctx context.Context, name string) (bool, error) {
	namespace, err := c.LiveNamespace(ctx, name)
	return err == nil && (namespace == nil || namespace.DeletionTimestamp != nil), err
}

// BeingUninstalled reports whether a write failed because the operator's own CRD or namespace is being deleted.
// Waiting for such a write to succeed would block every deletion for ever.
func BeingUninstalled(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) ||
		apierrors.IsForbidden(err) && strings.Contains(err.Error(), "custom resource definition is terminating")
}

// SetsField reports whether the field manager of the entry wrote a field or an annotation of that name.
func SetsField(entry metav1.ManagedFieldsEntry, name string) bool {
	return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+name+`"`))
}
