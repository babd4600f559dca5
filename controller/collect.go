package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

// holdings are one owner's Secrets in the operator's namespace, by name.
type holdings map[string]*metav1.PartialObjectMetadata

func (c *controller) holdingsOf(ctx context.Context, from client.Reader, selector client.ListOption) (map[contract.ObjectRef]holdings, error) {
	secrets, err := c.snapshots.List(ctx, from, selector)
	byOwner := map[contract.ObjectRef]holdings{}
	for _, secret := range secrets {
		owner, ok := snapshot.OwnerOf(&secret)
		if !ok {
			continue
		}
		if byOwner[owner] == nil {
			byOwner[owner] = holdings{}
		}
		byOwner[owner][secret.Name] = &secret
	}
	return byOwner, err
}

// collectSnapshots deletes all that nothing needs.
func (c *controller) collectSnapshots(ctx context.Context) error {
	sourceGrace := c.SnapshotGrace
	if c.underPressure() {
		sourceGrace = 0
	}
	return errors.Join(c.collectCached(ctx, client.HasLabels{snapshot.OwnerLabel}, c.SnapshotGrace), c.snapshots.SweepShared(ctx, c.cache, sourceGrace))
}

// collectOf is collectSnapshots for one owner that has just changed or gone.
func (c *controller) collectOf(ctx context.Context, owner contract.ObjectRef) error {
	return c.collectCached(ctx, client.MatchingFields{ownerIndex: owner.UID}, 0)
}

// collectCached works from the cache, and goes to the API only for an owner
// that seems to have something to collect. It spares all of an owner that is gone if any is younger than grace,
// because a restore may bring Secrets back before the orphan record that names them.
func (c *controller) collectCached(ctx context.Context, selector client.ListOption, grace time.Duration) error {
	byOwner, err := c.holdingsOf(ctx, c.cache, selector)
	if err != nil {
		return err
	}
	orphans, err := c.orphans(ctx, c.cache)
	if err != nil {
		return err
	}
	var errs []error
	for owner, held := range byOwner {
		garbage, gone := c.garbage(ctx, c.cache, owner, held)
		young := gone && slices.ContainsFunc(garbage, func(name string) bool { return time.Since(held[name].CreationTimestamp.Time) < grace })
		if !young && len(withoutOrphans(garbage, owner, orphans)) > 0 {
			errs = append(errs, c.collect(ctx, owner, held))
		}
	}
	return errors.Join(errs...)
}

// collectReleased collects at once what a released object leaves.
func (c *controller) collectReleased(ctx context.Context, owner contract.ObjectRef) {
	byOwner, err := c.holdingsOf(ctx, c.cluster, client.MatchingLabels{snapshot.OwnerLabel: owner.UID})
	if err == nil {
		err = c.collect(ctx, owner, byOwner[owner])
	}
	if err != nil {
		c.log.Error(err, "Cannot collect a released object's snapshots; the sweep will", "object", owner.String())
	}
}

// collect deletes an owner's garbage, and then the shared sources that it was the last to name. It is safe to stop after any
// write: a snapshot's first part goes first, so one that exists is whole, and the sweep finds the rest.
func (c *controller) collect(ctx context.Context, owner contract.ObjectRef, held holdings) error {
	// The owner is read first: a record is written before its object goes, so one
	// that is missing after that is missing for good.
	garbage, gone := c.garbage(ctx, c.cluster, owner, held)
	if gone {
		c.storage.legacy.Delete(owner)
	}
	orphans, err := c.orphans(ctx, c.cluster)
	if err != nil {
		return err
	}
	garbage = withoutOrphans(garbage, owner, orphans)
	var errs []error
	spared, shared := map[string]bool{}, map[string]bool{}
	if slices.Contains(garbage, ledger.Name(owner)) {
		keep, err := c.ledgers.Retire(ctx, owner)
		spared[ledger.Name(owner)], errs = keep || err != nil, append(errs, err)
	}
	for _, name := range garbage {
		if spared[snapshot.NameOf(name)] {
			continue
		}
		var unchanged client.Preconditions
		if !gone {
			unchanged.ResourceVersion = &held[name].ResourceVersion // A fetch may have stored it again since.
		}
		err := client.IgnoreNotFound(c.cluster.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name}}, unchanged))
		if spared[name] = err != nil; !apierrors.IsConflict(err) {
			errs = append(errs, err)
		}
		if source := snapshot.SharedSourceOf(held[name]); source != "" {
			shared[source] = true
		}
	}
	for source := range shared {
		errs = append(errs, c.snapshots.CollectShared(ctx, source))
	}
	return errors.Join(errs...)
}

// garbage names the Secrets that their owner does not need, each snapshot's first part before its others. In doubt, it names none.
func (c *controller) garbage(ctx context.Context, from client.Reader, owner contract.ObjectRef, held holdings) (names []string, ownerGone bool) {
	names = slices.Sorted(maps.Keys(held))
	s, err := c.read(ctx, from, owner)
	if errors.Is(err, errGone) {
		return names, true
	}
	sent, _ := c.link.state(owner)
	// A workflow holds snapshots that its record does not name during an attempt, and while its record is not the one in the status.
	_, unreported := c.unreported.Load(named(owner))
	if err != nil || s.unreadable || sent.object != owner || s.record.AttemptInFlight() || unreported || s.stored.UID != owner.UID && s.stored.UID != "" {
		return nil, false
	}
	needed := slices.Concat(s.record.Snapshots(), s.releases.Snapshots(), sent.snapshots, []string{ledger.Name(owner), statecopy.Name(owner, s.record.Identity())})
	last := held[lastFetch(s, sent.snapshots)]
	return slices.DeleteFunc(names, func(name string) bool {
		first := held[snapshot.NameOf(name)]
		if first == nil {
			first = held[name]
		}
		superseded := last != nil && snapshot.FetchedBefore(first, last)
		return slices.Contains(needed, snapshot.NameOf(name)) || !superseded && time.Since(snapshot.StoredAt(first)) <= c.SnapshotGrace
	}), false
}

// lastFetch names what the object's last fetch retained, if the status has caught up with its workflow and no
// rollout is fetching for it. Files that were stored before that are on their way into no status, and need no grace.
func lastFetch(s *subject, sent []string) string {
	f := s.record.Fetched
	if f == nil || s.record.Current != nil || len(s.releases.Pins) > 0 || !slices.Contains(sent, f.Change.Source) || !slices.Contains(sent, f.Change.Inputs) {
		return ""
	}
	return f.DestroyFiles
}

// withoutOrphans spares what the owner's orphan records need.
func withoutOrphans(names []string, owner contract.ObjectRef, orphans []orphan) []string {
	for _, o := range orphans {
		if o.owner != owner {
			continue
		}
		if o.destroyAsked() || o.unreadable {
			return nil // A destroy has inputs of its own, which no record names.
		}
		needed := append(o.deployment.Snapshots(), ledger.Name(owner), statecopy.Name(owner, o.deployment.Identity))
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(needed, snapshot.NameOf(name)) })
	}
	return names
}
