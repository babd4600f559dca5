package object

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/internal/contract"
)

// ErrGone says that an object does not exist, or has been finalized.
var ErrGone = errors.New("the object is gone")

// IgnoreGone returns nil for ErrGone and for the API server's NotFound.
func IgnoreGone(err error) error {
	if errors.Is(err, ErrGone) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// lockStripes is enough locks that two objects seldom share one.
const lockStripes = 1024

// Store reads objects of all served kinds, and changes their metadata.
type Store struct {
	clients kube.Clients
	kinds   []kind.Kind
	log     logr.Logger
	locks   keymutex.KeyMutex
}

// NewStore returns a Store of the served kinds. Its List and Find need Indexes to be registered.
func NewStore(clients kube.Clients, served []kind.Kind, log logr.Logger) *Store {
	return &Store{clients: clients, kinds: served, log: log, locks: keymutex.NewHashed(lockStripes)}
}

// Kinds lists the served kinds.
func (s *Store) Kinds() []kind.Kind { return s.kinds }

// Kind returns the named kind, or the zero Kind if it is not served.
func (s *Store) Kind(name string) (k kind.Kind, served bool) {
	i := slices.IndexFunc(s.kinds, func(k kind.Kind) bool { return k.Name == name })
	if i < 0 {
		return kind.Kind{}, false
	}
	return s.kinds[i], true
}

// Get reads an object from the cache or the cluster, or returns ErrGone. A ref with no UID matches any object of that
// name.
func (s *Store) Get(ctx context.Context, from client.Reader, ref contract.ObjectRef) (*Object, error) {
	k, served := s.Kind(ref.Kind)
	if !served {
		return nil, fmt.Errorf("the kind %s is not served", ref.Kind)
	}
	resource := k.New()
	if err := from.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, resource); apierrors.IsNotFound(err) {
		return nil, ErrGone
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	o := New(k, resource)
	if o.finalized() || ref.UID != "" && ref.UID != o.Ref.UID {
		return nil, ErrGone
	}
	return o, nil
}

// Cached is Get from the cache.
func (s *Store) Cached(ctx context.Context, ref contract.ObjectRef) (*Object, error) {
	return s.Get(ctx, s.clients.Cache, ref)
}

// Live is Get from the cluster.
func (s *Store) Live(ctx context.Context, ref contract.ObjectRef) (*Object, error) {
	return s.Get(ctx, s.clients.Cluster, ref)
}

// WithLive calls act with the object as the cluster has it now, and again after a conflict. Calls for one
// object exclude each other, because a conflict on the object would not undo what act has written beside it.
func (s *Store) WithLive(ctx context.Context, ref contract.ObjectRef, act func(*Object) error) error {
	s.locks.LockKey(ref.String())
	defer func() { _ = s.locks.UnlockKey(ref.String()) }() // It never fails.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		o, err := s.Live(ctx, ref)
		if err != nil {
			return err
		}
		return act(o)
	})
}

// List returns the cached objects, of every kind, that match.
func (s *Store) List(ctx context.Context, options ...client.ListOption) ([]*Object, error) {
	var found []*Object
	for _, k := range s.kinds {
		list := k.NewList()
		if err := s.clients.Cache.List(ctx, list, options...); err != nil {
			return nil, fmt.Errorf("listing %s objects: %w", k.Name, err)
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			if o := New(k, item.(client.Object)); !o.finalized() { //nolint:forcetypeassert // The list is of the kind's own type.
				found = append(found, o)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Find is List for a caller that only wants the objects reconciled. It returns their names without
// UIDs, and only logs an error, since every object is also reconciled at the sweep's interval.
func (s *Store) Find(ctx context.Context, options ...client.ListOption) []contract.ObjectRef {
	found, err := s.List(ctx, append(options, client.UnsafeDisableDeepCopy)...)
	if err != nil && ctx.Err() == nil {
		s.log.Error(err, "Cannot find the objects that a change concerns; the sweep will")
	}
	names := make([]contract.ObjectRef, len(found))
	for i, o := range found {
		names[i] = o.Ref.WithoutUID()
	}
	return names
}

// Patch writes what change does to the object's metadata, unless change reports that it did nothing.
// It fails with a conflict if the object has changed since it was read.
func (s *Store) Patch(ctx context.Context, o *Object, change func(client.Object) (changed bool)) error {
	before := o.Resource.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the type of its original.
	if !change(o.Resource) {
		return nil
	}
	return s.clients.Cluster.Patch(ctx, o.Resource, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// AddFinalizer adds Holdfast's finalizer, and removes those by which the replaced operator ordered deletions.
func (s *Store) AddFinalizer(ctx context.Context, o *Object) error {
	return s.patchFinalizers(ctx, o, func(resource client.Object) (changed bool) {
		for _, name := range slices.Clone(resource.GetFinalizers()) {
			if prefix := o.Kind.ObsoleteFinalizers; prefix != "" && strings.HasPrefix(name, prefix) {
				changed = controllerutil.RemoveFinalizer(resource, name) || changed
			}
		}
		return controllerutil.AddFinalizer(resource, o.Kind.Finalizer) || changed
	})
}

// RemoveFinalizer removes Holdfast's finalizer.
func (s *Store) RemoveFinalizer(ctx context.Context, o *Object) error {
	return s.patchFinalizers(ctx, o, func(resource client.Object) bool {
		return controllerutil.RemoveFinalizer(resource, o.Kind.Finalizer)
	})
}

func (s *Store) patchFinalizers(ctx context.Context, o *Object, change func(client.Object) bool) error {
	if err := s.Patch(ctx, o, change); err != nil {
		return fmt.Errorf("changing the finalizers of %s: %w", o.Ref, err)
	}
	return nil
}
