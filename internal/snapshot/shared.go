package snapshot

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
)

// A shared source contains the files that several snapshots of one namespace have in common. It is a
// head, named by a keyed digest of the namespace and the files, and parts that contain the bytes.
//
// Put and CollectShared need no lock, as each writes before it reads what the other writes:
//
//	Put                                    CollectShared
//	1. reserve room, if there is no head   1. mark the head for deletion
//	2. create the owner's snapshot         2. stop if any snapshot names the head
//	3. create the head, or unmark it       3. delete the head, unless it has changed since 1
//	4. create the parts that are missing   4. delete the parts
//
// Either may stop after any write. The next Put finishes an interrupted Put, and SweepShared an interrupted collection.
const (
	// maxInlineBytes is the size up to which a source's files stay in the snapshot itself. Sharing less is not worth two
	// more Secrets.
	maxInlineBytes = 16 << 10

	sharedPrefix = "shared-"
	filesField   = "tar.gz"
	// uploadAnnotation is a random id of the head, and is in the names of its parts. A head that is created again
	// therefore shares no part with an earlier one, whose parts may still be being deleted.
	uploadAnnotation = "holdfast.dev/upload"
	// deletingAnnotation marks a head that CollectShared is about to delete.
	deletingAnnotation = "holdfast.dev/condemned"
)

// putSharing stores a document whose files go into a shared source.
func (s *Store) putSharing(ctx context.Context, key Key, owner contract.ObjectRef, name string, doc fileHolder) error {
	files := doc.files()
	plain, err := json.Marshal(doc.withoutFiles())
	if err != nil {
		return err
	}
	packed := Compress(plain)
	if err := s.checkSize(len(packed) + len(files)); err != nil {
		return err
	}

	find := s.renew
	if s.Derived {
		find = s.metadata
	}
	existing, err := find(ctx, name)
	if err != nil {
		return err
	}
	if existing != nil && SharedSourceOf(existing) == "" {
		return nil // Release 0.1.0 stored this snapshot with the files in it.
	}

	shared := sharedPrefix + key.Digest([]byte(sharedPrefix), []byte(owner.Namespace), files)
	if !s.Derived {
		if err := s.reserve(ctx, shared, int64(len(files))); err != nil {
			return err
		}
	}
	if existing == nil {
		meta := s.newMeta(owner, name)
		meta.Labels[sharesLabel] = shared
		meta.Annotations[formatAnnotation] = strconv.Itoa(sharingFormat)
		if !s.Derived {
			stampFetch(&meta)
		}
		if err := s.write(ctx, meta, packed); err != nil {
			return err
		}
	}
	return s.putShared(ctx, owner.Namespace, shared, files)
}

// putShared uploads what is missing of a shared source that a snapshot already names.
func (s *Store) putShared(ctx context.Context, namespace, name string, files []byte) error {
	parts := slices.Collect(slices.Chunk(files, partBytes))
	var head *corev1.Secret
	raced := func(err error) bool {
		return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
	}
	err := retry.OnError(retry.DefaultRetry, raced, func() error {
		head = &corev1.Secret{}
		if err := s.Client.Get(ctx, s.key(name), head); apierrors.IsNotFound(err) {
			head = s.sharedSecret(namespace, name, strings.ToLower(rand.Text()[:10]))
			head.Annotations[partsAnnotation] = strconv.Itoa(len(parts))
			head.Annotations[bytesAnnotation] = strconv.Itoa(len(files))
			return s.Client.Create(ctx, head)
		} else if err != nil {
			return err
		}
		if err := checkFormat(head); err != nil || !metav1.HasAnnotation(head.ObjectMeta, deletingAnnotation) {
			return err
		}
		delete(head.Annotations, deletingAnnotation)
		return s.Client.Update(ctx, head)
	})
	if err != nil {
		return err
	}

	for i, part := range parts {
		if existing, err := s.metadata(ctx, sharedPartName(head, i)); err != nil {
			return err
		} else if existing != nil {
			continue
		}
		secret := s.sharedSecret(namespace, sharedPartName(head, i), uploadOf(head))
		secret.Data = map[string][]byte{filesField: part}
		if err := s.Client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

func (s *Store) sharedSecret(namespace, name, upload string) *corev1.Secret {
	return &corev1.Secret{Type: secretType, Immutable: new(true), ObjectMeta: metav1.ObjectMeta{
		Namespace: s.Namespace, Name: name, Labels: map[string]string{SourceOfLabel: namespace},
		Annotations: map[string]string{formatAnnotation: strconv.Itoa(sharingFormat), uploadAnnotation: upload},
	}}
}

// getShared returns a shared source's files. It refuses the source of another namespace.
func (s *Store) getShared(ctx context.Context, namespace, name string) ([]byte, error) {
	head, err := s.read(ctx, name)
	if err != nil {
		return nil, err
	}
	if head.Labels[SourceOfLabel] != namespace {
		return nil, fmt.Errorf("%w: %s belongs to another namespace", ErrUnusable, name)
	}
	var files []byte
	for i := range intAnnotation(head, partsAnnotation) {
		part, err := s.read(ctx, sharedPartName(head, i))
		if err != nil {
			return nil, err
		}
		files = append(files, part.Data[filesField]...)
	}
	// Only the length is checked here. The files are a tar.gz, whose checksum reveals other damage.
	if len(files) == 0 || len(files) != intAnnotation(head, bytesAnnotation) {
		return nil, fmt.Errorf("%w: %s is damaged", ErrUnusable, name)
	}
	return files, nil
}

func uploadOf(secret metav1.Object) string { return secret.GetAnnotations()[uploadAnnotation] }

func sharedPartName(head metav1.Object, index int) string {
	return head.GetName() + "." + uploadOf(head) + "-" + strconv.Itoa(index)
}
