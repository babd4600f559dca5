package workflows

import (
	"reflect"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
	"holdfast.dev/holdfast/workflows/internal/display"
)

// refusalDelay is the time between the tries of a write that the cluster refuses.
const refusalDelay = 10 * time.Second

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

// startReporting starts the goroutine that sends each waiting report.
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
			switch reply := sendRecord(ctx, l, contract.ReportActivity, display.Summary(report.Record.Status), report); {
			case reply.Granted:
				l.acknowledge(report)
			case reply.Older != nil:
				l.handleOlderRecord(reply)
				l.publish()
				l.signalled = true
			case reply.Refusal != nil && l.reporter.waiting == nil:
				// The main loop may continue as new during this wait, and then the next workflow execution reports.
				l.reporter.published = contract.Record{}
				newer := func() bool { return l.Record.Sequence != report.Record.Sequence }
				if superseded, _ := workflow.AwaitWithTimeout(ctx, refusalDelay, newer); !superseded {
					l.publish()
				}
			}
		}
	})
}

// awaitReporter makes way for a Begin or a Finalize: it drops the report that is waiting, and waits for the report in
// flight. It returns false if it had to wait, as the decision may then be out of date.
func (l *lifecycle) awaitReporter(ctx workflow.Context) bool {
	if l.reporter.waiting != nil {
		l.reporter.waiting, l.reporter.published = nil, contract.Record{}
	}
	if !l.reporter.sending {
		return true
	}
	l.awaitUntil(ctx, time.Time{}, "", func() bool { return !l.reporter.sending })
	return false
}

// reportLastRuns takes to the archive the runs of an object that went without a Finalize, as when a person removes its
// finalizer.
func (l *lifecycle) reportLastRuns(ctx workflow.Context) {
	if run := l.Record.Current; run != nil && run.Operation != contract.ReadState {
		l.reportRun(run.LeftUnfinished(l.Record.Site, workflow.Now(ctx)))
	}
	if len(l.EndedRuns) == 0 {
		return
	}
	for idle := false; !idle; {
		idle = l.awaitReporter(ctx)
	}
	sendRecord(ctx, l, contract.ReportActivity, "Record the last runs", l.nextReport())
	l.drain()
}

// publish has the record reported as it stands.
func (l *lifecycle) publish() {
	report := l.nextReport()
	l.reporter.waiting, l.reporter.published = &report, l.Record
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
	return contract.Report{Object: m.Desired.Object, Record: m.Record, After: m.Stored, Events: events, EndedRuns: m.EndedRuns}
}

// acknowledge forgets the events and the runs that a delivered report carried.
func (m *memory) acknowledge(report contract.Report) {
	m.EndedRuns = withoutRuns(m.EndedRuns, report.EndedRuns...)
	m.Events = slices.DeleteFunc(slices.Clone(m.Events), func(e contract.Event) bool {
		return e.Sequence != 0 && e.Sequence <= report.Record.Sequence
	})
}

// reportIfGranted is the next report, with events that are true only if the request is granted, and so are not kept in
// memory.
func (m *memory) reportIfGranted(events ...contract.Event) contract.Report {
	report := m.nextReport()
	for _, event := range events {
		event.Sequence = report.Record.Sequence
		report.Events = append(slices.Clip(report.Events), event)
	}
	return report
}

// sendRecord sends the controller a request that carries the record. Only one such request is in flight at a time, so that
// each can say exactly which version of the record it replaces.
func sendRecord[Request any](ctx workflow.Context, l *lifecycle, activity, summary string, request Request) contract.Reply {
	l.reporter.sending = true
	var reply contract.Reply
	// The activity is retried until it answers. A cancelled workflow gets the zero reply.
	if dispatch.Controller(ctx, activity, summary, request).Get(ctx, &reply) == nil && !reply.Gone {
		l.Stored = reply.Stored
	}
	l.reporter.sending = false
	return reply
}
