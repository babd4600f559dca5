// Package snapshot keeps what runs need and produce in immutable Secrets, named
// by a keyed digest of their content. Workflows carry only the names, so no
// secret and nothing large enters a history.
package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/stored"
)

const (
	// DefaultMaxBytes is the default limit on one snapshot, compressed.
	DefaultMaxBytes = 8 << 20

	// wholeFormat is the format of a snapshot that contains all of its document. A snapshot that names a shared source
	// has sharingFormat, or an earlier release would take it for a source with no files.
	wholeFormat   = 1
	sharingFormat = 2

	secretType = "holdfast.dev/snapshot"
	dataField  = "json.gz"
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
	// Known, if set, reports whether a snapshot exists, and so spares Put a write.
	Known func(ctx context.Context, name string) bool
	// Derived says that the store's documents are made from specs, and not fetched. Nothing runs without them, so the
	// budget never refuses one, and putting one again writes nothing.
	Derived bool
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
//
// A source's files, unless they are small, go into a shared source. If that is new
// and the budget has no room for it, Put stores nothing and returns ErrOverBudget.
func (s *Store) Put(ctx context.Context, key Key, owner contract.ObjectRef, doc Document) (string, error) {
	name, plain, err := encode(key, owner, doc)
	if err != nil {
		return "", err
	}
	holder, holdsFiles := doc.(fileHolder)
	switch {
	case holdsFiles && len(holder.files()) > maxInlineBytes:
		err = s.putSharing(ctx, key, owner, name, holder)
	case s.Known != nil && s.Known(ctx, name):
	case holdsFiles && !s.Derived:
		err = s.putFetched(ctx, owner, name, plain)
	default:
		err = s.putWhole(ctx, s.newMeta(owner, name), plain)
	}
	switch {
	case errors.Is(err, ErrTooLarge), errors.Is(err, ErrOverBudget):
		return "", fmt.Errorf("%s snapshot is %w", doc.role(), err)
	case err != nil:
		return "", fmt.Errorf("storing snapshot %s: %w", name, err)
	}
	return name, nil
}

// newMeta returns the metadata of a new snapshot.
func (s *Store) newMeta(owner contract.ObjectRef, name string) metav1.ObjectMeta {
	meta := OwnedBy(owner, s.Namespace, name)
	meta.Annotations[formatAnnotation] = strconv.Itoa(wholeFormat)
	return meta
}

func (s *Store) putWhole(ctx context.Context, meta metav1.ObjectMeta, plain []byte) error {
	packed := Compress(plain)
	if err := s.checkSize(len(packed)); err != nil {
		return err
	}
	return s.write(ctx, meta, packed)
}

// putFetched stores a document whose fetched files are small enough to stay in it, and notes when they were fetched.
func (s *Store) putFetched(ctx context.Context, owner contract.ObjectRef, name string, plain []byte) error {
	if existing, err := s.renew(ctx, name); err != nil || existing != nil {
		return err
	}
	meta := s.newMeta(owner, name)
	stampFetch(&meta)
	return s.putWhole(ctx, meta, plain)
}

// renew notes on a snapshot that its files have been fetched again, so that it is not collected
// as one that a later fetch has superseded. It returns nil if there is no such snapshot.
func (s *Store) renew(ctx context.Context, name string) (metav1.Object, error) {
	var secret *corev1.Secret
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret = &corev1.Secret{}
		if err := s.Client.Get(ctx, s.key(name), secret); err != nil {
			return err
		}
		stampFetch(&secret.ObjectMeta)
		return s.Client.Update(ctx, secret)
	})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return secret, nil
}

func (s *Store) checkSize(size int) error {
	if int64(size) > s.MaxBytes {
		return fmt.Errorf("%w: %d bytes compressed, and the limit (--max-snapshot-bytes) is %d", ErrTooLarge, size, s.MaxBytes)
	}
	return nil
}

// write creates the first part last, so that a snapshot that exists is whole.
func (s *Store) write(ctx context.Context, meta metav1.ObjectMeta, packed []byte) error {
	parts := slices.Collect(slices.Chunk(packed, partBytes))
	for i, part := range slices.Backward(parts) {
		secret := &corev1.Secret{
			ObjectMeta: *meta.DeepCopy(), Type: secretType, Immutable: new(true), Data: map[string][]byte{dataField: part},
		}
		secret.Name = partName(meta.Name, i)
		secret.Annotations[partsAnnotation] = strconv.Itoa(len(parts))
		secret.Annotations[bytesAnnotation] = strconv.Itoa(len(part))
		if err := s.Client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

func (s *Store) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

// metadata returns a Secret's metadata, or nil if there is no such Secret.
func (s *Store) metadata(ctx context.Context, name string) (metav1.Object, error) {
	return s.metadataFrom(ctx, s.Client, name)
}

func (s *Store) metadataFrom(ctx context.Context, from client.Reader, name string) (metav1.Object, error) {
	found := &metav1.PartialObjectMetadata{}
	found.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	if err := from.Get(ctx, s.key(name), found); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return found, nil
}

// Get reads the named snapshot into doc. It refuses a snapshot made for another object.
func (s *Store) Get(ctx context.Context, owner contract.ObjectRef, name string, doc Document) error {
	if !strings.HasPrefix(name, doc.role()+"-") {
		return fmt.Errorf("%w: %q holds no %s", ErrUnusable, name, doc.role())
	}
	var packed bytes.Buffer
	var shared string
	for i, parts := 0, 1; i < parts; i++ {
		secret, err := s.read(ctx, partName(name, i))
		if err != nil {
			return err
		}
		if secret.Labels[OwnerLabel] != owner.UID {
			return fmt.Errorf("%w: %s belongs to another object", ErrUnusable, name)
		}
		parts = intAnnotation(secret, partsAnnotation) // A wrong count fails the checksum below.
		shared = SharedSourceOf(secret)
		packed.Write(secret.Data[dataField])
	}

	plain, err := Decompress(packed.Bytes(), math.MaxInt64) // Only the operator writes snapshots.
	if err != nil {
		return fmt.Errorf("%w: %s is damaged: %w", ErrUnusable, name, err)
	}
	if err := DecodeStrictly(plain, doc, "The snapshot "+name); err != nil || shared == "" {
		return err
	}
	holder, holdsFiles := doc.(fileHolder)
	if !holdsFiles {
		return needsLaterRelease("The snapshot "+name, "it names a shared source")
	}
	files, err := s.getShared(ctx, owner.Namespace, shared)
	holder.setFiles(files)
	return err
}

// read returns a Secret of a snapshot, if it is of a known format.
func (s *Store) read(ctx context.Context, name string) (*corev1.Secret, error) {
	var secret corev1.Secret
	if err := s.Client.Get(ctx, s.key(name), &secret); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w: the Secret %s/%s is gone", ErrUnusable, s.Namespace, name)
	} else if err != nil {
		return nil, fmt.Errorf("reading snapshot %s: %w", NameOf(name), err)
	}
	return &secret, checkFormat(&secret)
}

func checkFormat(secret metav1.Object) error {
	format, err := strconv.Atoi(secret.GetAnnotations()[formatAnnotation])
	if err := cmp.Or(err, stored.CheckFormat(format, sharingFormat)); err != nil {
		return needsLaterRelease("The snapshot "+NameOf(secret.GetName()), err.Error())
	}
	return nil
}

// DecodeStrictly reads JSON from a snapshot. JSON that it does not fully understand is a *contract.Problem, since no
// retry would help. what names the JSON in the message.
func DecodeStrictly[T any](text []byte, into T, what string) error {
	if err := stored.Decode(text, into); err != nil {
		return needsLaterRelease(what, err.Error())
	}
	return nil
}

// needsLaterRelease is the problem of stored data that this release cannot read.
func needsLaterRelease(what, detail string) error {
	return contract.Problemf(contract.ReasonWorkspaceFailed,
		"%s needs a later release of Holdfast (%s). Build every image from one version.", what, detail)
}
