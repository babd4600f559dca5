package orphan

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// WriteStatus is the one place that writes an orphan record's status.
func WriteStatus(ctx context.Context, cluster client.Client, r Record, value holdfastv1.OrphanRecordStatus) error {
	r.Status = value
	return client.IgnoreNotFound(cluster.Status().Update(ctx, &r.OrphanRecord))
}
