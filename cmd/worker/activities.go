package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-logr/logr"

	"holdfast.dev/holdfast/activities"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/workdir"
)

func newActivities(drained context.Context, o options, log logr.Logger) (*activities.Activities, error) {
	cluster, cfg, err := newClusterClient(o.accountDir, log)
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

	launcher := &activities.Launcher{
		Executable: executable, Self: self, PassEnv: o.runner.PassEnv, OwnIdentityNamespaces: o.awsNamespaces, Settings: o.runner,
		Cluster: cluster, Config: cfg, TokenRefresh: o.tokenRefresh, Pods: o.pods, Log: log,
		WorkDir: &workdir.Dir{Path: workDir, MaxCacheBytes: o.maxCacheBytes, NamespaceUID: namespaceUID(cluster), Log: log},
	}
	sandboxes, err := prepareSandboxes(launcher, o)
	if err != nil {
		return nil, err
	}
	// Only now is the PATH free of what a run may have left in the home.
	if launcher.Confinement, err = confinementOf(o, launcher.WorkDir); err != nil {
		return nil, err
	}
	for _, folder := range launcher.StateFolders() {
		if launcher.WorkDir.Mode == layout.Container && layout.Container.Replaces(folder) {
			return nil, fmt.Errorf("state cannot be kept in %s, as every run has that folder, or one within it, to itself; mount the volume elsewhere", folder)
		}
	}
	// The name lasts as long as the caches do.
	name := fmt.Sprintf("%.6x", sha256.Sum256([]byte(self.Host+self.PodUID+workDir)))
	launcher.Queues = activities.NewQueues(o.pool, name, sandboxes, o.concurrency)

	return &activities.Activities{
		Snapshots: &snapshot.Store{Client: cluster, Namespace: o.namespace, MaxBytes: o.maxSnapshotBytes},
		Ledgers:   &ledger.Store{Client: cluster, Namespace: o.namespace},
		Coroner:   &activities.Coroner{Cluster: cluster, Self: self, PodGrace: o.podGrace},
		Launcher:  launcher,
		Log:       log,
		Drained:   drained,
	}, nil
}

// prepareSandboxes settles the layout's mode, and returns how many runs it has room for.
func prepareSandboxes(l *activities.Launcher, o options) (count int, err error) {
	if l.WorkDir.Mode, err = layoutOf(o, l.Executable); l.WorkDir.Mode == "" {
		return 0, err
	} else if err != nil {
		l.Log.Info("Runs get folders named by their object's UID, and not the fixed paths", "because", err.Error())
	}
	if l.WorkDir.Mode == layout.Namespaces {
		return o.concurrency, nil
	}
	if err := process.AdoptOrphans(); err != nil || l.WorkDir.Mode == layout.Folder {
		return o.concurrency, err
	}
	return 1, l.WorkDir.CheckContainer()
}
