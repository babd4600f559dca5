// Package statecopy keeps states in Secrets: the operator's copies and backups (Store), and the originals
// that Terraform's Kubernetes backend writes (Original). A state here is always gzipped, and may be of any size.
package statecopy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	// copyField is the key under which each of a copy's Secrets has its part.
	copyField = "state.gz"
	// partsAnnotation names the Secrets that follow a copy's first.
	partsAnnotation = "holdfast.dev/further-parts"
	// UnsavedLabel marks the Secrets of a state that its backend did not take.
	UnsavedLabel = "holdfast.dev/unsaved-state"
)

// Name returns the name of the copy of an object's state.
func Name(owner contract.ObjectRef, stack contract.Identity) string {
	return fmt.Sprintf("state-%.16x", sha256.Sum256([]byte(owner.UID+stack.Key())))
}

// UnsavedName returns the name under which a state is kept that its backend did not take. The name depends on the
// namespace and not on the object, so that a renamed object still finds and saves the state.
func UnsavedName(namespace string, stack contract.Identity) string {
	return fmt.Sprintf("unsaved-%.16x", sha256.Sum256([]byte(namespace+" "+stack.Redacted().Key())))
}

// Digest identifies a state's content.
func Digest(state []byte) string { return fmt.Sprintf("%x", sha256.Sum256(state)) }

// Copy is a state, with the name, labels and annotations of its first Secret.
type Copy struct {
	metav1.ObjectMeta
	State []byte
}

// Store reads and writes copies in one namespace.
type Store struct {
	// Client must not read Secrets from a cache.
	Client    client.Client
	Namespace string
}

// Get returns the named copy, or nil if there is none.
func (s Store) Get(ctx context.Context, name string) (*Copy, error) {
	var first corev1.Secret
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, &first); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	copied := &Copy{ObjectMeta: first.ObjectMeta, State: first.Data[copyField]}
	for _, name := range furtherParts(&first) {
		var part corev1.Secret
		// A missing part truncates the state, which the caller notices when it unpacks it.
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, &part); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		copied.State = append(copied.State, part.Data[copyField]...)
	}
	return copied, nil
}

// Put replaces a copy's state, and adds to its labels and annotations. The further parts are named by
// their content and written first, so a copy is at every moment either the old one or the new.
func (s Store) Put(ctx context.Context, copied Copy) error {
	parts := split(copied.State)
	var further []string
	for _, data := range parts[1:] {
		name := fmt.Sprintf("%s.%.16s", copied.Name, Digest(data))
		further = append(further, name)
		part := &corev1.Secret{ObjectMeta: s.meta(name), Data: map[string][]byte{copyField: data}}
		part.Labels, part.Annotations = copied.Labels, copied.Annotations
		if err := s.Client.Create(ctx, part); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	first := &corev1.Secret{ObjectMeta: s.meta(copied.Name)}
	var replaced []string
	if _, err := controllerutil.CreateOrUpdate(ctx, s.Client, first, func() error {
		replaced = furtherParts(first)
		first.Data = map[string][]byte{copyField: parts[0]}
		first.Labels = labels.Merge(first.Labels, copied.Labels)
		first.Annotations = labels.Merge(first.Annotations, copied.Annotations)
		first.Annotations[partsAnnotation] = strings.Join(further, " ")
		return nil
	}); err != nil {
		return err
	}
	// Workers may not delete Secrets. The stale parts that they leave go when the controller collects the copy.
	stale := slices.DeleteFunc(replaced, func(name string) bool { return slices.Contains(further, name) })
	if err := s.delete(ctx, stale); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// Delete removes a copy, if there is one.
func (s Store) Delete(ctx context.Context, name string) error {
	var first corev1.Secret
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, &first); err != nil {
		return client.IgnoreNotFound(err)
	}
	return s.delete(ctx, append(furtherParts(&first), name))
}

func (s Store) delete(ctx context.Context, names []string) (err error) {
	for _, name := range names {
		err = errors.Join(err, client.IgnoreNotFound(s.Client.Delete(ctx, &corev1.Secret{ObjectMeta: s.meta(name)})))
	}
	return err
}

func (s Store) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

func furtherParts(first *corev1.Secret) []string {
	return strings.Fields(first.Annotations[partsAnnotation])
}

// split cuts a state as Terraform does, into at least one part.
func split(state []byte) [][]byte {
	if len(state) == 0 {
		return [][]byte{nil}
	}
	return slices.Collect(slices.Chunk(state, corev1.MaxSecretSize))
}
