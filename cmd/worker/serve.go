package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fluxcd/pkg/runtime/logger"
	"github.com/go-logr/logr"
	"go.temporal.io/sdk/worker"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"holdfast.dev/holdfast/activities"
	"holdfast.dev/holdfast/deploy"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/temporalconn"
	"holdfast.dev/holdfast/workflows"
)

// cachedWorkflows bounds the memory of idle stacks. A miss replays one short history.
const cachedWorkflows = 128

func serve(o options) error {
	log := logger.NewLogger(o.log)
	logger.SetLogger(log)
	log.Info("Starting", "version", deploy.Version())
	terminating := signals.SetupSignalHandler()
	alive, exit := context.WithCancel(context.Background())
	defer exit()
	drained, stopRuns := context.WithCancel(alive)
	defer stopRuns()
	context.AfterFunc(terminating, func() {
		log.Info("Taking no new work, and letting runs finish", "for", o.drainTimeout.String())
		time.AfterFunc(o.drainTimeout, stopRuns)
	})

	engines, err := newActivities(drained, o, log)
	if err != nil {
		return err
	}
	queues, err := engines.Launcher.Queues.Options(o.drainTimeout + engines.Launcher.StopTime())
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
	go engines.Launcher.Disk.Maintain(alive)
	if o.pods.Image != "" {
		go engines.Launcher.SweepPods(alive)
	}

	// Workflows are served until the last run has drained, so that its result is taken in.
	var served sync.WaitGroup
	worker.SetStickyWorkflowCacheSize(cachedWorkflows)
	served.Go(func() {
		temporalconn.Serve(alive, log, func() worker.Worker {
			w := worker.New(temporal.Client, contract.WorkflowQueue, worker.Options{LocalActivityWorkerOnly: true})
			workflows.Register(w)
			return w
		})
	})
	var draining sync.WaitGroup
	for queue, options := range queues {
		draining.Go(func() {
			temporalconn.Serve(terminating, log, func() worker.Worker {
				w := worker.New(temporal.Client, queue, options)
				engines.Register(w)
				return w
			})
		})
	}
	draining.Wait()
	exit()
	served.Wait()
	return nil
}

func newActivities(drained context.Context, o options, log logr.Logger) (*activities.Activities, error) {
	cluster, cfg, err := newClusterClient()
	if err != nil {
		return nil, fmt.Errorf("connecting to Kubernetes: %w", err)
	}
	self := ledger.Holder{
		Node: os.Getenv("NODE_NAME"), Namespace: o.namespace,
		Pod: os.Getenv("POD_NAME"), PodUID: os.Getenv("POD_UID"), Container: os.Getenv("CONTAINER_NAME"),
	}
	var hostErr, spaceErr error
	self.Host, hostErr = os.Hostname()
	self.PIDSpace, spaceErr = process.Space()
	executable, executableErr := os.Executable()
	workDir, dirErr := filepath.Abs(o.workDir)
	if err := errors.Join(hostErr, spaceErr, executableErr, dirErr); err != nil {
		return nil, fmt.Errorf("finding out where this worker runs: %w", err)
	}
	confinement, err := confinementOf(o, workDir)
	if err != nil {
		return nil, err
	}

	return &activities.Activities{
		Snapshots: &snapshot.Store{Client: cluster, Namespace: o.namespace, MaxBytes: o.maxSnapshotBytes},
		Ledgers:   &ledger.Store{Client: cluster, Namespace: o.namespace},
		Coroner:   &activities.Coroner{Cluster: cluster, Self: self, PodGrace: o.podGrace},
		Launcher: &activities.Launcher{
			Executable: executable, Self: self, PassEnv: o.passEnv, OwnIdentityNamespaces: o.awsNamespaces, Settings: o.runner, Confinement: confinement,
			Cluster: cluster, Config: cfg, TokenRefresh: o.tokenRefresh, Pods: o.pods, Log: log,
			Queues: activities.NewQueues(o.pool, fmt.Sprintf("%.6x", sha256.Sum256([]byte(self.Host+self.PodUID+workDir))), o.concurrency, o.concurrency),
			Disk:   &activities.Disk{Dir: workDir, MaxCacheBytes: o.maxCacheBytes, Log: log},
		},
		Log:     log,
		Drained: drained,
	}, nil
}

// newClusterClient needs no discovery, so it works from the first moment that the API does.
func newClusterClient() (client.Client, *rest.Config, error) {
	cfg, err := config.GetConfig()
	if err != nil {
		return nil, nil, err
	}
	cfg.Timeout = 30 * time.Second
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("ServiceAccount"), meta.RESTScopeNamespace)
	cluster, err := client.New(cfg, client.Options{Mapper: mapper})
	return cluster, cfg, err
}
