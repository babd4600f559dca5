package queries

import (
	"context"
	"encoding/json"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/refusal"
)

const (
	// writeTimeout bounds the writes for one answer. They go on if the query is deleted, so that none has an unknown outcome.
	writeTimeout = 20 * time.Second
	// storedOverhead is about what etcd stores for an object beside its content.
	storedOverhead = 2 << 10
)

// store creates an answer's objects, and then writes the status that names them. It returns the objects that it created,
// and the size of all that it stored. It never changes an object that exists.
func (r *Reconciler) store(ctx context.Context, query *holdfastv1.StackQuery, a answer) (stored []client.Object, size int64) {
	if ctx.Err() != nil {
		return nil, 0
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	owner := metav1.OwnerReference{APIVersion: holdfastv1.GroupVersion.String(), Kind: "StackQuery", Name: query.Name, UID: query.UID}
	for _, object := range a.objects {
		object.SetNamespace(query.Namespace)
		object.SetOwnerReferences([]metav1.OwnerReference{owner})
		kind, err := r.Cluster.GroupVersionKindFor(object)
		if err == nil {
			err = r.Cluster.Create(ctx, object)
		}
		if err != nil {
			a.status = unanswered(holdfastv1.QueryFailed, "the controller cannot store the answer: %v", err).status
			break
		}
		created := kube.MetadataOf(kind)
		created.Namespace, created.Name, created.UID = object.GetNamespace(), object.GetName(), object.GetUID()
		stored, size = append(stored, created), size+sizeOf(object)
	}

	err := r.writeStatus(ctx, query, a.status)
	if refusal.Is(err) {
		a.status = unanswered(holdfastv1.QueryFailed, "the controller cannot store the answer: %v", err).status
		err = r.writeStatus(ctx, query, a.status)
	}
	if err != nil {
		r.Log.Error(err, "Cannot answer a StackQuery", "query", client.ObjectKeyFromObject(query))
	}
	return stored, size + sizeOf(a.status)
}

func sizeOf(content any) int64 {
	encoded, _ := json.Marshal(content) // The API server has taken it, or will refuse it.
	return int64(len(encoded)) + storedOverhead
}

// writeStatus writes nothing to a query that is being deleted, or to a later one of the same name.
func (r *Reconciler) writeStatus(ctx context.Context, query *holdfastv1.StackQuery, status holdfastv1.StackQueryStatus) error {
	live := query.DeepCopy() // The caller keeps its query for long, and should not keep the answer with it.
	return client.IgnoreNotFound(retry.OnError(retry.DefaultBackoff, mayPass, func() error {
		if live == nil {
			read := &holdfastv1.StackQuery{}
			if err := r.Cluster.Get(ctx, client.ObjectKeyFromObject(query), read); err != nil {
				return err
			}
			live = read
		}
		written := live
		if live = nil; written.UID != query.UID || written.DeletionTimestamp != nil {
			return nil
		}
		written.Status = status
		return r.Cluster.Status().Update(ctx, written)
	}))
}

func mayPass(err error) bool { return !apierrors.IsNotFound(err) && !refusal.Is(err) }

// withdraw empties the status of a query that someone's finalizer keeps, so that its answer does not outlast its time.
func (r *Reconciler) withdraw(ctx context.Context, query *holdfastv1.StackQuery) error {
	if query.Status.Result == "" {
		return nil
	}
	query.Status = holdfastv1.StackQueryStatus{}
	return client.IgnoreNotFound(r.Cluster.Status().Update(ctx, query))
}

// remove deletes an answer's objects. The garbage collector would too, but later, and not if the query's deletion
// orphaned them.
func (r *Reconciler) remove(ctx context.Context, stored []client.Object) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	for _, object := range stored {
		err := retry.OnError(retry.DefaultBackoff, mayPass, func() error {
			return r.Cluster.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
		})
		if client.IgnoreNotFound(err) != nil {
			r.Log.Error(err, "Cannot delete the answer to a StackQuery", "object", client.ObjectKeyFromObject(object))
		}
	}
}
