package controller

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// retainedSettings is a Pulumi project's stub and stack settings. Only release 0.1.0 kept so little, and no record says it.
const retainedSettings contract.Retention = "settings"

// legacyRetention is how much of a source one of release 0.1.0's snapshots has.
type legacyRetention struct {
	retained  string
	retention contract.Retention
}

// legacyRetentionOf works out what release 0.1.0 left unsaid, and reads a deployment's snapshots only once for it.
// It is empty where there are none, as a destroy then goes by the spec.
func (c *controller) legacyRetentionOf(ctx context.Context, owner contract.ObjectRef, deployed contract.Fetched) (contract.Retention, error) {
	if deployed.DestroyFiles == "" {
		return "", nil
	}
	remembered, _ := c.storage.legacy.Load(owner)
	if known, ok := remembered.(legacyRetention); ok && known.retained == deployed.DestroyFiles {
		return known.retention, nil
	}
	retention, err := c.readLegacyRetention(ctx, owner, deployed)
	if err != nil && !errors.Is(err, snapshot.ErrUnusable) {
		return "", err
	}
	c.storage.legacy.Store(owner, legacyRetention{deployed.DestroyFiles, retention})
	return retention, nil
}

func (c *controller) readLegacyRetention(ctx context.Context, owner contract.ObjectRef, deployed contract.Fetched) (contract.Retention, error) {
	// Only a whole source takes several Secrets, and a fleet's would not fit in memory at once.
	first := metadataOf("Secret")
	if c.cache.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: deployed.DestroyFiles}, first) == nil && snapshot.InParts(first) {
		return contract.RetainedAll, nil
	}
	var retained snapshot.Retained
	if err := c.snapshots.Get(ctx, owner, deployed.DestroyFiles, &retained); err != nil {
		return "", err
	}
	if retained.Whole(deployed) {
		return contract.RetainedAll, nil
	}

	var from snapshot.Source
	switch err := c.snapshots.Get(ctx, owner, deployed.Change.Source, &from); {
	case err != nil && !errors.Is(err, snapshot.ErrUnusable):
		return "", err
	case from.Local != "":
		return contract.RetainedInPod, nil
	case retained.Refetch:
		return contract.RetainedNothing, nil
	}
	return retainedSettings, nil
}

// explainLegacyOrphans says what their destroys would lack of the records that release 0.1.0 wrote. The
// controller may not change a record's spec, so that goes in the status, unless a destroy's failure is there.
func (c *controller) explainLegacyOrphans(ctx context.Context) error {
	orphans, err := c.orphans(ctx, c.cache)
	for _, o := range orphans {
		if o.unreadable || o.deployment.Format > 1 || o.Status.Message != "" || o.destroyAsked() {
			continue
		}
		if lack := c.orphanShortfall(ctx, o.owner, contract.Orphan{Reason: contract.Reason(o.Spec.Reason), Deployment: o.deployment.Deployment}); lack != "" {
			o.Status.Message = o.Spec.Message + lack
			err = errors.Join(err, client.IgnoreNotFound(c.cluster.Status().Update(ctx, &o.OrphanRecord)))
		}
	}
	return err
}
