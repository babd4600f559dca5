// Package parts constructs the parts of the controller and connects them, for package controller and for tests.
package parts

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"holdfast.dev/holdfast/controller/internal/archiver"
	"holdfast.dev/holdfast/controller/internal/begin"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/finalize"
	"holdfast.dev/holdfast/controller/internal/gc"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/metrics"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/observe"
	"holdfast.dev/holdfast/controller/internal/obstacle"
	"holdfast.dev/holdfast/controller/internal/operation"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/controller/internal/orphandestroy"
	"holdfast.dev/holdfast/controller/internal/ownership"
	"holdfast.dev/holdfast/controller/internal/placement"
	"holdfast.dev/holdfast/controller/internal/prerequisite"
	"holdfast.dev/holdfast/controller/internal/promotion"
	"holdfast.dev/holdfast/controller/internal/publish"
	"holdfast.dev/holdfast/controller/internal/queue"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/controller/internal/report"
	"holdfast.dev/holdfast/controller/internal/resolve"
	"holdfast.dev/holdfast/controller/internal/retention"
	"holdfast.dev/holdfast/controller/internal/rollouts"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/controller/internal/statesecret"
	"holdfast.dev/holdfast/controller/internal/status"
	"holdfast.dev/holdfast/controller/internal/ticket"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/temporalconn"
)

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
	// LogBudgetBytes is the room in etcd for the logs of all runs.
	LogBudgetBytes int64
	// StateBackupRetention is how long the state from before a StackOperation is kept.
	StateBackupRetention time.Duration

	// Archive is nil if there is none. ArchiveRetention is how long it keeps a run; zero is for ever.
	Archive          *archive.Store
	ArchiveRetention time.Duration
	// OutboxBudgetBytes is the most that may wait in etcd for the archive.
	OutboxBudgetBytes int64

	GitSchemes     []string
	GitMirrors     map[string]string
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
	// DoctorPort, unless it is zero, is the loopback port at which `holdfast doctor` is answered.
	DoctorPort int
}

// Environment is what the parts get from the cluster at the start.
type Environment struct {
	kube.Clients

	Served []kind.Kind
	Key    snapshot.Key
	Events events.Emitter
	Log    logr.Logger
}

// Parts has one value for each job. Each part is given just those that it uses, and never Parts itself.
type Parts struct {
	Environment

	Options  Options
	Queue    *queue.Objects
	SweepNow queue.Trigger
	Refusals *refusal.Tracker
	Observed *observe.Latest
	Runs     *metrics.Runs

	Objects   *object.Store
	Snapshots *snapshot.Store
	Ledgers   *ledger.Store
	Placement placement.Rules
	Retention *retention.Checker
	Workflows *workflow.Client
	States    *statesecret.Keeper
	Tickets   *ticket.Issuer
	Status    *status.Writer
	Orphans   *orphan.Writer
	Ownership *ownership.Registry
	// Outbox is nil if there is no archive.
	Outbox *archive.Outbox

	Budget      *gc.Budget
	Collector   *gc.Collector
	CollectSoon *gc.Scheduler
	Archiver    *archiver.Archiver

	Sources       *source.Resolver
	Resolver      *resolve.Resolver
	Obstacles     *obstacle.Finder
	Publisher     *publish.Publisher
	Prerequisites *prerequisite.Checker
	Promotions    *promotion.Keeper
	Operations    *operation.Queue
	Observer      *observe.Observer

	Report        *report.Handler
	Begin         *begin.Handler
	Finalize      *finalize.Handler
	OrphanDestroy *orphandestroy.Activities
	Rollouts      *rollouts.Activities
}

// New makes the parts, each after those that it uses. It does no I/O.
func New(e Environment, options Options) *Parts {
	p := &Parts{
		Environment: e, Options: options,
		Queue: &queue.Objects{}, SweepNow: queue.NewTrigger(), Refusals: &refusal.Tracker{}, Observed: &observe.Latest{}, Runs: metrics.NewRuns(),
	}
	p.wireStores()
	p.wireCollection()
	p.wireObservation()
	p.wireActivities()
	return p
}

func (p *Parts) wireStores() {
	o := p.Options
	p.Objects = object.NewStore(p.Clients, p.Served, p.Log)
	p.Snapshots = &snapshot.Store{
		Client: p.Cluster, Namespace: p.Namespace, MaxBytes: o.MaxSnapshotBytes, Derived: true,
		Known: func(ctx context.Context, name string) bool { return p.CachedSecret(ctx, p.Namespace, name) != nil },
	}
	p.Ledgers = &ledger.Store{Client: p.Cluster, Namespace: p.Namespace}
	if o.Archive != nil {
		p.Outbox = &archive.Outbox{Client: p.Cluster, Namespace: p.Namespace}
	}
	p.Placement = placement.Rules{
		Namespace: p.Namespace, Pools: o.Pools, RequirePods: o.RequirePods, AllowCrossNamespaceRefs: o.AllowCrossNamespaceRefs,
	}
	p.Retention = &retention.Checker{Clients: p.Clients, Snapshots: p.Snapshots}
	p.Workflows = workflow.NewClient(o.Temporal, p.Ledgers, o.SweepInterval, p.Log)
	p.States = &statesecret.Keeper{Clients: p.Clients, Objects: p.Objects, Ledgers: p.Ledgers, CopyOnly: len(o.WatchNamespaces) > 0}
	p.Tickets = &ticket.Issuer{Cache: p.Cache, Objects: p.Objects, Snapshots: p.Snapshots, Ledgers: p.Ledgers}
	p.Status = &status.Writer{
		Cluster: p.Cluster, Objects: p.Objects, Snapshots: p.Snapshots, Retention: p.Retention, Events: p.Events, Log: p.Log,
	}
	p.Orphans = &orphan.Writer{
		Clients: p.Clients, Objects: p.Objects, Ledgers: p.Ledgers, States: p.States, Retention: p.Retention, Placement: p.Placement,
		Events: p.Events, Log: p.Log,
	}
	p.Ownership = &ownership.Registry{
		Clients: p.Clients, Objects: p.Objects, Snapshots: p.Snapshots, States: p.States, Orphans: p.Orphans, Placement: p.Placement,
		Workflow: p.Workflows.State, Claims: ownership.NewClaims(), Log: p.Log,
	}
}

func (p *Parts) wireCollection() {
	o := p.Options
	p.Budget = &gc.Budget{
		Snapshots: p.Snapshots, Limit: o.SnapshotBudgetBytes, Tally: snapshot.NewTally(),
		Interval: o.SweepInterval, Sweep: p.SweepNow, Log: p.Log,
	}
	p.Collector = &gc.Collector{
		Clients: p.Clients, Objects: p.Objects, Snapshots: p.Snapshots, Ledgers: p.Ledgers, Retention: p.Retention, Budget: p.Budget,
		Workflow: p.Workflows.State, StatusBehind: p.Status.Behind, Grace: o.SnapshotGrace, BackupRetention: o.StateBackupRetention,
		Log: p.Log,
	}
	p.CollectSoon = gc.NewScheduler(p.Collector, p.Orphans)
	p.Archiver = &archiver.Archiver{
		Cluster: p.Cluster, Namespace: p.Namespace, Store: o.Archive, Grace: o.SnapshotGrace, BudgetBytes: o.OutboxBudgetBytes,
		Log: p.Log,
	}
}

func (p *Parts) wireObservation() {
	o := p.Options
	p.Sources = &source.Resolver{
		Cache: p.Cache, Cluster: p.Cluster, Poller: resolve.NewPoller(p.Queue),
		GitSchemes: o.GitSchemes, GitMirrors: o.GitMirrors, KnownHostsFile: o.KnownHostsFile, ArtifactHost: o.ArtifactHost,
	}
	p.Resolver = &resolve.Resolver{
		Cluster: p.Cluster, Objects: p.Objects, Sources: p.Sources, Snapshots: p.Snapshots, Retention: p.Retention, Placement: p.Placement,
		Key: p.Key,
	}
	p.Obstacles = &obstacle.Finder{Clients: p.Clients, Snapshots: p.Snapshots, Placement: p.Placement}
	p.Publisher = &publish.Publisher{Clients: p.Clients, Objects: p.Objects, Snapshots: p.Snapshots, Status: p.Status, Events: p.Events}
	p.Prerequisites = &prerequisite.Checker{Clients: p.Clients, Objects: p.Objects, Resolver: p.Resolver}
	p.Promotions = &promotion.Keeper{
		Cache: p.Cache, Objects: p.Objects, Snapshots: p.Snapshots, Resolver: p.Resolver, Retention: p.Retention, Placement: p.Placement,
		Status: p.Status, Events: p.Events,
	}
	p.Operations = &operation.Queue{Clients: p.Clients, Objects: p.Objects}
	p.Observer = &observe.Observer{
		Resolver: p.Resolver, Placement: p.Placement, Ownership: p.Ownership, Prerequisites: p.Prerequisites, Promotions: p.Promotions,
		Publisher: p.Publisher, Obstacles: p.Obstacles, Retention: p.Retention, Refusals: p.Refusals, Operations: p.Operations, Events: p.Events,
	}
}

func (p *Parts) wireActivities() {
	recorder := &report.RunRecorder{Cluster: p.Cluster, Objects: p.Objects, Outbox: p.Outbox, Log: p.Log}
	p.Report = &report.Handler{
		Objects: p.Objects, Status: p.Status, Publisher: p.Publisher, Tickets: p.Tickets, States: p.States, Ownership: p.Ownership,
		Observed: p.Observed, Workflows: p.Workflows, Queue: p.Queue, Collect: p.CollectSoon, Events: p.Events, Runs: p.Runs,
		Recorder: recorder,
	}
	p.Begin = &begin.Handler{
		Reports: p.Report, Obstacles: p.Obstacles, Ownership: p.Ownership, Orphans: p.Orphans, States: p.States, Tickets: p.Tickets,
		Operations: p.Operations,
	}
	p.Finalize = &finalize.Handler{
		Reports: p.Report, Objects: p.Objects, Status: p.Status, Ledgers: p.Ledgers, Ownership: p.Ownership, Orphans: p.Orphans,
		States: p.States, Retention: p.Retention, Collector: p.Collector, Events: p.Events, Log: p.Log,
	}
	p.OrphanDestroy = &orphandestroy.Activities{
		Clients: p.Clients, Objects: p.Objects, Snapshots: p.Snapshots, Ledgers: p.Ledgers, Tickets: p.Tickets, Ownership: p.Ownership,
		States: p.States, Resolver: p.Resolver, Retention: p.Retention, Placement: p.Placement, Recorder: recorder, Log: p.Log,
	}
	p.Rollouts = &rollouts.Activities{
		Cluster: p.Cluster, Objects: p.Objects, Resolver: p.Resolver, Promotions: p.Promotions, Placement: p.Placement,
		Viewer: &rollouts.Viewer{Clients: p.Clients, Objects: p.Objects},
		Status: &rollouts.StatusWriter{Cluster: p.Cluster, Events: p.Events},
	}
}

// Indexes lists the indexes of the cache that the parts need.
func (p *Parts) Indexes() []kube.Index {
	return slices.Concat(object.Indexes(p.Served), p.Ownership.Indexes(), []kube.Index{gc.Index(), ticket.Index(), operation.Index()})
}
