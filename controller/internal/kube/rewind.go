package kube

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	rewindCheckInterval = 2 * time.Second
	rewindCheckTimeout  = 5 * time.Second
)

// RewindGuard ends the process when etcd has gone back to an older copy. A watch that resumes from a revision
// which the copy has not reached delivers nothing, so only a restart gives the cache what the cluster now contains.
type RewindGuard struct {
	Clients
}

// NeedLeaderElection implements manager.LeaderElectionRunnable. A standby controller has a cache too.
func (RewindGuard) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable.
func (g RewindGuard) Start(ctx context.Context) error {
	highest := ""
	for {
		if revision := g.revision(ctx); revision != "" {
			if order, err := resourceversion.CompareResourceVersion(revision, highest); err == nil && order < 0 {
				return fmt.Errorf("the cluster has gone back from revision %s to %s, as in a restore of etcd; restarting to read it afresh",
					highest, revision)
			}
			highest = revision
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rewindCheckInterval):
		}
	}
}

// revision returns etcd's present revision, which any list carries. It is empty if the API server does not answer.
func (g RewindGuard) revision(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, rewindCheckTimeout)
	defer cancel()
	list := SecretMetadataList()
	oneSecret := client.MatchingFields{metav1.ObjectNameField: snapshot.KeySecret}
	if g.Cluster.List(ctx, list, client.InNamespace(g.Namespace), oneSecret) != nil {
		return ""
	}
	return list.ResourceVersion
}
