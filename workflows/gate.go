package workflows

import (
	"cmp"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// recheckAfter bounds the wait for the signal that explains a refusal.
const recheckAfter = 5 * time.Second

const objectChanged = "The object changed as a run was about to start."

// begin has the controller check the live object and store the record as it now
// stands. If that is not stored, the record goes back to what it was before, and the request's events are dropped.
func (l *lifecycle) begin(ctx workflow.Context, before contract.Record, request contract.BeginRequest) bool {
	l.Record.Generation = l.Desired.Generation
	request.Report, request.Desired, request.Deleting = l.reportIfGranted(request.Events...), l.Desired.Digest, l.Desired.Deletion != nil
	verdict := ask(ctx, l, contract.BeginActivity, "Check the live object", request)
	l.drain()
	stored := verdict.Older == nil && verdict.Stored == request.Record.Version()
	if stored {
		l.expose(ctx)
		l.reporter.published = request.Record
		l.acknowledge(request.Report)
	} else {
		before.Sequence = l.Record.Sequence
		l.Record, l.reporter.published = before, contract.Record{}
	}
	if verdict.Granted {
		return true
	}

	problem, now := verdict.Refusal, workflow.Now(ctx)
	if !request.Deleting {
		problem = cmp.Or(problem, verdict.Obstacle)
	}
	switch {
	case request.Ticket == "":
	case problem != nil:
		// No signal tells of its end, so the run fails, and is retried as any other.
		l.Record.Current = request.Record.Current
		l.concludeRun(contract.Result{Outcome: contract.Failed, Reason: problem.Reason, Message: problem.Message, ReachedNoResource: true}, l.Desired.Requests, now)
		return false
	case stored:
		// An earlier try of the activity was granted, and may have dropped an orphan record, so what it stored stands.
		l.concludeRun(contract.Result{Outcome: contract.Interrupted, Message: objectChanged, ReachedNoResource: true}, l.Desired.Requests, now)
	}
	if verdict == (contract.Reply{Stored: verdict.Stored}) && !l.news {
		l.show(ctx, waiting(contract.PhaseWaiting, contract.ReasonObjectChanged, objectChanged, "Goes on when the controller has read it again."))
	}
	l.refused(ctx, verdict, request.Claim)
	return false
}

// release lets the object go, with a record of anything that it leaves.
func (l *lifecycle) release(ctx workflow.Context, next step) {
	l.Record.Generation = l.Desired.Generation
	var events []contract.Event
	if next.cause != "" {
		events = []contract.Event{{Reason: contract.ReasonHandingOver, Message: next.cause}}
	}
	request := contract.FinalizeRequest{Report: l.reportIfGranted(events...), Desired: l.Desired.Digest, Orphan: next.orphan}
	verdict := ask(ctx, l, contract.FinalizeActivity, "Remove the finalizer", request)
	if verdict.Granted {
		l.Desired.Gone = true
		return
	}
	l.refused(ctx, verdict, contract.Identity{})
}

// reportIfGranted adds events that are true only if a request is granted, and so are not kept with the others.
func (m *memory) reportIfGranted(events ...contract.Event) contract.Report {
	report := m.nextReport()
	for _, event := range events {
		event.Sequence = report.Record.Sequence
		report.Events = append(slices.Clip(report.Events), event)
	}
	return report
}

// refused takes in what the controller saw that the workflow had not.
func (l *lifecycle) refused(ctx workflow.Context, verdict contract.Reply, claim contract.Identity) {
	deletion, pause := l.Desired.Deletion, recheckAfter
	switch {
	case verdict.Gone:
		l.Desired.Gone = true
		return
	case verdict.Older != nil:
		l.heedOlder(verdict)
		l.publish()
		return
	case verdict.Refusal != nil:
		l.show(ctx, stalledBy(verdict.Refusal))
		pause = refusalPause
	case verdict.Obstacle != nil && deletion != nil:
		deletion.Obstacle = verdict.Obstacle
		return
	case verdict.Left != nil && !l.news:
		l.show(ctx, leftBy(*verdict.Left, l.Desired.Object))
	case verdict.Owner != nil && !l.news:
		l.show(ctx, ownedBy(*verdict.Owner, claim))
	}
	l.rest(ctx, workflow.Now(ctx).Add(pause), "Before asking again", func() bool { return l.news })
}
