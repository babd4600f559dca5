package controller

import (
	"slices"
	"time"
)

// A GitOps tool renames an object by creating the new one a moment before it deletes the old. The new one finds
// out which stack it names only in its first fetch, so until then a deletion must allow that it is the heir.
// If it names another stack, that may be a copy of the state, which only its first run shows.

const (
	// renamedWithin is how long before a deletion its object's new self may have been created.
	renamedWithin = 10 * time.Minute
	// lookAlikePatience is how long a deletion waits for an object whose spec looks like its own.
	lookAlikePatience = 5 * time.Minute
	// firstFetchPatience is how long it waits for the first fetch of any other with its stack's name, as a rename may move the program too.
	firstFetchPatience = 30 * time.Second
)

// renamePatience is how long an undetermined object gets to show whether it is the deleted one under a new name.
func renamePatience(deleted, other *subject) time.Duration {
	created := other.object.GetCreationTimestamp().Time
	switch {
	case created.Before(deleted.object.GetDeletionTimestamp().Add(-renamedWithin)):
	case mayHaveCopiedState(deleted, other):
		return lookAlikePatience
	case len(identities(other)) > 0:
	case other.spec.Likeness == deleted.spec.Likeness && (created.After(deleted.object.GetCreationTimestamp().Time) || other.record.AwaitsFirstFetch()):
		return lookAlikePatience
	case other.record.AwaitsFirstFetch() && !other.spec.Policy.Suspend:
		return firstFetchPatience
	}
	return 0
}

// mayHaveCopiedState reports whether a read of the other object's state could rule out the deleted one's destroy.
// It must run the same program, or every destroy would wait for the first run of every new stack beside it.
func mayHaveCopiedState(deleted, other *subject) bool {
	sameProgram := other.spec.Source.Repository() == deleted.spec.Source.Repository() && other.spec.Inputs.Dir == deleted.spec.Inputs.Dir
	return sameProgram && deleted.spec.Policy.DestroyOnDelete && deleted.record.Managed != "" && possibleSuccessor(deleted, other)
}

// awaitsRename reports whether a deletion still waits for an undetermined object, and until when if that is known.
// Time counts only while Temporal and the workers could serve that object: an outage says nothing about it.
func (c *controller) awaitsRename(deleted, other *subject) (waits bool, until time.Time) {
	patience := renamePatience(deleted, other)
	state, outage := c.link.state(other.ref)
	known := state.object == other.ref
	switch {
	case patience == 0:
		return false, time.Time{}
	case other.record.RunUnderWay():
		return true, time.Time{} // Its first run has a timeout of its own, and a large state takes long to go through.
	case outage != nil, known && state.trouble != nil && (patience == lookAlikePatience || c.poolOf(other) == c.poolOf(deleted)):
		return true, time.Time{}
	case !known:
		patience = lookAlikePatience // Its source is still being looked up.
	}
	from := slices.MaxFunc([]time.Time{deleted.object.GetDeletionTimestamp().Time, c.link.availableSince(), state.servedSince}, time.Time.Compare)
	until = from.Add(patience).UTC().Truncate(time.Second)
	// Only a check tells a fetch that hangs from one that no worker has taken.
	unchecked := known && other.record.AwaitsFirstFetch() && state.checkedAt.Before(until)
	return time.Now().Before(until) || unchecked, until
}
