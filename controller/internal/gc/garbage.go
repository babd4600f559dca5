package gc

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

// unneeded names the Secrets that their owner does not need, each snapshot's first part before its others. In doubt, it
// names none.
func (c *Collector) unneeded(
	ctx context.Context, from client.Reader, owner contract.ObjectRef, secrets ownedSecrets,
) (_ []string, gone bool) {
	names := slices.Sorted(maps.Keys(secrets))
	o, err := c.Objects.Get(ctx, from, owner)
	if errors.Is(err, object.ErrGone) {
		return names, true
	}
	delivered := c.Workflow(owner)
	if err != nil || o.Unreadable || delivered.Object != owner {
		return nil, false
	}
	// A workflow uses snapshots that the status does not name during an attempt, and while its record is not the one in
	// the status.
	if o.Record.AttemptInFlight() || c.StatusBehind(owner) || o.HasRecordFromBackup() {
		return nil, false
	}

	needed := slices.Concat(o.Record.Snapshots(), o.Promotions.Snapshots(), delivered.Snapshots,
		[]string{ledger.Name(owner), statecopy.Name(owner, o.Record.Identity())})
	last := secrets[lastFetch(o, delivered.Snapshots)]
	return slices.DeleteFunc(names, func(name string) bool {
		first := cmp.Or(secrets[snapshot.NameOf(name)], secrets[name])
		superseded := last != nil && snapshot.FetchedBefore(first, last)
		// A saved plan contains a state and its secrets in clear, and only a run that has yet to end can bring one into the status.
		spent := snapshot.IsSavedPlan(name) && o.Record.Current == nil
		return slices.Contains(needed, snapshot.NameOf(name)) || !superseded && !spent && time.Since(snapshot.StoredAt(first)) <= c.Grace
	}), false
}

// lastFetch names the files that the object's last fetch retained, if the status has caught up with its workflow and no
// rollout is fetching for it. Files that were stored before those are on their way into no status, and need no grace.
func lastFetch(o *object.Object, delivered []string) string {
	f := o.Record.Fetched
	if f == nil || o.Record.Current != nil || len(o.Promotions.Pins) > 0 {
		return ""
	}
	if !slices.Contains(delivered, f.Change.Source) || !slices.Contains(delivered, f.Change.Inputs) {
		return ""
	}
	return f.DestroyFiles
}

// sparingOrphans removes from names what the owner's orphan records need.
func sparingOrphans(names []string, owner contract.ObjectRef, records []orphan.Record) []string {
	for _, r := range records {
		if r.Owner != owner {
			continue
		}
		if r.DestroyAsked() || r.Unreadable {
			return nil // A destroy stores inputs of its own, which the orphan record does not name.
		}
		needed := append(r.Deployment.Snapshots(), ledger.Name(owner), statecopy.Name(owner, r.Deployment.Identity))
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(needed, snapshot.NameOf(name)) })
	}
	return names
}
