package retention

import (
	"context"
	"errors"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// retainedSettings is a Pulumi project's stub and stack settings. Only release 0.1.0 kept so little, and no record has
// this value.
const retainedSettings contract.Retention = "settings"

// legacyRetention is how much of a source one of release 0.1.0's snapshots contains.
type legacyRetention struct {
	destroyFiles string
	degree       contract.Retention
}

// Forget drops what is remembered of an object that is gone.
func (c *Checker) Forget(owner contract.ObjectRef) { c.legacy.Delete(owner) }

// legacyRetention works out the degree of retention, which release 0.1.0 did not record, and reads a deployment's
// snapshots only once for it. The result is empty where there are no snapshots, as a destroy then goes by the spec.
func (c *Checker) legacyRetention(ctx context.Context, owner contract.ObjectRef, deployed contract.Fetched) (contract.Retention, error) {
	if deployed.DestroyFiles == "" {
		return "", nil
	}
	remembered, _ := c.legacy.Load(owner)
	if known, ok := remembered.(legacyRetention); ok && known.destroyFiles == deployed.DestroyFiles {
		return known.degree, nil
	}
	degree, err := c.readLegacy(ctx, owner, deployed)
	if err != nil && !errors.Is(err, snapshot.ErrUnusable) {
		return "", err
	}
	c.legacy.Store(owner, legacyRetention{deployed.DestroyFiles, degree})
	return degree, nil
}

func (c *Checker) readLegacy(ctx context.Context, owner contract.ObjectRef, deployed contract.Fetched) (contract.Retention, error) {
	// Only a whole source takes several Secrets. It is not read, as a fleet's sources would not fit in memory at once.
	if first := c.CachedSecret(ctx, c.Namespace, deployed.DestroyFiles); first != nil && snapshot.InParts(first) {
		return contract.RetainedAll, nil
	}
	var retained snapshot.Retained
	if err := c.Snapshots.Get(ctx, owner, deployed.DestroyFiles, &retained); err != nil {
		return "", err
	}
	if retained.Whole(deployed) {
		return contract.RetainedAll, nil
	}

	var from snapshot.Source
	switch err := c.Snapshots.Get(ctx, owner, deployed.Change.Source, &from); {
	case err != nil && !errors.Is(err, snapshot.ErrUnusable):
		return "", err
	case from.Local != "":
		return contract.RetainedInPod, nil
	case retained.Refetch:
		return contract.RetainedNothing, nil
	}
	return retainedSettings, nil
}
