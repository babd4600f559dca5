package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
)

type workQueue = workqueue.TypedRateLimitingInterface[contract.ObjectRef]

// queue turns all that happens in the cluster into objects to look at again.
type queue struct {
	c          *controller
	controller ctrlcontroller.TypedController[contract.ObjectRef]
	cache      cache.Cache
	// work is set once the controller has started. Until then nothing need be
	// added, as it starts by looking at everything.
	work    atomic.Pointer[workQueue]
	watched sync.Map
}

func (c *controller) watch(ctx context.Context, mgr manager.Manager) (*queue, error) {
	q := &queue{c: c, cache: mgr.GetCache()}
	var err error
	q.controller, err = ctrlcontroller.NewTyped("lifecycle", mgr, ctrlcontroller.TypedOptions[contract.ObjectRef]{
		Reconciler:              c,
		MaxConcurrentReconciles: c.Concurrency,
		// The default would take a quarter of an hour to notice that an outage is over.
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[contract.ObjectRef](50*time.Millisecond, 10*time.Second),
		LogConstructor: func(ref *contract.ObjectRef) logr.Logger {
			if ref == nil {
				return c.log
			}
			return c.log.WithValues("object", ref.String())
		},
	})
	if err != nil {
		return nil, err
	}

	errs := []error{
		q.controller.Watch(ctrlsource.TypedFunc[contract.ObjectRef](func(_ context.Context, work workQueue) error {
			q.work.Store(&work)
			return nil
		})),
		q.watchReads(metadataOf("Secret"), schema.GroupKind{Kind: "Secret"}),
		// A waiting plan's Secret has the name of its ConfigMap.
		q.watchReads(metadataOf("Secret"), schema.GroupKind{Kind: "ConfigMap"}),
		q.watchReads(metadataOf("ConfigMap"), schema.GroupKind{Kind: "ConfigMap"}),
		q.watchOwnSecrets(),
		q.on(crdMetadata(), q.crdChanged),
		q.on(&holdfastv1.OrphanRecord{}, func(_ context.Context, object client.Object) []contract.ObjectRef {
			o := newOrphan(*object.(*holdfastv1.OrphanRecord)) //nolint:forcetypeassert // It is the type watched.
			// Once the record has gone, its snapshots can.
			c.storage.settled.AddAfter(o.owner, storagePause)
			return o.deployment.Prerequisites
		}),
	}
	for _, k := range c.kinds {
		errs = append(errs, q.watchObjects(k),
			mgr.GetFieldIndexer().IndexField(ctx, k.New(), relations, func(object client.Object) []string { return indexKeys(newSubject(k, object)) }))
		for _, inline := range k.InlineSources {
			kinds, _, err := mgr.GetScheme().ObjectKinds(inline)
			if err != nil {
				return nil, err
			}
			errs = append(errs, q.watchReads(inline, kinds[0].GroupKind()))
		}
	}
	return q, errors.Join(errs...)
}

func (q *queue) on(object client.Object, affected handler.TypedMapFunc[client.Object, contract.ObjectRef]) error {
	return q.controller.Watch(ctrlsource.TypedKind(q.cache, object, handler.TypedEnqueueRequestsFromMapFunc(affected)))
}

// discoveryLag outlasts the time between a CRD's last event and its showing in discovery.
const discoveryLag = 5 * time.Second

// crdChanged names the objects whose source may be of the CRD's kind, and looks at them once more later.
func (q *queue) crdChanged(ctx context.Context, crd client.Object) []contract.ObjectRef {
	_, group, _ := strings.Cut(crd.GetName(), ".")
	refs := q.find(ctx, groupKey(group))
	// Not AddAfter, which the queue would merge with the look that is due now.
	time.AfterFunc(discoveryLag, func() { q.add(refs...) })
	return refs
}

// watchReads looks again at the objects that read one of this kind.
func (q *queue) watchReads(object client.Object, kind schema.GroupKind) error {
	return q.on(object, func(ctx context.Context, changed client.Object) []contract.ObjectRef {
		return q.find(ctx, readsKey(kind, changed.GetNamespace(), changed.GetName()))
	})
}

// watchKind watches a kind of source from its first use.
func (q *queue) watchKind(kind schema.GroupVersionKind) error {
	if _, already := q.watched.LoadOrStore(kind, true); already {
		return nil
	}
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return q.watchReads(object, kind.GroupKind())
}

// watchObjects looks again at an object that has changed, and at those that it concerns.
func (q *queue) watchObjects(k kind.Kind) error {
	touch := func(ctx context.Context, work workQueue, s *subject, self bool) {
		affected := slices.Concat(deployedPrerequisites(s), q.find(ctx, prerequisiteKey(s.ref)), q.find(ctx, leavingKey(s)))
		for _, identity := range identities(s) {
			affected = append(affected, q.find(ctx, identityKey(identity))...)
		}
		for _, ref := range affected {
			if ref != named(s.ref) {
				work.Add(ref)
			}
		}
		if self {
			work.Add(named(s.ref))
		}
		for _, frozen := range s.releases.Pins {
			q.c.rollouts.add(frozen.Rollout)
		}
	}
	return q.controller.Watch(ctrlsource.TypedKind(q.cache, k.New(), handler.TypedFuncs[client.Object, contract.ObjectRef]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[client.Object], work workQueue) {
			touch(ctx, work, newSubject(k, e.Object), true)
		},
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[client.Object], work workQueue) {
			gone := newSubject(k, e.Object)
			q.c.storage.settled.AddAfter(gone.ref, storagePause)
			touch(ctx, work, gone, true)
		},
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[client.Object], work workQueue) {
			before, after := newSubject(k, e.ObjectOld), newSubject(k, e.ObjectNew)
			related := !slices.Equal(indexKeys(before), indexKeys(after))
			if related {
				touch(ctx, work, before, false)
			}
			wentBack := before.ref == after.ref && before.stored != after.stored && (after.stored.UID != after.ref.UID || after.stored.Sequence < before.record.Sequence)
			if wentBack {
				q.c.link.doubt(after.ref, "")
			}
			touch(ctx, work, after, related || wentBack || concernsItself(before, after))
		},
	}))
}

// concernsItself is false of most status writes, which tell the workflow nothing new.
func concernsItself(before, after *subject) bool {
	return after.deleting() || before.ref != after.ref ||
		before.object.GetGeneration() != after.object.GetGeneration() ||
		before.record.IsIdle() && !after.record.IsIdle() ||
		after.staged() && (after.releases.Token != before.releases.Token || after.releasesLag()) ||
		!maps.Equal(before.object.GetAnnotations(), after.object.GetAnnotations()) ||
		len(before.object.GetFinalizers()) > len(after.object.GetFinalizers())
}

// find names the objects filed under a key.
func (q *queue) find(ctx context.Context, key string) []contract.ObjectRef {
	return q.names(ctx, matching(key))
}

func (q *queue) names(ctx context.Context, options ...client.ListOption) []contract.ObjectRef {
	found, err := q.c.list(ctx, append(options, client.UnsafeDisableDeepCopy)...)
	if err != nil && ctx.Err() == nil {
		q.c.log.Error(err, "Cannot find the objects that a change concerns; the sweep will")
	}
	refs := make([]contract.ObjectRef, len(found))
	for i, s := range found {
		refs[i] = named(s.ref)
	}
	return refs
}

func (q *queue) add(refs ...contract.ObjectRef) {
	if work := q.work.Load(); work != nil {
		for _, ref := range refs {
			(*work).Add(ref)
		}
	}
}

func (q *queue) addMatching(ctx context.Context, key string) { q.add(q.find(ctx, key)...) }
func (q *queue) addAll(ctx context.Context)                  { q.add(q.names(ctx)...) }

// subscriber is an object's name to the git poller.
func subscriber(ref contract.ObjectRef) string {
	return ref.Kind + "/" + ref.Namespace + "/" + ref.Name
}

func (q *queue) addSubscriber(name string) {
	parts := strings.Split(name, "/")
	q.add(contract.ObjectRef{Kind: parts[0], Namespace: parts[1], Name: parts[2]})
}
