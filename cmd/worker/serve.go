package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/fluxcd/pkg/runtime/logger"
	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/worker"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"holdfast.dev/holdfast/activities"
	"holdfast.dev/holdfast/deploy"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/archive/buckets"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/outbound"
	"holdfast.dev/holdfast/internal/temporalconn"
	"holdfast.dev/holdfast/workflows"
)

// cachedWorkflows bounds the memory of idle stacks. A miss replays one short history.
const cachedWorkflows = 128

func serve(o options) (err error) {
	if err := outbound.ExemptCluster(); err != nil {
		return err
	}
	if o.caFile != "" {
		if o.Runner.Authorities, err = outbound.ReadAuthorities(o.caFile); err != nil {
			return fmt.Errorf("--trusted-ca-file: %w", err)
		}
	}
	archiveAt, err := o.archive.Parse()
	if err != nil {
		return err
	}
	if err := o.KeepArchiveFromRuns(archiveAt); err != nil {
		return err
	}
	log := logger.NewLogger(o.log)
	logger.SetLogger(log)
	log.Info("Starting", "version", deploy.Version())
	terminating := signals.SetupSignalHandler()
	alive, exit := context.WithCancel(context.Background())
	defer exit()
	drained, stopRuns := context.WithCancel(alive)
	defer stopRuns()
	context.AfterFunc(terminating, func() {
		log.Info("Taking no new work, and letting runs finish", "for", o.DrainTimeout.String())
		time.AfterFunc(o.DrainTimeout, stopRuns)
	})

	cluster, config, err := newClusterClient(o.accountDir, log)
	if err != nil {
		return fmt.Errorf("connecting to Kubernetes: %w", err)
	}
	if o.Archive = buckets.Open(archiveAt, log); o.Archive != nil {
		o.Outbox = &archive.Outbox{Client: cluster, Namespace: o.Namespace}
		prometheus.MustRegister(o.Archive.Metric())
	}
	activityWorker, err := activities.New(drained, cluster, config, o.Options, log)
	if err != nil {
		return err
	}
	temporal, err := temporalconn.New(log.WithName("temporal"))
	if err != nil {
		return err
	}
	defer temporal.Close()
	if err := serveHTTP(alive, o); err != nil {
		return err
	}
	go activityWorker.Maintain(alive)

	// Workflows are served until the last run has drained, so that a workflow receives its result.
	var served sync.WaitGroup
	worker.SetStickyWorkflowCacheSize(cachedWorkflows)
	served.Go(func() {
		temporalconn.Serve(alive, log, func() worker.Worker {
			// A run may take all of the worker's CPU, and the SDK's limit of one second would take that for a deadlock.
			options := worker.Options{LocalActivityWorkerOnly: true, DeadlockDetectionTimeout: 8 * time.Second}
			w := worker.New(temporal.Client, contract.WorkflowQueue, options)
			workflows.Register(w)
			return w
		})
	})
	var draining sync.WaitGroup
	for queue, options := range activityWorker.Queues() {
		draining.Go(func() {
			temporalconn.Serve(terminating, log, func() worker.Worker {
				w := worker.New(temporal.Client, queue, options)
				activityWorker.Register(w)
				return w
			})
		})
	}
	draining.Wait()
	activityWorker.Flush(alive)
	exit()
	served.Wait()
	return nil
}
