package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
)

const (
	// stackIndex files each operation under the object that it names.
	stackIndex = "holdfast.operation-stack"
	// maxBarred is far below what a record remembers, so that the barred operations never push one another out of it.
	maxBarred = 8
)

// Index is the index that a Queue needs.
func Index() kube.Index {
	return kube.Index{Of: &holdfastv1.StackOperation{}, Name: stackIndex, Keys: func(resource client.Object) []string {
		return []string{StackOf(resource).String()}
	}}
}

// StackOf names, without a UID, the object that a StackOperation is for.
func StackOf(resource client.Object) contract.ObjectRef {
	ref := resource.(*holdfastv1.StackOperation).Spec.StackRef //nolint:forcetypeassert // It is the type watched and indexed.
	return contract.ObjectRef{Kind: string(ref.Kind), Namespace: resource.GetNamespace(), Name: ref.Name}
}

// Queue puts each object's operations in order.
type Queue struct {
	kube.Clients
	Objects *object.Store
}

// line is the operations that name one object, in the order of their turns.
type line struct {
	// object is nil if there is none of that name.
	object     *object.Object
	operations []standing
}

// open lists the operations that may still act.
func (l line) open() []standing {
	return slices.DeleteFunc(slices.Clone(l.operations), func(s standing) bool { return s.end != nil })
}

// Of returns what the object's workflow is to know of its operations.
func (q *Queue) Of(ctx context.Context, o *object.Object) (queue contract.OperationQueue, err error) {
	resources, err := q.list(ctx, o.Ref)
	if err != nil || len(resources) == 0 {
		return queue, err
	}
	l, err := q.lineUp(ctx, o.Ref, resources, o)
	if err != nil || l.object == nil || l.object.Ref != o.Ref {
		return queue, cmp.Or(err, errReplaced)
	}
	// Nothing may run from a spec that is only partly decoded, as its rules for approval may be what is missing.
	if open := l.open(); len(open) > 0 && !o.Spec.PartlyDecoded {
		queue.Next, queue.More = &open[0].asked, len(open) > 1
	}
	for _, s := range slices.Backward(l.operations) {
		if s.barredFrom(o) && len(queue.Barred) < maxBarred {
			queue.Barred = append(queue.Barred, s.asked.Key())
		}
	}
	return queue, nil
}

var errReplaced = errors.New("the object has just been deleted")

// Admit reports whether the operation that a record has taken up may begin an attempt: it still exists, and is bound to
// this very object.
func (q *Queue) Admit(ctx context.Context, o *object.Object, active contract.ActiveOperation) (bool, error) {
	var resource holdfastv1.StackOperation
	if err := q.Cluster.Get(ctx, client.ObjectKey{Namespace: o.Ref.Namespace, Name: active.Name}, &resource); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	s := judge(&resource, o)
	if s.asked.UID != active.UID || resource.DeletionTimestamp != nil || s.end != nil {
		return false, nil
	}
	return true, q.annotate(ctx, s)
}

func (q *Queue) list(ctx context.Context, ref contract.ObjectRef) ([]holdfastv1.StackOperation, error) {
	var list holdfastv1.StackOperationList
	if err := q.Cache.List(ctx, &list, client.InNamespace(ref.Namespace), client.MatchingFields{stackIndex: ref.String()}); err != nil {
		return nil, fmt.Errorf("listing the StackOperations of %s: %w", ref, err)
	}
	// Another's finalizer, or a deletion in the foreground, may keep an operation that has been withdrawn.
	return slices.DeleteFunc(list.Items, func(o holdfastv1.StackOperation) bool { return o.DeletionTimestamp != nil }), nil
}

// lineUp judges the operations by the cached object, and by the live one before it ends any for what the object lacks.
func (q *Queue) lineUp(
	ctx context.Context, name contract.ObjectRef, resources []holdfastv1.StackOperation, cached *object.Object,
) (line, error) {
	l := newLine(resources, cached)
	if !slices.ContainsFunc(l.operations, func(s standing) bool { return s.doubted }) {
		return l, nil
	}
	live, err := q.get(ctx, q.Cluster, name)
	return newLine(resources, live), err
}

// get returns nil if no object has the name.
func (q *Queue) get(ctx context.Context, from client.Reader, name contract.ObjectRef) (*object.Object, error) {
	if _, served := q.Objects.Kind(name.Kind); !served {
		return nil, nil
	}
	o, err := q.Objects.Get(ctx, from, name.WithoutUID())
	return o, object.IgnoreGone(err)
}

// newLine puts first the operation that has been taken up, and then the oldest.
func newLine(resources []holdfastv1.StackOperation, o *object.Object) line {
	l := line{object: o}
	for i := range resources {
		l.operations = append(l.operations, judge(&resources[i], o))
	}
	waits := func(s standing) int {
		if o != nil && s.takenUpBy(o.Record) {
			return 0
		}
		return 1
	}
	slices.SortFunc(l.operations, func(a, b standing) int {
		byVersion, _ := resourceversion.CompareResourceVersion(a.version, b.version) // Without versions, the names decide.
		return cmp.Or(waits(a)-waits(b),
			a.resource.CreationTimestamp.Compare(b.resource.CreationTimestamp.Time), byVersion, cmp.Compare(a.asked.Name, b.asked.Name))
	})
	return l
}

// annotate writes the operation's binding, unless it is there.
func (q *Queue) annotate(ctx context.Context, s standing) error {
	wanted := s.binding()
	if s.resource.Annotations[holdfastv1.BindingAnnotation] == wanted {
		return nil
	}
	before := s.resource.DeepCopy()
	metav1.SetMetaDataAnnotation(&s.resource.ObjectMeta, holdfastv1.BindingAnnotation, wanted)
	if err := q.Cluster.Patch(ctx, s.resource, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("annotating the StackOperation %s: %w", s.asked.Name, err)
	}
	return nil
}
