package controller

import (
	"context"
	"slices"
	"strings"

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
	case r.Owns(identity) && s.deleting() && r.IsHandingOver():
		return contract.ClaimHandsOver, true
	case r.Owns(identity):
		return contract.ClaimOwns, true
	}
	return contract.ClaimWants, s.record.Fetched != nil && s.record.Fetched.Identity.Same(identity) && !s.deleting() && !s.spec.Policy.Preview
}

// undetermined reports whether an object has yet to find out which stack it names, or what that stack's state holds.
func undetermined(s *subject) bool {
	return (len(identities(s)) == 0 || s.record.AwaitsFirstRead()) && !s.deleting() && !s.spec.Policy.Preview
}

// peers lists the other objects on the object's stack. For one that is being
// deleted, it includes those that may turn out to be, as after a rename.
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
			if waits, until := c.awaitsRename(s, other); waits {
				peers = append(peers, contract.Peer{Object: other.ref, Identity: other.record.Identity(), Claim: contract.ClaimUnknown, Until: until})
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
			if claim == contract.ClaimHandsOver && other.ref.Namespace != s.ref.Namespace {
				claim = contract.ClaimOwns
			}
			if has && other.ref != s.ref && (claim != contract.ClaimWants || other.ref.Namespace == s.ref.Namespace) {
				peer := contract.Peer{Object: other.ref, Identity: identity, Claim: claim}
				if claim == contract.ClaimHandsOver {
					deployed := other.record.Deployed
					peer.Unconfirmed, peer.Populated = !deployed.Confirmed, deployed.Populated
					peer.Interrupted, peer.ApplyInterrupted = other.record.Interrupted, other.record.ApplyInterrupted
				}
				peers = append(peers, peer)
			}
		}
	}
	for _, identity := range slices.DeleteFunc(identities(s), s.record.Owns) {
		if former, err := c.formerOwner(ctx, c.cache, s, identity); err != nil {
			return nil, err
		} else if former != nil {
			peers = append(peers, *former)
		}
	}
	slices.SortFunc(peers, func(a, b contract.Peer) int {
		return strings.Compare(string(a.Claim)+a.Object.String(), string(b.Claim)+b.Object.String())
	})
	return peers[:min(len(peers), maxRelatives)], nil
}
