// Package view is the base of the read model: an object's present state, plan and outputs. It and the packages below it
// read through the Kubernetes client of a Reader, and so with the rights of that client's user.
//
// They return typed values and errors, and leave printing and the spelling of commands to a front end. Terminal escapes
// and other control characters are removed from all text that comes from the cluster, except where a comment says so.
package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
)

// Reader reads the cluster for one user. It caches nothing, and is safe for concurrent use.
type Reader struct {
	Client dynamic.Interface
	// Now is the clock, normally time.Now.
	Now func() time.Time
	// OnOutage, if set, gets the first error of each outage that is waited out while something is followed.
	OnOutage func(error)
}

// Scope selects what to list.
type Scope struct {
	// Namespace is empty for all namespaces.
	Namespace string
	// Selector is a label selector, and Fields a field selector.
	Selector, Fields string
}

// Get returns whichever object has the reference's name now. It ignores the reference's UID.
func (r *Reader) Get(ctx context.Context, ref contract.ObjectRef) (*Object, error) {
	kind, known := kinds.Named(ref.Kind)
	if !known {
		return nil, Errorf(UnknownKind, Action{}, "unknown kind %q", ref.Kind)
	}
	raw, err := r.get(ctx, kind.Resource, ref.Namespace, ref.Name)
	if err != nil {
		return nil, err
	}
	return newObject(kind, raw)
}

// Find returns the only object of that name among the candidate kinds. It passes over kinds that the user may not
// read, unless that is all of them.
func (r *Reader) Find(ctx context.Context, candidates []kinds.Kind, namespace, name string) (*Object, error) {
	var found *Object
	var denied []error
	for _, kind := range candidates {
		o, err := r.Get(ctx, contract.ObjectRef{Kind: kind.Name, Namespace: namespace, Name: name})
		switch {
		case apierrors.IsNotFound(err): // A kind that the cluster does not serve gives this error too.
		case apierrors.IsForbidden(err):
			denied = append(denied, err)
		case err != nil:
			return nil, err
		case found != nil:
			return nil, Errorf(Ambiguous, Action{}, "%q is ambiguous; say %s or %s", name, ShortName(found.Ref), ShortName(o.Ref))
		default:
			found = o
		}
	}
	switch {
	case found != nil:
		return found, nil
	case len(denied) > 0 && len(denied) == len(candidates):
		return nil, denied[0]
	}
	return nil, &NotFoundError{Namespace: namespace, Name: name, Denied: denied}
}

// Listing is the result of List.
type Listing struct {
	// Objects are sorted by namespace and name.
	Objects []*Object
	// Forbidden are the kinds that were left out because the user may not list them.
	Forbidden []kinds.Kind
}

// List returns the objects of every kind in the scope. It fails if no kind at all can be listed.
func (r *Reader) List(ctx context.Context, scope Scope) (Listing, error) {
	var listing Listing
	var denied error
	listedAny := false
	for _, kind := range kinds.All() {
		items, err := r.list(ctx, kind.Resource, scope)
		switch {
		case apierrors.IsNotFound(err):
			continue
		case apierrors.IsForbidden(err):
			denied = cmp.Or(denied, err)
			listing.Forbidden = append(listing.Forbidden, kind)
			continue
		case err != nil:
			return Listing{}, err
		}
		listedAny = true
		for i := range items {
			o, err := newObject(kind, &items[i])
			if err != nil {
				return Listing{}, err
			}
			listing.Objects = append(listing.Objects, o)
		}
	}
	switch {
	case !listedAny && denied != nil:
		return Listing{}, denied
	case !listedAny:
		return Listing{}, Errorf(NotInstalled, Action{}, "the cluster serves none of Holdfast's kinds")
	}
	slices.SortStableFunc(listing.Objects, func(x, y *Object) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	return listing, nil
}

func (r *Reader) get(ctx context.Context, from schema.GroupVersionResource, namespace, name string) (*unstructured.Unstructured, error) {
	return r.Client.Resource(from).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
}

func (r *Reader) list(ctx context.Context, from schema.GroupVersionResource, scope Scope) ([]unstructured.Unstructured, error) {
	options := metav1.ListOptions{LabelSelector: scope.Selector, FieldSelector: scope.Fields}
	list, err := r.Client.Resource(from).Namespace(scope.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// GetAs reads an object of any resource, and decodes it as T.
func GetAs[T any](ctx context.Context, r *Reader, from schema.GroupVersionResource, namespace, name string) (*T, error) {
	raw, err := r.get(ctx, from, namespace, name)
	if err != nil {
		return nil, err
	}
	return decodePlain[T](raw)
}

// ListAs lists the objects of any resource, and decodes each as T.
func ListAs[T any](ctx context.Context, r *Reader, from schema.GroupVersionResource, scope Scope) ([]*T, error) {
	items, err := r.list(ctx, from, scope)
	if err != nil {
		return nil, err
	}
	decoded := make([]*T, len(items))
	for i := range items {
		if decoded[i], err = decodePlain[T](&items[i]); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}
