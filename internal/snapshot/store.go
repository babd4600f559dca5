// Package snapshot keeps what runs need and produce in immutable Secrets, named
// by a keyed digest of their content. Workflows carry only the names, so no
// secret and nothing large enters a history.
package snapshot

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	// DefaultMaxBytes is the default limit on one snapshot, compressed.
	DefaultMaxBytes = 8 << 20

	// OwnerLabel holds the UID of the object that a Secret was made for.
	OwnerLabel = "holdfast.dev/owner-uid"
	// ownerAnnotation holds its kind, namespace and name, which a label is too short for.
	ownerAnnotation = "holdfast.dev/owner"

	secretType       = "holdfast.dev/snapshot"
	formatAnnotation = "holdfast.dev/format"
	partsAnnotation  = "holdfast.dev/parts"
	format           = "1"
	dataField        = "json.gz"
	// partBytes leaves room for metadata within a Secret's 1 MiB.
	partBytes = 900 << 10
)

var (
	// ErrTooLarge is the error for a document over the store's limit.
	ErrTooLarge = errors.New("too large")
	// ErrOverBudget is the error for a source's files when the installation has no room left for them.
	ErrOverBudget = errors.New("over the budget of all snapshots")
	// ErrUnusable is the error for a snapshot that no retry will make readable.
	ErrUnusable = errors.New("unusable snapshot")
)

// Store reads and writes snapshots in the operator's namespace.
type Store struct {
	// Client must not read Secrets from a cache.
	Client    client.Client
	Namespace string
	// MaxBytes limits a snapshot's compressed size.
	MaxBytes int64
	// Known, if set, spares Put the write of a snapshot that exists.
	Known func(ctx context.Context, name string) bool
}

// Name returns the name that Put would give the document.
func Name(key Key, owner contract.ObjectRef, doc Document) (string, error) {
	name, _, err := encode(key, owner, doc)
	return name, err
}

func encode(key Key, owner contract.ObjectRef, doc Document) (name string, plain []byte, err error) {
	if plain, err = json.Marshal(doc); err != nil {
		return "", nil, fmt.Errorf("encoding %s: %w", doc.role(), err)
	}
	return doc.role() + "-" + key.Digest([]byte(owner.UID), plain), plain, nil
}

// Put stores the document for its owner and returns its name. The same document
// gets the same name.
func (s *Store) Put(ctx context.Context, key Key, owner contract.ObjectRef, doc Document) (string, error) {
	name, plain, err := encode(key, owner, doc)
	if err != nil {
		return "", err
	}
	if s.Known != nil && s.Known(ctx, name) {
		return name, nil
	}

	packed := Compress(plain)
	if int64(len(packed)) > s.MaxBytes {
		return "", fmt.Errorf("%s %w: %d bytes compressed, and the limit (--max-snapshot-bytes) is %d", doc.role(), ErrTooLarge, len(packed), s.MaxBytes)
	}

	// The first part goes last, so that a snapshot that exists is whole.
	parts := slices.Collect(slices.Chunk(packed, partBytes))
	for i, part := range slices.Backward(parts) {
		meta := OwnedBy(owner, s.Namespace, partName(name, i))
		meta.Annotations[formatAnnotation] = format
		meta.Annotations[partsAnnotation] = strconv.Itoa(len(parts))
		err := s.Client.Create(ctx, &corev1.Secret{ObjectMeta: meta, Type: secretType, Immutable: new(true), Data: map[string][]byte{dataField: part}})
		if client.IgnoreAlreadyExists(err) != nil {
			return "", fmt.Errorf("storing snapshot %s: %w", name, err)
		}
	}
	return name, nil
}

// Compress gzips data.
func Compress(data []byte) []byte {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write(data) // Writing to memory never fails.
	_ = zip.Close()
	return packed.Bytes()
}

// Get reads the named snapshot into doc. It refuses one made for another object.
func (s *Store) Get(ctx context.Context, owner contract.ObjectRef, name string, doc Document) error {
	if !strings.HasPrefix(name, doc.role()+"-") {
		return fmt.Errorf("%w: %q holds no %s", ErrUnusable, name, doc.role())
	}
	var packed bytes.Buffer
	for i, parts := 0, 1; i < parts; i++ {
		var secret corev1.Secret
		err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: partName(name, i)}, &secret)
		switch {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("%w: the Secret %s/%s is gone", ErrUnusable, s.Namespace, partName(name, i))
		case err != nil:
			return fmt.Errorf("reading snapshot %s: %w", name, err)
		case secret.Labels[OwnerLabel] != owner.UID:
			return fmt.Errorf("%w: %s belongs to another object", ErrUnusable, name)
		case secret.Annotations[formatAnnotation] != format:
			return later("The snapshot "+name, "format "+strconv.Quote(secret.Annotations[formatAnnotation]))
		}
		parts, _ = strconv.Atoi(secret.Annotations[partsAnnotation]) // A wrong count fails the checksum below.
		packed.Write(secret.Data[dataField])
	}

	var plain bytes.Buffer
	zip, err := gzip.NewReader(&packed)
	if err == nil {
		_, err = plain.ReadFrom(zip)
	}
	if err != nil {
		return fmt.Errorf("%w: %s is damaged: %w", ErrUnusable, name, err)
	}
	return DecodeStrictly(plain.Bytes(), doc, "The snapshot "+name)
}

// DecodeStrictly reads JSON that Holdfast wrote, so whatever does not fit is of a later release.
func DecodeStrictly[T any](text []byte, into T, what string) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return later(what, err.Error())
	}
	return nil
}

func later(what, sign string) error {
	return contract.Problemf(contract.ReasonWorkspaceFailed, "%s needs a later release of Holdfast (%s). Build every image from one version.", what, sign)
}

func partName(name string, index int) string {
	if index == 0 {
		return name
	}
	return name + "." + strconv.Itoa(index)
}

// NameOf returns the name of the snapshot that a Secret is part of.
func NameOf(secret string) string {
	name, _, _ := strings.Cut(secret, ".")
	return name
}

// OwnedBy returns metadata that ties a Secret to an object in another
// namespace, which an owner reference cannot.
func OwnedBy(owner contract.ObjectRef, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:   namespace,
		Name:        name,
		Labels:      map[string]string{OwnerLabel: owner.UID},
		Annotations: map[string]string{ownerAnnotation: owner.Kind + "/" + owner.Namespace + "/" + owner.Name},
	}
}

// OwnerOf reverses OwnedBy.
func OwnerOf(secret metav1.Object) (contract.ObjectRef, bool) {
	parts := strings.Split(secret.GetAnnotations()[ownerAnnotation], "/")
	uid := secret.GetLabels()[OwnerLabel]
	if len(parts) != 3 || uid == "" {
		return contract.ObjectRef{}, false
	}
	return contract.ObjectRef{Kind: parts[0], Namespace: parts[1], Name: parts[2], UID: uid}, true
}
