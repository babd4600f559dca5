// Package controller wires the controller together, and has no logic of its own. Each job is a package under internal;
// docs/architecture.md lists them. Each kind of object has a package here that translates its spec and status.
//
// The controller decides what involves several objects, such as who owns a stack. What one stack does next is its
// workflow's to decide.
package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"holdfast.dev/holdfast/controller/internal/archiver"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/lifecycle"
	"holdfast.dev/holdfast/controller/internal/logbudget"
	"holdfast.dev/holdfast/controller/internal/metrics"
	"holdfast.dev/holdfast/controller/internal/operation"
	"holdfast.dev/holdfast/controller/internal/orphandestroy"
	"holdfast.dev/holdfast/controller/internal/parts"
	"holdfast.dev/holdfast/controller/internal/progress"
	"holdfast.dev/holdfast/controller/internal/queries"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/controller/internal/rollouts"
	"holdfast.dev/holdfast/controller/internal/selfcheck"
	"holdfast.dev/holdfast/controller/internal/strategies"
	"holdfast.dev/holdfast/controller/internal/sweep"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/diagnosis"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/temporalconn"
)

// Kind describes a kind of object to the controller. The package of each kind makes one.
type Kind = kind.Kind

// Options configure the controller.
type Options = parts.Options

// The defaults of the archive's options.
const (
	DefaultArchiveRetention  = archiver.DefaultRetention
	DefaultOutboxBudgetBytes = archiver.DefaultBudgetBytes
)

// DefaultLogBudgetBytes is the default of Options.LogBudgetBytes.
const DefaultLogBudgetBytes = logbudget.DefaultBytes

// BypassProxy keeps events for Flux from the environment's proxy. Call it before the process makes any request.
func BypassProxy(options Options) error { return events.BypassProxy(options.EventsAddr) }

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr manager.Manager, options Options) error {
	cluster, err := client.New(mgr.GetConfig(),
		client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	e := parts.Environment{Clients: kube.Clients{Cache: mgr.GetCache(), Cluster: cluster, Namespace: options.Namespace}, Log: mgr.GetLogger()}
	if e.Served, err = servedKinds(ctx, cluster, options.Kinds, e.Log); err != nil {
		return err
	}
	if e.Key, err = snapshot.EnsureKey(ctx, cluster, options.Namespace, nil); err != nil {
		return err
	}
	recorder, err := events.NewRecorder(mgr, e.Served, options.EventsAddr)
	if err != nil {
		return err
	}
	e.Events = recorder
	p := parts.New(e, options)

	for _, index := range p.Indexes() {
		if err := mgr.GetFieldIndexer().IndexField(ctx, index.Of, index.Name, index.Keys); err != nil {
			return fmt.Errorf("setting up the index %s: %w", index.Name, err)
		}
	}
	for _, k := range e.Served {
		if k.Setup != nil {
			if err := k.Setup(mgr); err != nil {
				return fmt.Errorf("setting up the kind %s: %w", k.Name, err)
			}
		}
	}
	return errors.Join(mgr.Add(recorder), addReconcilers(mgr, p), addLoops(ctx, mgr, p), keepLogs(mgr, p), addMetrics(p), answerDoctor(ctx, p))
}

// answerDoctor does not wait for the manager, whose caches never fill if a right is missing.
func answerDoctor(ctx context.Context, p *parts.Parts) error {
	o := p.Options
	if o.DoctorPort == 0 {
		return nil
	}
	checker := &selfcheck.Checker{
		Cluster: p.Cluster, Temporal: p.Workflows, Served: p.Served, ArtifactHost: o.ArtifactHost, Archive: o.Archive,
		Settings: diagnosis.Settings{
			Namespace: o.Namespace, WatchNamespaces: o.WatchNamespaces, Pools: o.Pools, RequirePods: o.RequirePods,
			AllowCrossNamespaceRefs: o.AllowCrossNamespaceRefs, GitSchemes: o.GitSchemes, GitMirrors: o.GitMirrors,
			HasKnownHostsFile: o.KnownHostsFile != "",
		},
	}
	return checker.Serve(ctx, o.DoctorPort)
}

func addReconcilers(mgr manager.Manager, p *parts.Parts) error {
	objects := &lifecycle.Reconciler{
		Objects: p.Objects, Observer: p.Observer, Observed: p.Observed, Workflows: p.Workflows, Status: p.Status, Finalizer: p.Finalize,
		Collector: p.Collector, Refusals: p.Refusals, Queue: p.Queue, Events: p.Events,
		OnGone: []func(contract.ObjectRef){p.Resolver.Unsubscribe, p.Runs.Forget},
	}
	watches := &lifecycle.Watches{
		Namespace: p.Namespace, Objects: p.Objects, Observed: p.Observed, Workflows: p.Workflows, Ownership: p.Ownership,
		Queue: p.Queue, Collect: p.CollectSoon, Sweep: p.SweepNow,
	}
	p.Sources.Watch = watches.WatchSourceKind

	orphanRecords := &orphandestroy.Reconciler{Cache: p.Cache, Workflows: p.Workflows, Activities: p.OrphanDestroy, Log: p.Log}
	stackRollouts := &rollouts.Reconciler{
		Cache: p.Cache, Objects: p.Objects, Workflows: p.Workflows, Viewer: p.Rollouts.Viewer, Status: p.Rollouts.Status,
		Targets: p.Queue, SweepInterval: p.Options.SweepInterval,
	}
	automatic := &strategies.Reconciler{Clients: p.Clients, Objects: p.Objects, Events: p.Events, KeyID: p.Key.ID(), Now: time.Now}
	stackQueries := &queries.Reconciler{Clients: p.Clients, Now: time.Now, Log: p.Log, Answerer: &queries.Answerer{
		Clients: p.Clients, Objects: p.Objects, Snapshots: p.Snapshots, Archive: p.Options.Archive, Log: p.Log,
	}}
	operations := &operation.Reconciler{Queue: p.Operations, Workflow: p.Workflows.State, Events: p.Events}
	p.Workflows.OnAvailability(operations.AvailabilityChanged)
	return errors.Join(
		stackQueries.Setup(mgr), operations.Setup(mgr),
		watches.Setup(mgr, objects, p.Options.Concurrency), orphanRecords.Setup(mgr), stackRollouts.Setup(mgr), automatic.Setup(mgr))
}

// addLoops adds all that runs in the background. Only the RewindGuard runs on a controller that is not the leader.
func addLoops(ctx context.Context, mgr manager.Manager, p *parts.Parts) error {
	secrets, err := mgr.GetCache().GetInformer(ctx, kube.Metadata("Secret"))
	if err != nil {
		return err
	}
	for _, loop := range []manager.Runnable{
		kube.RewindGuard{Clients: p.Clients},
		p.Sources.Poller,
		p.Workflows,
		p.CollectSoon,
		newSweeper(p),
		&progress.Copier{Objects: p.Objects, Workflows: p.Workflows, Status: p.Status},
		manager.RunnableFunc(p.Workflows.EndOtherReleases),
		manager.RunnableFunc(func(ctx context.Context) error { return p.Budget.Keep(ctx, secrets) }),
		manager.RunnableFunc(func(ctx context.Context) error { return p.Archiver.Drain(ctx, secrets) }),
		&archiver.Expirer{Store: p.Options.Archive, Retention: p.Options.ArchiveRetention, Log: p.Log},
		manager.RunnableFunc(func(ctx context.Context) error {
			temporalconn.Serve(ctx, p.Log, func() worker.Worker { return newActivityWorker(p) })
			return nil
		}),
	} {
		err = errors.Join(err, mgr.Add(loop))
	}
	return err
}

func keepLogs(mgr manager.Manager, p *parts.Parts) error {
	keeper := logbudget.New(&runlog.Store{Client: p.Cluster, Log: p.Log}, mgr.GetCache(), p.Served, p.Options.LogBudgetBytes)
	return errors.Join(mgr.Add(keeper), ctrlmetrics.Registry.Register(keeper))
}

func newSweeper(p *parts.Parts) *sweep.Sweeper {
	return &sweep.Sweeper{Interval: p.Options.SweepInterval, Trigger: p.SweepNow, Log: p.Log, Tasks: []sweep.Task{
		p.Ownership.Claims.Expire,
		func(ctx context.Context) error {
			_, err := snapshot.EnsureKey(ctx, p.Cluster, p.Namespace, p.Key) // This restores a digest key that was deleted.
			return err
		},
		p.Orphans.ReclaimAll,
		p.Orphans.AmendAll,
		p.Ownership.FollowLeftStates,
		p.States.RenewCopies,
		p.Collector.CollectAll,
		p.Collector.CollectUnsavedStates,
		p.Collector.CollectStateBackups,
		p.Orphans.ExplainLegacy,
		p.States.RemoveStrayFinalizers,
		func(ctx context.Context) error { return p.Workflows.EndAbandoned(ctx, p.Objects) },
	}}
}

// newActivityWorker serves the activities through which workflows read and write the cluster.
func newActivityWorker(p *parts.Parts) worker.Worker {
	w := worker.New(p.Options.Temporal.Client, contract.ControllerQueue, worker.Options{
		DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: p.Options.Concurrency, WorkerStopTimeout: workflow.CallTimeout,
	})
	as := func(name string) activity.RegisterOptions { return activity.RegisterOptions{Name: name} }
	w.RegisterActivityWithOptions(p.Report.Report, as(contract.ReportActivity))
	w.RegisterActivityWithOptions(p.Begin.Begin, as(contract.BeginActivity))
	w.RegisterActivityWithOptions(p.Ownership.AdmitPlan, as(contract.AdmitPlanActivity))
	w.RegisterActivityWithOptions(p.Finalize.Finalize, as(contract.FinalizeActivity))
	w.RegisterActivityWithOptions(p.Prerequisites.RequestRun, as(contract.RequestRunActivity))
	w.RegisterActivityWithOptions(p.OrphanDestroy.Admit, as(contract.AdmitOrphanActivity))
	w.RegisterActivityWithOptions(p.OrphanDestroy.Conclude, as(contract.ConcludeOrphanActivity))
	w.RegisterActivityWithOptions(refusal.Marking(p.Rollouts.Load), as(contract.LoadRolloutActivity))
	w.RegisterActivityWithOptions(refusal.Marking(p.Rollouts.Survey), as(contract.SurveyTargetsActivity))
	w.RegisterActivityWithOptions(refusal.Marking(p.Rollouts.Stop), as(contract.StopRolloutActivity))
	w.RegisterActivityWithOptions(refusal.Marking(p.Rollouts.Pin), as(contract.PinTargetsActivity))
	w.RegisterActivityWithOptions(refusal.Marking(p.Rollouts.Advance), as(contract.AdvanceRolloutActivity))
	return w
}

func addMetrics(p *parts.Parts) error {
	if store := p.Options.Archive; store != nil {
		if err := errors.Join(ctrlmetrics.Registry.Register(store.Metric()), ctrlmetrics.Registry.Register(p.Archiver)); err != nil {
			return err
		}
	}
	return errors.Join(
		ctrlmetrics.Registry.Register(p.Runs),
		ctrlmetrics.Registry.Register(&metrics.Fleet{Clients: p.Clients, Objects: p.Objects, Workflows: p.Workflows, Budget: p.Budget}),
		ctrlmetrics.Registry.Register(metrics.Rollouts{Cache: p.Cache}),
	)
}
