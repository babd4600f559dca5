package workflows

import (
	"reflect"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	// refusalPause is the time between the tries of a write that the cluster refuses.
	refusalPause = 10 * time.Second
	// maxBlockers bounds those in a status. The rest come into view as these go.
	maxBlockers = 50
)

// reporter copies the record to the object's status in the background, so that
// no run waits for the controller. Only the newest copy is kept waiting.
type reporter struct {
	published contract.Record
	waiting   *contract.Report
	sending   bool
}

func (r *reporter) idle() bool { return r.waiting == nil && !r.sending }

// has reports whether the record is the one last published.
//
//workflowcheck:ignore The order in which DeepEqual visits does not change its answer.
func (r *reporter) has(record contract.Record) bool { return reflect.DeepEqual(r.published, record) }

func (l *lifecycle) startReporting(ctx workflow.Context) {
	if l.Reported {
		l.reporter.published = l.Record
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		due := func() bool { return l.reporter.waiting != nil && !l.reporter.sending }
		for workflow.Await(ctx, due) == nil {
			report := *l.reporter.waiting
			l.reporter.waiting = nil
			report.After = l.Stored
			switch verdict := ask(ctx, l, contract.ReportActivity, summarize(report.Record.Status), report); {
			case verdict.Granted:
				l.acknowledge(report)
			case verdict.Older != nil:
				l.heedOlder(verdict)
				l.publish()
				l.news = true
			case verdict.Refusal != nil && l.reporter.waiting == nil:
				// The main loop may renew the workflow meanwhile, whose next run then reports.
				l.reporter.published = contract.Record{}
				if overtaken, _ := workflow.AwaitWithTimeout(ctx, refusalPause, func() bool { return l.Record.Sequence != report.Record.Sequence }); !overtaken {
					l.publish()
				}
			}
		}
	})
}

// ask sends a request that carries the record. Only one is in flight at a time,
// so that each can say exactly which version of the record it replaces.
func ask[Request any](ctx workflow.Context, l *lifecycle, activity, summary string, request Request) contract.Reply {
	l.reporter.sending = true
	var verdict contract.Reply
	// It is retried until it answers. A cancelled workflow gets the zero verdict.
	if askController(ctx, activity, summary, request).Get(ctx, &verdict) == nil && !verdict.Gone {
		l.Stored = verdict.Stored
	}
	l.reporter.sending = false
	return verdict
}

// takeTurn waits for the report in flight, and drops one that waits. It is false if it had to wait, as the decision may then be out of date.
func (l *lifecycle) takeTurn(ctx workflow.Context) bool {
	if l.reporter.waiting != nil {
		l.reporter.waiting, l.reporter.published = nil, contract.Record{}
	}
	if !l.reporter.sending {
		return true
	}
	l.rest(ctx, time.Time{}, "", func() bool { return !l.reporter.sending })
	return false
}

// publish has the record reported as it stands.
func (l *lifecycle) publish() {
	report := l.nextReport()
	l.reporter.waiting, l.reporter.published = &report, l.Record
}

// show sets the status and has the record reported, if anything in it is new.
func (l *lifecycle) show(ctx workflow.Context, next step) {
	status := next.status
	if p := l.Desired.Problem; p != nil && status.Reason == p.Reason && status.Message != l.Record.Status.Message {
		l.warn(p.Reason, "%s", status.Message)
	}
	if status.Reason == contract.ReasonPrerequisite && l.Record.Status.Reason != status.Reason {
		l.note(status.Reason, "%s", status.Message)
	}
	l.setStatus(next, workflow.Now(ctx))
	l.expose(ctx)
	unsent := slices.ContainsFunc(l.Events, func(e contract.Event) bool { return e.Sequence == 0 })
	if unsent || !l.reporter.has(l.Record) {
		l.publish()
	}
}

// setStatus describes the newest generation. A wait keeps its start for as long
// as it keeps its reason.
func (m *memory) setStatus(next step, now time.Time) {
	status := next.status
	status.Since, status.Message, status.Blockers = now, contract.Clip(status.Message, contract.MaxMessage), status.Blockers[:min(len(status.Blockers), maxBlockers)]
	if old := m.Record.Status; old.Phase == status.Phase && old.Reason == status.Reason {
		status.Since = old.Since
	}
	// A write that the cluster refuses says nothing about the change.
	if status.Phase == contract.PhaseStalled && status.Reason != contract.ReasonWriteRefused {
		next.standing = contract.Stuck
	}
	m.Record.Status, m.Record.Readiness, m.Record.Generation = status, next.standing, m.Desired.Generation
	if m.Desired.Problem == nil {
		m.Record.Request = m.Desired.Change.Request
	}
	if m.Record.PromotionToken = m.Desired.Promotion.Token; m.Record.IsIdle() {
		m.Record.LastHealthyPromotion = m.Record.PromotionToken
	}
}

// nextReport numbers a copy of the record, and the events that go with it.
func (m *memory) nextReport() contract.Report {
	m.Record.Sequence++
	events := slices.Clone(m.Events)
	for i := range events {
		if events[i].Sequence == 0 {
			events[i].Sequence = m.Record.Sequence
		}
	}
	m.Events = events
	return contract.Report{Object: m.Desired.Object, Record: m.Record, After: m.Stored, Events: events}
}

// acknowledge forgets the events that a delivered report carried.
func (m *memory) acknowledge(report contract.Report) {
	m.Events = slices.DeleteFunc(slices.Clone(m.Events), func(e contract.Event) bool {
		return e.Sequence != 0 && e.Sequence <= report.Record.Sequence
	})
}

// askController calls an activity of the controller, for as long as it takes.
func askController[T any](ctx workflow.Context, activity, summary string, input T) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: contract.ControllerQueue,
		// Short, because it is all that notices a controller killed in mid-call.
		StartToCloseTimeout: 10 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 5 * time.Second},
		Summary:             summary,
	}), activity, input)
}

func summarize(status contract.Status) string {
	return string(status.Phase) + ": " + string(status.Reason)
}
