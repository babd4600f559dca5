package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// recheckAfter bounds the wait for the signal that explains a refusal.
const recheckAfter = 5 * time.Second

const objectChanged = "The object changed as a run was about to start."

// begin has the controller check the live object and store the record as it now stands, and reports whether the request
// was granted. If the record is not stored, it goes back to before, and the request's events are dropped.
func (l *lifecycle) begin(ctx workflow.Context, before contract.Record, request contract.BeginRequest) bool {
	l.Record.Generation = l.Desired.Generation
	request.Report = l.reportIfGranted(request.Events...)
	request.Desired, request.Deleting = l.Desired.Digest, l.Desired.Deletion != nil
	reply := sendRecord(ctx, l, contract.BeginActivity, "Check the live object", request)
	l.drain()
	stored := reply.Older == nil && reply.Stored == request.Record.Version()
	if stored {
		l.updateVisibility(ctx)
		l.reporter.published = request.Record
		l.acknowledge(request.Report)
	} else {
		before.Sequence = l.Record.Sequence
		l.Record = before
		l.reporter.published = contract.Record{}
	}
	if reply.Granted {
		return true
	}

	problem, now := reply.Refusal, workflow.Now(ctx)
	if !request.Deleting {
		problem = cmp.Or(problem, reply.Obstacle)
	}
	switch {
	case request.Ticket == "":
	case problem != nil:
		// No signal will tell when the problem ends, so the run fails, and is retried like any other.
		l.Record.Current = request.Record.Current
		failed := contract.Result{Outcome: contract.Failed, Reason: problem.Reason, Message: problem.Message, ReachedNoResource: true}
		l.concludeAttempt(failed, l.Desired.Requests, now)
		return false
	case stored:
		// An earlier try of the activity was granted, and may have dropped an orphan record, so what it stored stands.
		interrupted := contract.Result{Outcome: contract.Interrupted, Message: objectChanged, ReachedNoResource: true}
		l.concludeAttempt(interrupted, l.Desired.Requests, now)
	}
	if reply == (contract.Reply{Stored: reply.Stored}) && !l.signalled {
		const next = "Goes on when the controller has read it again."
		l.publishStep(ctx, waiting(contract.PhaseWaiting, contract.ReasonObjectChanged, objectChanged, next))
	}
	l.handleRefusal(ctx, reply, request.Claim)
	return false
}

// handleRefusal acts on what the controller saw and the workflow had not, when a Begin or a Finalize is not granted.
func (l *lifecycle) handleRefusal(ctx workflow.Context, reply contract.Reply, claim contract.Identity) {
	deletion, delay := l.Desired.Deletion, recheckAfter
	switch {
	case reply.Gone:
		l.Desired.Gone = true
		return
	case reply.Older != nil:
		l.handleOlderRecord(reply)
		l.publish()
		return
	case reply.Refusal != nil:
		l.publishStep(ctx, stalledBy(reply.Refusal))
		delay = refusalDelay
	case reply.Obstacle != nil && deletion != nil:
		deletion.Obstacle = reply.Obstacle
		return
	case reply.Left != nil && !l.signalled:
		l.publishStep(ctx, leftBy(*reply.Left, l.Desired.Object))
	case reply.Owner != nil && !l.signalled:
		l.publishStep(ctx, ownedBy(*reply.Owner, claim))
	}
	l.awaitUntil(ctx, workflow.Now(ctx).Add(delay), "Before asking again", func() bool { return l.signalled })
}
