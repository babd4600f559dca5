package controller

import (
	"context"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// identities lists the stacks that the object owns or wants.
func identities(s *subject) []contract.Identity {
	var all []contract.Identity
	if d := s.record.Deployed; d != nil && d.Identity.Resolved() {
		all = append(all, d.Identity)
	}
	if f := s.record.Fetched; f != nil && !slices.Contains(all, f.Identity) {
		all = append(all, f.Identity)
	}
	return all
}

// claimOn says what the object has to do with a stack, if anything.
func claimOn(s *subject, identity contract.Identity) (contract.Claim, bool) {
	switch r := s.record; {
	case r.Owns(identity) && s.deleting() && r.Yields():
		return contract.ClaimYields, true
	case r.Owns(identity):
		return contract.ClaimOwns, true
	}
	return contract.ClaimWants, s.record.Fetched != nil && s.record.Fetched.Identity == identity && !s.deleting() && !s.spec.Policy.Preview
}

// undetermined reports whether an object has yet to find out which stack it names.
func undetermined(s *subject) bool {
	return len(identities(s)) == 0 && !s.deleting() && !s.spec.Policy.Preview
}

const (
	// renamedWithin is how long before a deletion its object's new self may have been created.
	renamedWithin = 10 * time.Minute
	// lookAlikePatience is how long a deletion waits for an object whose spec looks like its own.
	lookAlikePatience = 5 * time.Minute
	// firstFetchPatience is how long it waits for the first fetch of any other with its stack's name, as a rename may move the program too.
	firstFetchPatience = 30 * time.Second
)

// renameDeadline is when a deleted object stops waiting to see whether an undetermined one is itself under a new name. It may have passed.
func renameDeadline(deleted, other *subject) time.Time {
	since, created := deleted.object.GetDeletionTimestamp().UTC(), other.object.GetCreationTimestamp().Time
	switch {
	case created.Before(since.Add(-renamedWithin)):
	case other.spec.Likeness == deleted.spec.Likeness && (created.After(deleted.object.GetCreationTimestamp().Time) || other.record.AwaitsFirstFetch()):
		return since.Add(lookAlikePatience)
	case other.record.AwaitsFirstFetch() && !other.spec.Policy.Suspend:
		return since.Add(firstFetchPatience)
	}
	return time.Time{}
}

// peers lists the other objects on the object's stack. For one that is being
// deleted, it includes those that may turn out to be: a GitOps tool that renames an
// object deletes the old one a moment after it creates the new.
//
// A hand-over is three writes, each safe to stop after: the owner's status says that it yields, the heir's
// says that it owns the stack, with the owner's interrupted creates, and the owner is released.
func (c *controller) peers(ctx context.Context, s *subject) ([]contract.Peer, error) {
	var peers []contract.Peer
	// These come first, so that one which finds out its stack meanwhile is in the next list.
	if s.deleting() {
		others, err := c.list(ctx, matching(undeterminedKey(s)))
		if err != nil {
			return nil, err
		}
		for _, other := range others {
			if until := renameDeadline(s, other); time.Now().Before(until) {
				peers = append(peers, contract.Peer{Object: other.ref, Claim: contract.ClaimUnknown, Until: until})
			}
		}
	}
	for _, identity := range identities(s) {
		others, err := c.list(ctx, matching(identityKey(identity)))
		if err != nil {
			return nil, err
		}
		for _, other := range others {
			claim, has := claimOn(other, identity)
			if claim == contract.ClaimYields && other.ref.Namespace != s.ref.Namespace {
				claim = contract.ClaimOwns
			}
			if has && other.ref != s.ref && (claim != contract.ClaimWants || other.ref.Namespace == s.ref.Namespace) {
				peer := contract.Peer{Object: other.ref, Identity: identity, Claim: claim}
				if claim == contract.ClaimYields {
					peer.Unconfirmed, peer.Interrupted = !other.record.Deployed.Confirmed, other.record.Interrupted
				}
				peers = append(peers, peer)
			}
		}
	}
	slices.SortFunc(peers, func(a, b contract.Peer) int {
		return strings.Compare(string(a.Claim)+a.Object.String(), string(b.Claim)+b.Object.String())
	})
	return peers[:min(len(peers), maxRelatives)], nil
}
