// Package gc deletes the snapshots, ledgers, and copies and backups of states that nothing needs
// any more, and keeps all snapshots within their budget. In doubt, it deletes nothing.
package gc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/controller/internal/retention"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

const (
	// ownerIndex files the cached Secrets of the operator's namespace under their owners' UIDs, or a backupsKey.
	ownerIndex = "holdfast.owner"
	// pause lets the cache catch up, and a burst of changes end.
	pause = time.Second
)

// Index is the index that a Collector needs.
func Index() kube.Index {
	return kube.Index{Of: kube.Metadata("Secret"), Name: ownerIndex, Keys: func(secret client.Object) []string {
		if uid := secret.GetLabels()[snapshot.OwnerLabel]; uid != "" {
			return []string{uid}
		}
		if namespace := secret.GetLabels()[statecopy.BackupLabel]; namespace != "" {
			return []string{backupsKey(namespace)}
		}
		return nil
	}}
}

// Collector collects the Secrets that the operator keeps for objects.
type Collector struct {
	kube.Clients
	Objects   *object.Store
	Snapshots *snapshot.Store
	Ledgers   *ledger.Store
	Retention *retention.Checker
	Budget    *Budget
	// Workflow returns what is known of an object's workflow.
	Workflow func(contract.ObjectRef) workflow.State
	// StatusBehind reports whether an object's status lacks its workflow's record.
	StatusBehind func(contract.ObjectRef) bool
	// Grace protects a snapshot that is on its way into a status.
	Grace time.Duration
	// BackupRetention is how long the backups of states are kept.
	BackupRetention time.Duration
	Log             logr.Logger
}

// ownedSecrets are one owner's Secrets in the operator's namespace, by name.
type ownedSecrets map[string]*metav1.PartialObjectMetadata

func (c *Collector) listByOwner(
	ctx context.Context, from client.Reader, selector client.ListOption,
) (map[contract.ObjectRef]ownedSecrets, error) {
	secrets, err := c.Snapshots.List(ctx, from, selector)
	byOwner := map[contract.ObjectRef]ownedSecrets{}
	for _, secret := range secrets {
		owner, ok := snapshot.OwnerOf(&secret)
		if !ok {
			continue
		}
		if byOwner[owner] == nil {
			byOwner[owner] = ownedSecrets{}
		}
		byOwner[owner][secret.Name] = &secret
	}
	return byOwner, err
}

// CollectAll deletes every snapshot that nothing needs.
func (c *Collector) CollectAll(ctx context.Context) error {
	sharedGrace := c.Grace
	if c.Budget.underPressure() {
		sharedGrace = 0
	}
	err := c.collectCached(ctx, client.HasLabels{snapshot.OwnerLabel}, c.Grace)
	return errors.Join(err, c.Snapshots.SweepShared(ctx, c.Cache, sharedGrace))
}

// Collect is CollectAll for one owner that has just changed or gone.
func (c *Collector) Collect(ctx context.Context, owner contract.ObjectRef) error {
	err := c.collectCached(ctx, client.MatchingFields{ownerIndex: owner.UID}, 0)
	return errors.Join(err, c.collectBackups(ctx, client.MatchingFields{ownerIndex: backupsKey(owner.Namespace)}))
}

// CollectFinalized collects at once what a finalized object leaves, including what is too new to be in the cache.
func (c *Collector) CollectFinalized(ctx context.Context, owner contract.ObjectRef) {
	byOwner, err := c.listByOwner(ctx, c.Cluster, client.MatchingLabels{snapshot.OwnerLabel: owner.UID})
	if err == nil {
		err = c.collect(ctx, owner, byOwner[owner])
	}
	if err != nil {
		c.Log.Error(err, "Cannot collect a finalized object's snapshots; the sweep will", "object", owner.String())
	}
}

// collectCached works from the cache, and asks the cluster only about an owner that seems to have something to collect.
// It spares all the Secrets of an owner that is gone if any is younger than goneGrace, because a
// restore may bring Secrets back before the orphan record that names them.
func (c *Collector) collectCached(ctx context.Context, selector client.ListOption, goneGrace time.Duration) error {
	byOwner, err := c.listByOwner(ctx, c.Cache, selector)
	if err != nil {
		return err
	}
	records, err := orphan.List(ctx, c.Cache, c.Namespace)
	if err != nil {
		return err
	}
	var errs []error
	for owner, secrets := range byOwner {
		garbage, gone := c.unneeded(ctx, c.Cache, owner, secrets)
		young := func(name string) bool { return time.Since(secrets[name].CreationTimestamp.Time) < goneGrace }
		if gone && slices.ContainsFunc(garbage, young) {
			continue
		}
		if len(sparingOrphans(garbage, owner, records)) > 0 {
			errs = append(errs, c.collect(ctx, owner, secrets))
		}
	}
	return errors.Join(errs...)
}

// collect deletes an owner's garbage, and then the shared sources that it was the last to name. It is safe to stop
// after any write: a snapshot's first part goes first, so a snapshot that exists is whole, and the sweep finds the
// rest.
func (c *Collector) collect(ctx context.Context, owner contract.ObjectRef, secrets ownedSecrets) error {
	// The owner is read before the orphan records. An orphan record is written before its
	// object goes, so one that is missing after the object has gone is missing for good.
	garbage, gone := c.unneeded(ctx, c.Cluster, owner, secrets)
	if gone {
		c.Retention.Forget(owner)
	}
	records, err := orphan.List(ctx, c.Cluster, c.Namespace)
	if err != nil {
		return err
	}
	garbage = sparingOrphans(garbage, owner, records)

	var errs []error
	spared, sharedSources := map[string]bool{}, map[string]bool{}
	if slices.Contains(garbage, ledger.Name(owner)) {
		keep, err := c.Ledgers.Retire(ctx, owner)
		spared[ledger.Name(owner)] = keep || err != nil
		errs = append(errs, err)
	}
	for _, name := range garbage {
		if spared[snapshot.NameOf(name)] {
			continue
		}
		var unchanged client.Preconditions
		if !gone {
			unchanged.ResourceVersion = &secrets[name].ResourceVersion // A fetch may have stored the snapshot again since it was listed.
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name}}
		err := client.IgnoreNotFound(c.Cluster.Delete(ctx, secret, unchanged))
		spared[name] = err != nil
		if !apierrors.IsConflict(err) {
			errs = append(errs, err)
		}
		if shared := snapshot.SharedSourceOf(secrets[name]); shared != "" {
			sharedSources[shared] = true
		}
	}
	for shared := range sharedSources {
		errs = append(errs, c.Snapshots.CollectShared(ctx, shared))
	}
	return errors.Join(errs...)
}
