package ownership

import (
	"context"
	"slices"
	"time"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
)

// A GitOps tool renames an object by creating the new one a moment before it deletes the old. The new one finds out
// which stack it names only in its first fetch, so until then a deletion must allow that the new one is its successor.
// If the new one names another stack, that may be a copy of the state, which only its first run shows.

const (
	// renamedWithin is how long before a deletion the renamed object may have been created.
	renamedWithin = 10 * time.Minute
	// lookAlikeWait is how long a deletion waits for an object whose spec looks like its own.
	lookAlikeWait = 5 * time.Minute
	// firstFetchWait is how long a deletion waits for the first fetch of any other object
	// with its stack's name, as a rename may move the program too.
	firstFetchWait = 30 * time.Second
)

// possibleRenames lists the undetermined objects that a deletion still waits for.
func (r *Registry) possibleRenames(ctx context.Context, deleted *object.Object) (peers []contract.Peer, err error) {
	if !deleted.Deleting() {
		return nil, nil
	}
	others, err := r.Objects.List(ctx, object.UndeterminedLike(deleted))
	for _, other := range others {
		if waits, until := r.awaitsRename(deleted, other); waits {
			peers = append(peers, contract.Peer{Object: other.Ref, Identity: other.Record.Identity(), Claim: contract.ClaimUnknown, Until: until})
		}
	}
	return peers, err
}

// renameWait is how long an undetermined object gets to show whether it is the deleted one under a new name.
func renameWait(deleted, other *object.Object) time.Duration {
	switch {
	case other.CreatedAt().Before(deleted.Resource.GetDeletionTimestamp().Add(-renamedWithin)):
		return 0
	case mayHaveCopiedState(deleted, other):
		return lookAlikeWait
	case len(other.Identities()) > 0:
		return 0
	case other.Spec.RenameFingerprint == deleted.Spec.RenameFingerprint &&
		(other.CreatedAt().After(deleted.CreatedAt()) || other.Record.AwaitsFirstFetch()):
		return lookAlikeWait
	case other.Record.AwaitsFirstFetch() && !other.Spec.Policy.Suspend:
		return firstFetchWait
	}
	return 0
}

// mayHaveCopiedState reports whether a read of the other object's state could rule out the deleted one's destroy.
// Both must run the same program, or every destroy would wait for the first run of every new stack beside it.
func mayHaveCopiedState(deleted, other *object.Object) bool {
	sameProgram := other.Spec.Source.MayShareFilesWith(deleted.Spec.Source) && other.Spec.Inputs.Dir == deleted.Spec.Inputs.Dir
	return sameProgram && deleted.Spec.Policy.DestroyOnDelete && deleted.Record.Managed != "" && possibleSuccessor(deleted, other)
}

// awaitsRename reports whether a deletion still waits for an undetermined object, and until when if that is known.
// Time counts only while Temporal and the workers could serve that object, since an outage says nothing about it.
func (r *Registry) awaitsRename(deleted, other *object.Object) (waits bool, until time.Time) {
	limit := renameWait(deleted, other)
	state := r.Workflow(other.Ref)
	delivered := state.Object == other.Ref
	// A pool without workers delays a deletion in another pool only for a look-alike.
	unserved := delivered && state.Trouble != nil && (limit == lookAlikeWait || r.Placement.Pool(other) == r.Placement.Pool(deleted))
	switch {
	case limit == 0:
		return false, time.Time{}
	case other.Record.RunUnderWay():
		return true, time.Time{} // A first run has a timeout of its own, and takes long to go through a large state.
	case state.Outage != nil, unserved:
		return true, time.Time{}
	case !delivered:
		limit = lookAlikeWait // The other object's source is still being looked up.
	}
	from := slices.MaxFunc([]time.Time{deleted.Resource.GetDeletionTimestamp().Time, state.ServedSince}, time.Time.Compare)
	until = from.Add(limit).UTC().Truncate(time.Second)
	// Only a check of the workflow tells a fetch that hangs from one that no worker has taken.
	unchecked := delivered && other.Record.AwaitsFirstFetch() && state.CheckedAt.Before(until)
	return time.Now().Before(until) || unchecked, until
}
