package controller

import (
	"context"
	"errors"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

// judge answers a request about the live object. Unless the workflow is behind the
// times, the answer is that of act.
func (c *controller) judge(ctx context.Context, report contract.Report, deleting bool, act func(*subject) (contract.Verdict, error)) (contract.Verdict, error) {
	var verdict contract.Verdict
	err := c.withLive(ctx, report.Object, func(s *subject) (err error) {
		switch {
		case s.unreadable:
			err = errUnreadable
		case s.record.Sequence > report.Record.Sequence:
			verdict = contract.Verdict{Newer: &s.record}
		case s.object.GetGeneration() != report.Record.Generation || s.deleting() != deleting:
			verdict = contract.Verdict{}
		default:
			verdict, err = act(s)
		}
		return err
	})
	if errors.Is(err, errGone) {
		return contract.Verdict{Gone: true}, nil
	}
	return verdict, err
}

// begin is the one blocking step before a change: the object must be as the
// workflow thinks, and the attempt is on record before it can start.
func (c *controller) begin(ctx context.Context, request contract.BeginRequest) (contract.Verdict, error) {
	return c.judge(ctx, request.Report, request.Deleting, func(s *subject) (contract.Verdict, error) {
		if s.deleting() {
			if obstacle, err := c.obstacle(ctx, s); err != nil || obstacle != nil || forceFinalized(s) {
				return contract.Verdict{Obstacle: obstacle}, err
			}
		}

		// This comes before all that a refusal could not take back.
		if request.Ticket != "" {
			if obstacle, err := c.ledgerObstacle(ctx, s.ref); err != nil || obstacle != nil {
				return contract.Verdict{Obstacle: obstacle}, err
			}
		}

		// Going on with a stack that it owns needs no lock, as nobody can take it meanwhile.
		if claim, _ := claimOn(s, request.Claim); request.Claim.Resolved() && claim != contract.ClaimOwns {
			unlock := c.claims.lock(request.Claim)
			defer unlock()
			if owner, err := c.owner(ctx, request.Claim, s.ref, request.Ticket == ""); err != nil || owner != nil {
				return contract.Verdict{Owner: owner}, err
			}
			if record, err := c.orphanBeingDestroyed(ctx, request.Claim); err != nil || record != nil {
				return contract.Verdict{Owner: record}, err
			}
			c.claims.note(request.Claim, s.ref)
			if err := c.reclaimOrphan(ctx, s.ref, request.Claim); err != nil {
				return contract.Verdict{}, err
			}
		}

		if request.Abandon != nil {
			if err := c.recordOrphan(ctx, s, *request.Abandon); err != nil {
				return contract.Verdict{}, err
			}
			if err := c.freeState(ctx, s.ref, request.Abandon.Deployment.Identity); err != nil {
				return contract.Verdict{}, err
			}
		}
		if err := c.admit(ctx, s, request); err != nil {
			return contract.Verdict{}, err
		}
		return contract.Verdict{Granted: true}, c.store(ctx, s, request.Report)
	})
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
	if err := c.holdState(ctx, s, request.Claim, firstRun); err != nil || request.Ticket == "" {
		return err
	}
	stateCopy, err := c.stateCopyFor(ctx, s, request.Claim)
	if err != nil {
		return err
	}
	return c.ledgers.Grant(ctx, s.ref, request.Ticket, stateCopy)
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
		if claim == contract.ClaimOwns || claim == contract.ClaimYields && (!adopting || ref.Namespace != claimant.Namespace) {
			return &ref, nil
		}
	}
	return nil, nil
}
