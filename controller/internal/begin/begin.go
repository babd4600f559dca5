// Package begin serves the Begin activity, the one step that a workflow must wait for before it changes
// anything. The live object must be as the workflow thinks, and the attempt is on record before it can start.
package begin

import (
	"context"
	"errors"

	"k8s.io/utils/ptr"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/obstacle"
	"holdfast.dev/holdfast/controller/internal/operation"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/controller/internal/ownership"
	"holdfast.dev/holdfast/controller/internal/report"
	"holdfast.dev/holdfast/controller/internal/statesecret"
	"holdfast.dev/holdfast/controller/internal/ticket"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

// Handler grants or refuses a Begin.
type Handler struct {
	Reports    *report.Handler
	Obstacles  *obstacle.Finder
	Ownership  *ownership.Registry
	Orphans    *orphan.Writer
	States     *statesecret.Keeper
	Tickets    *ticket.Issuer
	Operations *operation.Queue
}

// Begin is the activity. The write of the status commits it. Every write before that only adds (an orphan record, a
// finalizer, a ticket that no worker has yet), and every write that takes something away comes after, so it is safe to
// stop after any write.
func (h *Handler) Begin(ctx context.Context, request contract.BeginRequest) (contract.Reply, error) {
	return h.Reports.Guard(ctx, request.Report, func(o *object.Object) (contract.Reply, error) {
		reply, err := h.checkAndCommit(ctx, o, request)
		if err != nil || !o.HasRecord(request.Record) {
			return reply, err
		}
		if request.OldIdentity.Resolved() {
			err = h.States.Unprotect(ctx, o.Ref, request.OldIdentity)
		}
		return reply, errors.Join(err, h.Orphans.Reclaim(ctx, o))
	})
}

func (h *Handler) checkAndCommit(ctx context.Context, o *object.Object, request contract.BeginRequest) (contract.Reply, error) {
	if confirmed, err := h.Reports.Confirm(o, request.Record.Generation, request.Desired, request.Deleting); !confirmed {
		return contract.Reply{}, err
	}
	if o.Deleting() {
		if problem, err := h.Obstacles.Find(ctx, o); err != nil || problem != nil || o.ForceFinalized() {
			return contract.Reply{Obstacle: problem}, err
		}
	}
	if run := request.Record.Current; o.Deleting() && run != nil && run.Operation == contract.Destroy {
		if problem, err := h.Ownership.ManagedByAnother(ctx, o); err != nil || problem != nil {
			return contract.Reply{Obstacle: problem}, err
		}
	}
	if record := request.Record; request.Ticket != "" && record.Operation != nil && record.Current.StackOperation != "" {
		// The watch on operations has the workflow told of one that is refused here.
		if admitted, err := h.Operations.Admit(ctx, o, *record.Operation); err != nil || !admitted {
			return contract.Reply{}, err
		}
	}
	if request.Ticket != "" {
		if problem, err := h.Tickets.Obstacle(ctx, o.Ref); err != nil || problem != nil {
			return contract.Reply{Obstacle: problem}, err
		}
	}
	// The note does no harm if the claim is refused below, as a note on a stack that a live object owns has no effect.
	if o.Record.Owns(request.OldIdentity) && o.Record.Deployed.MayHaveState() {
		if err := h.Ownership.NoteLeft(ctx, o, request.OldIdentity, false); err != nil {
			return contract.Reply{}, err
		}
	}
	adopting := request.Ticket == ""
	return h.Ownership.Claim(ctx, o, request.Claim, adopting, func() (contract.Reply, error) { return h.commit(ctx, o, request) })
}

func (h *Handler) commit(ctx context.Context, o *object.Object, request contract.BeginRequest) (contract.Reply, error) {
	if request.Abandon != nil {
		if err := h.Ownership.Abandon(ctx, o, *request.Abandon); err != nil {
			return contract.Reply{}, err
		}
	}
	if err := h.protectState(ctx, o, request); err != nil {
		return contract.Reply{}, err
	}
	if request.Ticket != "" {
		if err := h.grantTicket(ctx, o, request); err != nil {
			return contract.Reply{}, err
		}
	}
	return contract.Reply{Granted: true}, h.Reports.Store(ctx, o, request.Report)
}

func (h *Handler) protectState(ctx context.Context, o *object.Object, request contract.BeginRequest) error {
	deployed := request.Record.Deployed
	identity := request.Claim
	if deployed == nil && !o.Spec.Policy.Preview {
		identity = request.Record.Identity() // A first plan claims nothing, but may find resources in the state, and then wait for long.
	}
	firstRun := request.Ticket != "" && !o.Deleting() && deployed != nil && !deployed.Confirmed
	return h.States.Protect(ctx, o, identity, firstRun)
}

func (h *Handler) grantTicket(ctx context.Context, o *object.Object, request contract.BeginRequest) error {
	stateCopy, err := h.States.CopyForDestroy(ctx, o, request.Claim)
	if err != nil {
		return err
	}
	predecessors, err := h.Tickets.Predecessors(ctx, o.Ref, request.Claim)
	if err != nil {
		return err
	}
	record := request.Record
	return h.Tickets.Grant(ctx, o.Ref, ledger.Permit{
		Ticket: request.Ticket, StateCopy: stateCopy, Earlier: predecessors,
		Run: ptr.Deref(record.Current, contract.Run{}).Name, Stack: record.Identity(), Interrupted: record.Interrupted,
	})
}
