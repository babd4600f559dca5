// Package controller observes objects and reports on them. It decides nothing.
//
// Reconciling resolves an object to its whole desired state and signals that to
// the object's workflow. The workflow answers through the activities served here.
package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/temporalconn"
)

// Kind describes a kind of object to the controller. The package of each kind makes one.
type Kind = kind.Kind

// turnStripes is enough locks that two objects seldom share one.
const turnStripes = 1024

// Options configure the controller.
type Options struct {
	// Namespace is the operator's own.
	Namespace string
	Kinds     []kind.Kind
	Temporal  temporalconn.Client

	Concurrency int
	// SweepInterval is how often an idle object's workflow is checked on, and
	// what is no longer needed is collected.
	SweepInterval time.Duration
	// SnapshotGrace protects a snapshot that is on its way into a status.
	SnapshotGrace    time.Duration
	MaxSnapshotBytes int64
	// SnapshotBudgetBytes is the size of all snapshots past which workers retain no more sources.
	SnapshotBudgetBytes int64

	GitSchemes     []string
	KnownHostsFile string
	ArtifactHost   string
	// Pools maps each pool of workers to the namespaces that may use it, or to "*".
	// The default pool is open to all unless it is listed.
	Pools map[string][]string
	// RequirePods says that workers give every run a pod of its own.
	RequirePods bool
	// AllowCrossNamespaceRefs lets the kinds that have such fields refer to other namespaces.
	AllowCrossNamespaceRefs bool
	// WatchNamespaces, if set, are the only ones in which the controller has rights.
	WatchNamespaces []string
	// EventsAddr, if set, is Flux's notification controller.
	EventsAddr string
}

// controller holds what the reconciler, the activities and the janitor share.
type controller struct {
	Options

	// cache may lag. cluster never does, and does all writes.
	cache   client.Reader
	cluster client.Client
	log     logr.Logger

	kinds     map[string]kind.Kind
	key       snapshot.Key
	snapshots *snapshot.Store
	storage   *storage
	ledgers   *ledger.Store
	sources   *source.Resolver
	events    *recorder
	metrics   *metrics
	queue     *queue
	link      *link
	claims    *claims
	sightings *sightings
	rollouts  *rollouts
	turns     keymutex.KeyMutex
	// unreported holds the objects whose last report the cluster refused.
	unreported sync.Map
	// bornNew holds the UID of each object that was first seen with no finalizer, until it has a record.
	bornNew sync.Map
	// refusedSince holds, for each object whose reconciles the cluster is refusing, the time of the first.
	refusedSince sync.Map
	// sweepNow wakes the janitor.
	sweepNow chan struct{}
}

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr manager.Manager, options Options) error {
	cluster, err := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	c := &controller{
		Options: options, cache: mgr.GetCache(), cluster: cluster, log: mgr.GetLogger(),
		ledgers:  &ledger.Store{Client: cluster, Namespace: options.Namespace},
		sweepNow: make(chan struct{}, 1), claims: newClaims(), sightings: newSightings(), turns: keymutex.NewHashed(turnStripes),
	}
	c.snapshots = &snapshot.Store{Client: cluster, Namespace: options.Namespace, MaxBytes: options.MaxSnapshotBytes, Known: c.snapshotExists, Derived: true}
	c.storage = newStorage()
	c.link = newLink(options.Temporal, c.ledgers, options.SweepInterval, c.log)

	if c.kinds, err = servedKinds(ctx, cluster, options.Kinds, c.log); err != nil {
		return err
	}
	if c.key, err = snapshot.EnsureKey(ctx, cluster, options.Namespace, nil); err != nil {
		return err
	}
	if c.events, err = newRecorder(mgr, c.kinds, options.EventsAddr); err != nil {
		return err
	}
	if c.metrics, err = newMetrics(c); err != nil {
		return err
	}
	if c.rollouts, err = c.watchRollouts(mgr); err != nil {
		return fmt.Errorf("watching rollouts: %w", err)
	}
	if c.queue, err = c.watch(ctx, mgr); err != nil {
		return fmt.Errorf("setting up watches: %w", err)
	}
	c.sources = &source.Resolver{
		Cache: c.cache, Cluster: cluster, Poller: source.NewPoller(c.queue.addSubscriber), Watch: c.queue.watchKind,
		GitSchemes: options.GitSchemes, KnownHostsFile: options.KnownHostsFile, ArtifactHost: options.ArtifactHost,
	}
	for _, k := range c.kinds {
		if k.Setup != nil {
			if err := k.Setup(mgr); err != nil {
				return fmt.Errorf("setting up the kind %s: %w", k.Name, err)
			}
		}
	}

	return errors.Join(
		c.watchOrphans(mgr),
		c.watchStorage(ctx, mgr),
		c.followProgress(ctx, mgr),
		mgr.Add(rewindGuard{cluster: cluster, namespace: options.Namespace}),
		mgr.Add(c.sources.Poller),
		mgr.Add(manager.RunnableFunc(c.events.forward)),
		mgr.Add(manager.RunnableFunc(c.serveActivities)),
		mgr.Add(manager.RunnableFunc(c.watchTemporal)),
		mgr.Add(manager.RunnableFunc(c.sweepObsolete)),
		mgr.Add(manager.RunnableFunc(c.runJanitor)),
	)
}

func (c *controller) snapshotExists(ctx context.Context, name string) bool {
	return c.cache.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, metadataOf("Secret")) == nil
}

// metadataOf stands for a core kind of which only the metadata is cached, so that
// the controller's memory holds no cluster's worth of Secrets.
func metadataOf(coreKind string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(coreKind))
	return object
}
