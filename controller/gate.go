package controller

import (
	"context"
	"errors"
	"slices"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

// begin is the one blocking step before a change: the object must be as the workflow thinks, and the attempt is on
// record before it can start. The write of the status commits it. All that comes before only adds (an orphan record, a
// finalizer, a ticket that no worker has yet), and all that takes away comes after, so it is safe to stop after any write.
func (c *controller) begin(ctx context.Context, request contract.BeginRequest) (contract.Reply, error) {
	return c.judge(ctx, request.Report, func(s *subject) (contract.Reply, error) {
		verdict, err := c.commit(ctx, s, request)
		if err != nil || !s.holds(request.Record) {
			return verdict, err
		}
		if request.Leaves.Resolved() {
			err = c.freeState(ctx, s.ref, request.Leaves)
		}
		return verdict, errors.Join(err, c.reclaimOrphan(ctx, s))
	})
}

// commit stores the request's record, unless something rules the request out.
func (c *controller) commit(ctx context.Context, s *subject, request contract.BeginRequest) (contract.Reply, error) {
	if confirmed, err := c.confirms(s, request.Record.Generation, request.Desired, request.Deleting); !confirmed {
		return contract.Reply{}, err
	}
	if s.deleting() {
		if obstacle, err := c.obstacle(ctx, s); err != nil || obstacle != nil || forceFinalized(s) {
			return contract.Reply{Obstacle: obstacle}, err
		}
	}
	if run := request.Record.Current; s.deleting() && run != nil && run.Operation == contract.Destroy {
		if obstacle, err := c.movedToAnother(ctx, s); err != nil || obstacle != nil {
			return contract.Reply{Obstacle: obstacle}, err
		}
	}
	if request.Ticket != "" {
		if obstacle, err := c.ledgerObstacle(ctx, s.ref); err != nil || obstacle != nil {
			return contract.Reply{Obstacle: obstacle}, err
		}
	}
	// The note is true of the stack that is left even if the request is refused below, as one of a live object's stack has no effect.
	if s.record.Owns(request.Leaves) && s.record.Deployed.MayHaveState() {
		if err := c.noteLeft(ctx, s, request.Leaves, false); err != nil {
			return contract.Reply{}, err
		}
	}

	// Going on with a stack that it owns needs no lock, as nobody can take it meanwhile.
	if claim, _ := claimOn(s, request.Claim); request.Claim.Resolved() && claim != contract.ClaimOwns {
		defer c.claims.lock(request.Claim)()
		if owner, err := c.owner(ctx, request.Claim, s.ref, request.Ticket == ""); err != nil || owner != nil {
			return contract.Reply{Owner: owner}, err
		}
		if record, err := c.orphanBeingDestroyed(ctx, request.Claim); err != nil || record != nil {
			return contract.Reply{Owner: record}, err
		}
		if former, err := c.formerOwner(ctx, c.cluster, s, request.Claim); err != nil || former != nil {
			return contract.Reply{Left: former}, err
		}
		c.claims.note(request.Claim, s.ref)
	}
	if request.Abandon != nil {
		if err := c.abandon(ctx, s, *request.Abandon); err != nil {
			return contract.Reply{}, err
		}
	}
	if err := c.admit(ctx, s, request); err != nil {
		return contract.Reply{}, err
	}
	return contract.Reply{Granted: true}, c.store(ctx, s, request.Report)
}

// abandon records a stack that the object leaves for another. One that it only knows from a backup may have a live owner.
func (c *controller) abandon(ctx context.Context, s *subject, left contract.Orphan) error {
	if left.Deployment.Unclaimed || left.NoDestroy {
		if owner, err := c.owner(ctx, left.Deployment.Identity, s.ref, false); err != nil || owner != nil {
			return err
		}
	}
	return c.recordOrphan(ctx, s, left)
}

// ledgerObstacle says why no ticket can be granted, if the owner's ledger cannot be understood.
func (c *controller) ledgerObstacle(ctx context.Context, owner contract.ObjectRef) (*contract.Problem, error) {
	_, err := c.ledgers.Get(ctx, owner)
	if problem, unreadable := errors.AsType[*contract.Problem](err); unreadable || errors.Is(err, ledger.ErrClosed) {
		return problem, nil
	}
	return nil, err
}

// admit secures the claimed stack's state, and grants the ticket.
func (c *controller) admit(ctx context.Context, s *subject, request contract.BeginRequest) error {
	deployed := request.Record.Deployed
	firstRun := request.Ticket != "" && !s.deleting() && deployed != nil && !deployed.Confirmed
	held := request.Claim
	if deployed == nil && !s.spec.Policy.Preview {
		held = request.Record.Identity() // Its plan may find resources there, and wait for long.
	}
	if err := c.holdState(ctx, s, held, firstRun); err != nil || request.Ticket == "" {
		return err
	}
	stateCopy, err := c.stateCopyFor(ctx, s, request.Claim)
	if err != nil {
		return err
	}
	earlier, err := c.earlierLedgers(ctx, s.ref, request.Claim)
	if err != nil {
		return err
	}
	return c.ledgers.Grant(ctx, s.ref, ledger.Permit{
		Ticket: request.Ticket, StateCopy: stateCopy, Earlier: earlier,
		Run: ptr.Deref(request.Record.Current, contract.Run{}).Name, Stack: request.Record.Identity(), Interrupted: request.Record.Interrupted,
	})
}

// earlierLedgers names the objects that have run on the stack and left it, and whose ledgers still have entries for it.
func (c *controller) earlierLedgers(ctx context.Context, heir contract.ObjectRef, stack contract.Identity) (owners []contract.ObjectRef, err error) {
	if !stack.Resolved() {
		return nil, nil
	}
	ledgers, err := c.snapshots.List(ctx, c.cache, client.MatchingFields{ownerIndex: ledger.StackLabel(stack.Key())})
	for _, secret := range ledgers {
		owner, _ := snapshot.OwnerOf(&secret)
		if owner == heir {
			continue
		}
		// One that still names the stack without owning it only previews, and its attempts hold nobody up.
		if other, err := c.read(ctx, c.cache, owner); err != nil || other.deleting() || !slices.Contains(identities(other), stack) {
			owners = append(owners, owner)
		}
	}
	return owners, err
}

// owner returns the live object, other than the claimant, that owns the stack and
// does not yield it to the claimant. It yields only to an adoption: a run that came
// first would not know that the stack is inherited.
func (c *controller) owner(ctx context.Context, identity contract.Identity, claimant contract.ObjectRef, adopting bool) (*contract.ObjectRef, error) {
	cached, err := c.list(ctx, matching(identityKey(identity)))
	if err != nil {
		return nil, err
	}
	candidates := c.claims.recent(identity)
	for _, s := range cached {
		candidates = append(candidates, s.ref)
	}
	for _, ref := range candidates {
		if ref == claimant {
			continue
		}
		other, err := c.read(ctx, c.cluster, ref)
		if errors.Is(err, errGone) {
			continue
		} else if err != nil {
			return nil, err
		}
		claim, _ := claimOn(other, identity)
		if claim == contract.ClaimOwns || claim == contract.ClaimHandsOver && (!adopting || ref.Namespace != claimant.Namespace) {
			return &ref, nil
		}
	}
	return nil, nil
}
