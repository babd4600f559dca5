package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// recheckAfter bounds the wait for the signal that explains a refusal.
const recheckAfter = 5 * time.Second

// begin has the controller check the live object and store the record as it now
// stands. If that is refused, the record goes back to what it was before, and the request's events are dropped.
func (l *lifecycle) begin(ctx workflow.Context, before contract.Record, request contract.BeginRequest) bool {
	l.Record.Generation = l.Desired.Generation
	request.Report, request.Deleting = l.reportIfGranted(request.Events...), l.Desired.Deletion != nil
	l.reporter.waiting = nil

	var verdict contract.Verdict
	// It is retried until it answers. A cancelled workflow gets the zero verdict.
	_ = askController(ctx, contract.BeginActivity, "Check the live object", request).Get(ctx, &verdict)
	l.drain()
	if verdict.Granted {
		l.expose(ctx)
		l.reporter.published = request.Record
		l.acknowledge(request.Report)
		return true
	}

	// An earlier try of the activity may have stored the record, so the old one is
	// published again under a higher number.
	before.Sequence = l.Record.Sequence
	l.Record, l.reporter.published = before, contract.Record{}
	if problem := verdict.Obstacle; problem != nil && !request.Deleting {
		// No signal tells of its end, so the run fails, and is retried as any other.
		l.Record.Current = request.Record.Current
		l.concludeRun(contract.Result{Outcome: contract.Failed, Reason: problem.Reason, Message: problem.Message, Untouched: true}, l.Desired.Requests, workflow.Now(ctx))
		return false
	}
	if verdict == (contract.Verdict{}) && !l.news {
		l.show(ctx, waiting(contract.PhaseWaiting, contract.ReasonObjectChanged,
			"The object changed as a run was about to start.", "Goes on when the controller has read it again.").status)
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
	request := contract.ReleaseRequest{Report: l.reportIfGranted(events...), Orphan: next.orphan}
	l.reporter.waiting = nil

	var verdict contract.Verdict
	_ = askController(ctx, contract.ReleaseActivity, "Remove the finalizer", request).Get(ctx, &verdict)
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
func (l *lifecycle) refused(ctx workflow.Context, verdict contract.Verdict, claim contract.Identity) {
	deletion := l.Desired.Deletion
	switch {
	case verdict.Gone:
		l.Desired.Gone = true
		return
	case verdict.Newer != nil:
		l.recall(*verdict.Newer, workflow.Now(ctx))
		return
	case verdict.Obstacle != nil && deletion != nil:
		deletion.Obstacle = verdict.Obstacle
		return
	case verdict.Owner != nil && !l.news:
		l.show(ctx, ownedBy(*verdict.Owner, claim).status)
	}
	l.rest(ctx, workflow.Now(ctx).Add(recheckAfter), "The object has changed", func() bool { return l.news })
}
