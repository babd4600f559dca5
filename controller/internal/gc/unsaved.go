package gc

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/statecopy"
)

// CollectUnsavedStates deletes the states that no backend took, once neither an object nor an orphan record names their
// stack.
func (c *Collector) CollectUnsavedStates(ctx context.Context) error {
	secrets, err := c.Snapshots.List(ctx, c.Cache, client.HasLabels{statecopy.UnsavedLabel})
	if err != nil || len(secrets) == 0 {
		return err
	}
	// The objects are read before the orphan records, since an orphan record is written before its object goes.
	var wanted []string
	live, listErr := c.Objects.List(ctx, client.UnsafeDisableDeepCopy)
	for _, o := range live {
		if o.RecordUnreadable {
			return nil // Any of the states may be this object's.
		}
		wanted = append(wanted, statecopy.UnsavedName(o.Ref.Namespace, o.Record.Identity()))
	}
	records, err := orphan.List(ctx, c.Cluster, c.Namespace)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	for _, r := range records {
		wanted = append(wanted, statecopy.UnsavedName(r.Owner.Namespace, contract.Identity(r.Spec.Identity)))
	}
	for _, secret := range secrets {
		firstPart, _, _ := strings.Cut(secret.Name, ".")
		if slices.Contains(wanted, firstPart) || time.Since(secret.CreationTimestamp.Time) <= c.Grace {
			continue
		}
		secret.SetGroupVersionKind(kube.Metadata("Secret").GroupVersionKind())
		unchanged := client.Preconditions{ResourceVersion: &secret.ResourceVersion}
		err = errors.Join(err, client.IgnoreNotFound(c.Cluster.Delete(ctx, &secret, unchanged)))
	}
	return err
}
