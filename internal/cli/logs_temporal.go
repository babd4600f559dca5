package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/temporalconn"
)

const (
	temporalTimeout = 10 * time.Second
	// maxRunsBack bounds the search through a workflow that renews without running an engine.
	maxRunsBack = 20
)

type attemptID struct{ run, activity string }

// attempt is one engine activity, as far as it has got.
type attempt struct {
	id       attemptID
	activity string
	// log is the tail of its output, and lines counts all of it.
	log   []string
	lines int
	// ending is empty while it runs.
	ending string
	// redirected says that the worker only passed the task on.
	redirected bool
}

// workflowReader finds engine attempts in a workflow and the runs before it.
type workflowReader struct {
	client temporalconn.Client
	id     string
}

type description = workflowservice.DescribeWorkflowExecutionResponse

func (w *workflowReader) describe(ctx context.Context) (*description, error) {
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	return w.client.Describe(ctx, w.id)
}

// busy reports whether the workflow is doing anything but wait.
func busy(d *description) bool {
	status := d.GetWorkflowExecutionInfo().GetStatus()
	return status == enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW ||
		status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING && (len(d.GetPendingActivities()) > 0 || d.GetPendingWorkflowTask() != nil)
}

// attemptsSince lists the attempt last seen and all later ones, oldest first. If
// none has been seen, it lists only the newest.
func (w *workflowReader) attemptsSince(ctx context.Context, d *description, seen attemptID) ([]attempt, error) {
	run, fresh := d.GetWorkflowExecutionInfo().GetExecution().GetRunId(), seen == attemptID{}
	var attempts []attempt
	for _, pending := range d.GetPendingActivities() {
		// Until its first heartbeat, it may yet be redirected or time out in its queue.
		if name := pending.GetActivityType().GetName(); contract.RunsEngine(name) && pending.GetHeartbeatDetails() != nil {
			running := attempt{id: attemptID{run, pending.GetActivityId()}, activity: name}
			running.hear(pending.GetHeartbeatDetails())
			attempts = append(attempts, running)
		}
	}
	for back := 0; ; back++ {
		if fresh && len(attempts) > 0 {
			return attempts[len(attempts)-1:], nil
		}
		if i := slices.IndexFunc(attempts, func(a attempt) bool { return a.id == seen }); i >= 0 {
			return attempts[i:], nil
		}
		if run == "" || back == maxRunsBack {
			return attempts, nil
		}
		ended, previous, err := w.endedIn(ctx, run)
		if isMissing(err) { // Past Temporal's retention.
			return attempts, nil
		} else if err != nil {
			return nil, err
		}
		// One that ended since the description was taken is here twice.
		attempts = slices.DeleteFunc(attempts, func(a attempt) bool {
			return slices.ContainsFunc(ended, func(e attempt) bool { return e.id == a.id })
		})
		attempts, run = append(ended, attempts...), previous
	}
}

// endedIn lists the attempts that ended in a run, and names the run before it.
func (w *workflowReader) endedIn(ctx context.Context, run string) (ended []attempt, previous string, err error) {
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	scheduled := map[int64]attempt{}
	for events := w.client.GetWorkflowHistory(ctx, w.id, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return nil, "", err
		}
		if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
			previous = predecessor(started)
		}
		if s := event.GetActivityTaskScheduledEventAttributes(); contract.RunsEngine(s.GetActivityType().GetName()) {
			scheduled[event.GetEventId()] = attempt{id: attemptID{run, s.GetActivityId()}, activity: s.GetActivityType().GetName()}
		}
		scheduledAt, ending, payloads := endOf(event)
		if a, ok := scheduled[scheduledAt]; ok {
			a.ending = ending
			if a.hear(payloads); !a.redirected {
				ended = append(ended, a)
			}
		}
	}
	return ended, previous, nil
}

// predecessor is the run that this one continued from, or else replaced.
func predecessor(started *historypb.WorkflowExecutionStartedEventAttributes) string {
	run := started.GetContinuedExecutionRunId()
	if run == "" {
		// With no such memo, it stays empty.
		_ = converter.GetDefaultDataConverter().FromPayload(started.GetMemo().GetFields()[contract.ReplacesMemo], &run)
	}
	return run
}

// endOf reads an event that ends an activity, unless it timed out in its queue. A lost one leaves its last heartbeat.
func endOf(event *historypb.HistoryEvent) (scheduledAt int64, ending string, payloads *commonpb.Payloads) {
	if e := event.GetActivityTaskCompletedEventAttributes(); e != nil {
		return e.GetScheduledEventId(), "ended", e.GetResult()
	}
	if e := event.GetActivityTaskTimedOutEventAttributes(); e != nil && e.GetFailure().GetTimeoutFailureInfo().GetTimeoutType() != enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START {
		return e.GetScheduledEventId(), "was lost: " + e.GetFailure().GetMessage(), e.GetFailure().GetTimeoutFailureInfo().GetLastHeartbeatDetails()
	}
	if e := event.GetActivityTaskFailedEventAttributes(); e != nil {
		return e.GetScheduledEventId(), "was interrupted: " + e.GetFailure().GetMessage(), nil
	}
	if e := event.GetActivityTaskCanceledEventAttributes(); e != nil {
		return e.GetScheduledEventId(), string(contract.Cancelled), e.GetDetails()
	}
	return 0, "", nil
}

// hear takes in a Result, or a Progress, whose log has the same fields.
func (a *attempt) hear(payloads *commonpb.Payloads) {
	var result contract.Result
	if converter.GetDefaultDataConverter().FromPayloads(payloads, &result) != nil {
		return
	}
	a.log, a.lines, a.redirected = result.Log, result.Lines, result.Redirect != ""
	if result.Outcome != "" {
		a.ending = strings.TrimSuffix(string(result.Outcome)+": "+result.Message, ": ")
	}
}
