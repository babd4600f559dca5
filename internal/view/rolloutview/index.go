package rolloutview

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// indexedRollout is a rollout with what is asked of it for each of a thousand objects.
type indexedRollout struct {
	*holdfastv1.StackRollout

	targets  map[contract.ObjectRef]Target
	selector labels.Selector
	over     bool
	goesBack bool
	position string
}

func indexRollout(rollout *holdfastv1.StackRollout) *indexedRollout {
	indexed := &indexedRollout{
		StackRollout: rollout, targets: map[contract.ObjectRef]Target{}, selector: selectorOf(&rollout.Spec.Selector),
		over: Over(rollout), goesBack: GoesBack(rollout), position: describePosition(rollout),
	}
	for _, target := range Targets(rollout) {
		indexed.targets[target.Ref()] = target
	}
	return indexed
}

// selects reports whether the selector picks an object that accepts the rollout, be that among its targets or not.
func (r *indexedRollout) selects(o *view.Object) bool {
	return r.selector.Matches(labels.Set(o.Labels))
}

// has reports whether the object is a target, or the rollout has no targets and selects it.
func (r *indexedRollout) has(o *view.Object) bool {
	_, isTarget := r.targets[o.Ref]
	return isTarget || len(r.targets) == 0 && r.selects(o)
}

// willPromote reports whether the rollout has yet to give the object its change.
func (r *indexedRollout) willPromote(o *view.Object) bool {
	target, isTarget := r.targets[o.Ref]
	waits := !isTarget || target.In(contract.TargetSelected, contract.TargetPending)
	return !r.over && !r.goesBack && r.has(o) && waits
}

// Index reads rollouts and strategies as they are needed, and each once.
type Index struct {
	reader *view.Reader
	// wide makes it try one list of all namespaces, before it lists any by itself.
	wide       bool
	named      map[contract.ObjectRef]read[*indexedRollout]
	rollouts   map[string]read[[]*indexedRollout]
	strategies map[string]read[[]*Strategy]
}

// read is the result of a read.
type read[T any] struct {
	value T
	err   error
}

// NewIndex returns an empty Index. One that is wide is for the objects of many namespaces.
func NewIndex(r *view.Reader, wide bool) *Index {
	return &Index{
		reader: r, wide: wide, named: map[contract.ObjectRef]read[*indexedRollout]{},
		rollouts: map[string]read[[]*indexedRollout]{}, strategies: map[string]read[[]*Strategy]{},
	}
}

func once[K comparable, T any](known map[K]read[T], key K, load func() (T, error)) (T, error) {
	result, loaded := known[key]
	if !loaded {
		result.value, result.err = load()
		known[key] = result
	}
	return result.value, result.err
}

// Get reads a rollout.
func (x *Index) Get(ctx context.Context, ref contract.ObjectRef) (*holdfastv1.StackRollout, error) {
	indexed, err := x.rollout(ctx, ref)
	if err != nil {
		return nil, err
	}
	return indexed.StackRollout, nil
}

func (x *Index) rollout(ctx context.Context, ref contract.ObjectRef) (*indexedRollout, error) {
	return once(x.named, ref, func() (*indexedRollout, error) {
		rollout, err := Get(ctx, x.reader, ref.Namespace, ref.Name)
		if err != nil {
			return nil, err
		}
		return indexRollout(rollout), nil
	})
}

// rolloutsIn lists the rollouts of the namespaces that can be read, newest first.
func (x *Index) rolloutsIn(ctx context.Context, namespaces ...string) ([]*indexedRollout, error) {
	all, err := gather(x.rollouts, x.wide, namespaces, func(namespace string) (indexed []*indexedRollout, err error) {
		rollouts, err := List(ctx, x.reader, namespace)
		for _, rollout := range rollouts {
			indexed = append(indexed, indexRollout(rollout))
			x.named[Ref(rollout)] = read[*indexedRollout]{value: indexed[len(indexed)-1]}
		}
		return indexed, err
	})
	slices.SortFunc(all, func(a, b *indexedRollout) int { return newestFirst(a.StackRollout, b.StackRollout) })
	return all, err
}

func (x *Index) strategiesIn(ctx context.Context, namespaces ...string) ([]*Strategy, error) {
	return gather(x.strategies, x.wide, namespaces, func(namespace string) ([]*Strategy, error) {
		return listStrategies(ctx, x.reader, namespace)
	})
}

// gather joins the lists of some namespaces. A resource that the cluster does not serve has no items.
func gather[T metav1.Object](known map[string]read[[]T], wide bool, namespaces []string, list func(string) ([]T, error)) ([]T, error) {
	listOnce := func(namespace string) ([]T, error) {
		return once(known, namespace, func() ([]T, error) { return list(namespace) })
	}
	if wide {
		if everywhere, err := listOnce(metav1.NamespaceAll); err == nil {
			return slices.DeleteFunc(slices.Clone(everywhere), func(item T) bool { return !slices.Contains(namespaces, item.GetNamespace()) }), nil
		}
	}
	var all []T
	var failed error
	for _, namespace := range namespaces {
		items, err := listOnce(namespace)
		all = append(all, items...)
		if !apierrors.IsNotFound(err) {
			failed = errors.Join(failed, err)
		}
	}
	return all, failed
}

func newestFirst(x, y *holdfastv1.StackRollout) int {
	return cmp.Or(y.CreationTimestamp.Compare(x.CreationTimestamp.Time), cmp.Compare(y.Name, x.Name))
}

func first[T any](items []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return nil
}
