package view

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

// PollInterval is the time between reads while there is no watch.
const PollInterval = 500 * time.Millisecond

var (
	// ErrGone ends a following when what it follows has been deleted or replaced.
	ErrGone = errors.New("the object is gone")
	// ErrGaveUp ends a following when its context ends.
	ErrGaveUp = errors.New("gave up waiting")
)

// Visitor is called with each version of what is followed, until it returns true or an error.
type Visitor[T any] func(T) (done bool, err error)

// FollowObject visits an object as it is now, and then as it changes. It waits out outages of the API server, and
// polls for a user who may get the object but not watch it.
func (r *Reader) FollowObject(ctx context.Context, o *Object, visit Visitor[*Object]) error {
	decode := func(raw *unstructured.Unstructured) (*Object, error) { return newObject(o.Kind, raw) }
	return r.follow(ctx, o.Kind.Resource, o, decoding(decode, visit))
}

// Follow is FollowObject for an object of another resource, which it decodes as T.
func Follow[T any](ctx context.Context, r *Reader, resource schema.GroupVersionResource, target metav1.Object, visit Visitor[*T]) error {
	return r.follow(ctx, resource, target, decoding(decodePlain[T], visit))
}

type rawVisitor = Visitor[*unstructured.Unstructured]

func decoding[T any](decode func(*unstructured.Unstructured) (T, error), visit Visitor[T]) rawVisitor {
	return func(raw *unstructured.Unstructured) (bool, error) {
		decoded, err := decode(raw)
		if err != nil {
			return false, err
		}
		return visit(decoded)
	}
}

func (r *Reader) follow(ctx context.Context, resource schema.GroupVersionResource, target metav1.Object, visit rawVisitor) error {
	inOutage := false
	err := wait.PollUntilContextCancel(ctx, PollInterval, true, func(ctx context.Context) (bool, error) {
		raw, err := r.get(ctx, resource, target.GetNamespace(), target.GetName())
		switch {
		case ctx.Err() != nil:
			return false, ctx.Err()
		case apierrors.IsNotFound(err), err == nil && raw.GetUID() != target.GetUID():
			return false, ErrGone
		case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			return false, err
		case err == nil:
			inOutage = false
			return r.watchFrom(ctx, resource, raw, visit)
		case !inOutage && r.OnOutage != nil:
			r.OnOutage(err)
		}
		inOutage = true
		return false, nil
	})
	if wait.Interrupted(err) {
		return ErrGaveUp
	}
	return err
}

// watchFrom visits raw, and its later versions for as long as one watch lasts.
func (r *Reader) watchFrom(
	ctx context.Context, resource schema.GroupVersionResource, raw *unstructured.Unstructured, visit rawVisitor,
) (done bool, err error) {
	if done, err := visit(raw); done || err != nil {
		return done, err
	}
	watcher, err := r.Client.Resource(resource).Namespace(raw.GetNamespace()).Watch(ctx, metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector("metadata.name", raw.GetName()).String(),
		ResourceVersion: raw.GetResourceVersion(),
	})
	if err != nil {
		return false, nil // The caller polls instead.
	}
	defer watcher.Stop()
	for {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case event := <-watcher.ResultChan():
			if event.Type == watch.Deleted {
				return false, ErrGone
			}
			changed, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error {
				return false, nil // The watch has ended.
			}
			if done, err := visit(changed); done || err != nil {
				return done, err
			}
		}
	}
}
