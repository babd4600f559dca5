package lifecycle

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/gc"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/observe"
	"holdfast.dev/holdfast/controller/internal/operation"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/controller/internal/ownership"
	"holdfast.dev/holdfast/controller/internal/queue"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// discoveryLag outlasts the time between a CRD's last event and its showing in discovery.
const discoveryLag = 5 * time.Second

type (
	workQueue  = workqueue.TypedRateLimitingInterface[contract.ObjectRef]
	eventFuncs = handler.TypedFuncs[client.Object, contract.ObjectRef]
)

// Watches turns all that happens in the cluster into objects to reconcile, and into work for the collector and the
// sweep.
type Watches struct {
	// Namespace is the operator's own.
	Namespace string
	Objects   *object.Store
	Observed  *observe.Latest
	Workflows *workflow.Client
	Ownership *ownership.Registry
	Queue     *queue.Objects
	Collect   *gc.Scheduler
	Sweep     queue.Trigger

	controller ctrlcontroller.TypedController[contract.ObjectRef]
	cache      cache.Cache
	mapper     meta.RESTMapper
	// sourceKinds has each kind of Flux source that is being watched.
	sourceKinds sync.Map
}

// Setup adds the reconciler to the manager, with all its watches.
func (w *Watches) Setup(mgr manager.Manager, reconciler *Reconciler, concurrency int) (err error) {
	log := mgr.GetLogger()
	w.cache, w.mapper = mgr.GetCache(), mgr.GetRESTMapper()
	w.controller, err = ctrlcontroller.NewTyped("lifecycle", mgr, ctrlcontroller.TypedOptions[contract.ObjectRef]{
		Reconciler:              reconciler,
		MaxConcurrentReconciles: concurrency,
		// The default would take a quarter of an hour to notice that an outage is over.
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[contract.ObjectRef](50*time.Millisecond, 10*time.Second),
		LogConstructor: func(name *contract.ObjectRef) logr.Logger {
			if name == nil {
				return log
			}
			return log.WithValues("object", name.String())
		},
	})
	if err != nil {
		return err
	}
	// When Temporal goes, the objects with work to do must say so. When it comes back, it may have lost their workflows.
	w.Workflows.OnAvailability(func(ctx context.Context, available bool) {
		if available {
			w.Sweep.Fire()
		}
		w.Queue.Add(w.Objects.Find(ctx)...)
	})

	secretKind, configMapKind := schema.GroupKind{Kind: snapshot.FromSecret}, schema.GroupKind{Kind: snapshot.FromConfigMap}
	errs := []error{
		w.controller.Watch(w.Queue.Source()),
		w.watchReaders(kube.Metadata("Secret"), secretKind),
		w.watchReaders(kube.Metadata("Secret"), configMapKind), // A waiting plan's Secret has the name of its ConfigMap.
		w.watchReaders(kube.Metadata("ConfigMap"), configMapKind),
		w.watchMapped(kube.Metadata("Secret"), w.leftStackChanged),
		w.watch(kube.Metadata("Secret"), w.ownSecretHandler()),
		w.watchMapped(kube.CRDMetadata(), w.crdChanged),
		w.watchMapped(&holdfastv1.OrphanRecord{}, w.orphanChanged),
		w.watchMapped(&holdfastv1.StackOperation{}, w.operationChanged),
		w.watchRollouts(),
		w.watchStrategies(),
	}
	for _, k := range w.Objects.Kinds() {
		errs = append(errs, w.watch(k.New(), w.objectHandler(k)))
		for _, inline := range k.InlineSources {
			gvks, _, err := mgr.GetScheme().ObjectKinds(inline)
			if err != nil {
				return err
			}
			errs = append(errs, w.watchReaders(inline, gvks[0].GroupKind()))
		}
	}
	return errors.Join(errs...)
}

// WatchSourceKind watches a kind of Flux source from its first use, as its CRD need not be installed before.
func (w *Watches) WatchSourceKind(gvk schema.GroupVersionKind) error {
	w.dropUnservedVersions(gvk)
	if _, already := w.sourceKinds.LoadOrStore(gvk, true); already {
		return nil
	}
	return w.watchReaders(kube.MetadataOf(gvk), gvk.GroupKind())
}

// dropUnservedVersions ends the watches on a kind's other versions that the cluster has stopped serving, which would
// otherwise fail for ever.
func (w *Watches) dropUnservedVersions(served schema.GroupVersionKind) {
	for key := range w.sourceKinds.Range {
		other, _ := key.(schema.GroupVersionKind)
		if other == served || other.GroupKind() != served.GroupKind() {
			continue
		}
		if _, err := w.mapper.RESTMapping(other.GroupKind(), other.Version); meta.IsNoMatchError(err) {
			w.sourceKinds.Delete(other)
			_ = w.cache.RemoveInformer(context.Background(), kube.MetadataOf(other)) // A watch that stays only logs errors.
		}
	}
}

func (w *Watches) watch(of client.Object, on handler.TypedEventHandler[client.Object, contract.ObjectRef]) error {
	return w.controller.Watch(ctrlsource.TypedKind(w.cache, of, on))
}

func (w *Watches) watchMapped(of client.Object, affected handler.TypedMapFunc[client.Object, contract.ObjectRef]) error {
	return w.watch(of, handler.TypedEnqueueRequestsFromMapFunc(affected))
}

// watchReaders reconciles the objects that read something of the group and kind gk, with the name of what has changed.
func (w *Watches) watchReaders(of client.Object, gk schema.GroupKind) error {
	return w.watchMapped(of, func(ctx context.Context, changed client.Object) []contract.ObjectRef {
		return w.Objects.Find(ctx, object.Reading(gk, changed.GetNamespace(), changed.GetName()))
	})
}

// crdChanged names the objects whose source may be of the CRD's kind, and has them reconciled once more later.
func (w *Watches) crdChanged(ctx context.Context, crd client.Object) []contract.ObjectRef {
	_, group, _ := strings.Cut(crd.GetName(), ".")
	names := w.Objects.Find(ctx, object.WithSourceIn(group))
	// The queue would merge an AddAfter with the reconcile that is due now.
	time.AfterFunc(discoveryLag, func() { w.Queue.Add(names...) })
	return names
}

// orphanChanged names the prerequisites of an orphan record's deployment, whose destroys may wait for it.
func (w *Watches) orphanChanged(_ context.Context, resource client.Object) []contract.ObjectRef {
	record := orphan.Decode(*resource.(*holdfastv1.OrphanRecord)) //nolint:forcetypeassert // It is the type watched.
	w.Collect.Soon(record.Owner)                                  // Once the orphan record has gone, its snapshots can.
	return record.Deployment.Prerequisites
}

// operationChanged names the object of a StackOperation, if its kind is served.
func (w *Watches) operationChanged(_ context.Context, resource client.Object) []contract.ObjectRef {
	name := operation.StackOf(resource)
	if _, served := w.Objects.Kind(name.Kind); !served {
		return nil
	}
	return []contract.ObjectRef{name}
}
