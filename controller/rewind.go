package controller

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/snapshot"
)

// rewindGuard ends the process when etcd has gone back to an older copy. A watch that resumes from a revision
// which the copy has not reached delivers nothing, so only a restart gives the caches what the cluster now holds.
type rewindGuard struct {
	cluster   client.Reader
	namespace string
}

// NeedLeaderElection implements manager.LeaderElectionRunnable. A standby has caches too.
func (rewindGuard) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable.
func (g rewindGuard) Start(ctx context.Context) error {
	for highest := ""; ; {
		if revision := g.revision(ctx); revision != "" {
			if order, err := resourceversion.CompareResourceVersion(revision, highest); err == nil && order < 0 {
				return fmt.Errorf("the cluster has gone back from revision %s to %s, as in a restore of etcd; restarting to read it afresh", highest, revision)
			}
			highest = revision
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(probeEvery):
		}
	}
}

// revision is the cluster's present one, which any list tells. It is empty if the API server does not answer.
func (g rewindGuard) revision(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if g.cluster.List(ctx, list, client.InNamespace(g.namespace), client.MatchingFields{metav1.ObjectNameField: snapshot.KeySecret}) != nil {
		return ""
	}
	return list.ResourceVersion
}
