package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// List returns the metadata of the Secrets, in the store's namespace, that match.
func (s *Store) List(ctx context.Context, from client.Reader, selector client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := from.List(ctx, &list, client.InNamespace(s.Namespace), selector); err != nil {
		return nil, fmt.Errorf("listing snapshots: %w", err)
	}
	return list.Items, nil
}

// CollectShared deletes a shared source if no snapshot names it. It is safe against a concurrent Put.
func (s *Store) CollectShared(ctx context.Context, name string) error {
	if inUse, err := s.inUse(ctx, name); err != nil || inUse {
		return err // Most shared sources are still in use, and this first check spares them a write.
	}
	var head corev1.Secret
	if err := s.Client.Get(ctx, s.key(name), &head); err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := checkFormat(&head); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&head.ObjectMeta, deletingAnnotation, "true")
	if err := s.Client.Update(ctx, &head); err != nil {
		return ignoreRace(err)
	}
	if inUse, err := s.inUse(ctx, name); err != nil || inUse {
		return err
	}
	if err := s.Client.Delete(ctx, &head, client.Preconditions{ResourceVersion: &head.ResourceVersion}); err != nil {
		return ignoreRace(err)
	}
	for i := range intAnnotation(&head, partsAnnotation) {
		if err := s.delete(ctx, sharedPartName(&head, i)); err != nil {
			return err
		}
	}
	return nil
}

// SweepShared cleans up after crashes: it collects the shared sources that no snapshot names, and the parts that have
// no head, if they are older than grace. The cache only supplies candidates; each is checked again before it is
// deleted.
func (s *Store) SweepShared(ctx context.Context, cache client.Reader, grace time.Duration) error {
	secrets, err := s.List(ctx, cache, client.HasLabels{SourceOfLabel})
	if err != nil {
		return err
	}
	sharers, err := s.List(ctx, cache, client.HasLabels{sharesLabel})
	if err != nil {
		return err
	}
	named, uploads := map[string]bool{}, map[string]string{}
	for _, sharer := range sharers {
		named[SharedSourceOf(&sharer)] = true
	}
	for _, secret := range secrets {
		uploads[secret.Name] = uploadOf(&secret)
	}

	var errs []error
	for _, secret := range secrets {
		switch head := NameOf(secret.Name); {
		case time.Since(secret.CreationTimestamp.Time) < grace:
		case secret.Name == head && !named[head]:
			errs = append(errs, s.CollectShared(ctx, head))
		case uploads[head] != uploadOf(&secret):
			errs = append(errs, s.collectPart(ctx, &secret))
		}
	}
	return errors.Join(errs...)
}

// collectPart deletes a part whose head is gone. That is safe because a head is created before its parts, and a head
// that is created again has other parts.
func (s *Store) collectPart(ctx context.Context, part metav1.Object) error {
	head, err := s.metadata(ctx, NameOf(part.GetName()))
	if err := errors.Join(err, checkFormat(part)); err != nil {
		return err
	}
	if head != nil && uploadOf(head) == uploadOf(part) {
		return nil
	}
	return s.delete(ctx, part.GetName())
}

// inUse reports whether any snapshot names the shared source.
func (s *Store) inUse(ctx context.Context, shared string) (bool, error) {
	sharers, err := s.List(ctx, s.Client, client.MatchingLabels{sharesLabel: shared})
	return len(sharers) > 0, err
}

func (s *Store) delete(ctx context.Context, name string) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}}
	return client.IgnoreNotFound(s.Client.Delete(ctx, secret))
}

// ignoreRace drops the error of a write to a head that a Put has since unmarked, or that another collection has
// changed or deleted.
func ignoreRace(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
