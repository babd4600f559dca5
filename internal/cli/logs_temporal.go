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
	// maxExecutionsBack bounds the search through a workflow that keeps continuing as new without running an engine.
	maxExecutionsBack = 20
)

// attemptID names an activity by its id and the Temporal run id of its workflow execution.
type attemptID struct{ execution, activity string }

// attempt is one engine activity, as far as it has got.
type attempt struct {
	id       attemptID
	activity string
	// log is the tail of its output, and lines counts all of it.
	log   []string
	lines int
	// ending says how the activity ended, and is empty while it runs.
	ending string
	// redirected says that the worker only passed the task on.
	redirected bool
}

// workflowReader finds engine attempts in a workflow's current execution and those before it.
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
	execution := d.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	onlyNewest := seen == attemptID{}
	var attempts []attempt
	for _, pending := range d.GetPendingActivities() {
		// Until its first heartbeat, an activity may yet be redirected or time out in its queue.
		if name := pending.GetActivityType().GetName(); contract.RunsEngine(name) && pending.GetHeartbeatDetails() != nil {
			running := attempt{id: attemptID{execution, pending.GetActivityId()}, activity: name}
			running.decode(pending.GetHeartbeatDetails())
			attempts = append(attempts, running)
		}
	}
	for back := 0; ; back++ {
		if onlyNewest && len(attempts) > 0 {
			return attempts[len(attempts)-1:], nil
		}
		if i := slices.IndexFunc(attempts, func(a attempt) bool { return a.id == seen }); i >= 0 {
			return attempts[i:], nil
		}
		if execution == "" || back == maxExecutionsBack {
			return attempts, nil
		}
		ended, previous, err := w.endedIn(ctx, execution)
		if isMissing(err) { // Past Temporal's retention.
			return attempts, nil
		} else if err != nil {
			return nil, err
		}
		// An attempt that ended after the description was taken is in both lists.
		attempts = slices.DeleteFunc(attempts, func(a attempt) bool {
			return slices.ContainsFunc(ended, func(e attempt) bool { return e.id == a.id })
		})
		attempts = append(ended, attempts...)
		execution = previous
	}
}

// endedIn lists the attempts that ended in a workflow execution, and names the execution before it.
func (w *workflowReader) endedIn(ctx context.Context, execution string) (ended []attempt, previous string, err error) {
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	scheduled := map[int64]attempt{}
	for events := w.client.GetWorkflowHistory(ctx, w.id, execution, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return nil, "", err
		}
		if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
			previous = predecessor(started)
		}
		if s := event.GetActivityTaskScheduledEventAttributes(); contract.RunsEngine(s.GetActivityType().GetName()) {
			scheduled[event.GetEventId()] = attempt{id: attemptID{execution, s.GetActivityId()}, activity: s.GetActivityType().GetName()}
		}
		scheduledAt, ending, payloads := endOf(event)
		if a, ok := scheduled[scheduledAt]; ok {
			a.ending = ending
			a.decode(payloads)
			if !a.redirected {
				ended = append(ended, a)
			}
		}
	}
	return ended, previous, nil
}

// predecessor names the workflow execution that the started one continued from, or else replaced.
func predecessor(started *historypb.WorkflowExecutionStartedEventAttributes) string {
	execution := started.GetContinuedExecutionRunId()
	if execution == "" {
		// Without the memo this fails, and there is no predecessor.
		_ = converter.GetDefaultDataConverter().FromPayload(started.GetMemo().GetFields()[contract.ReplacesMemo], &execution)
	}
	return execution
}

// endOf reads an event that ends an activity, unless it timed out in its queue. The payloads of a lost
// activity are its last heartbeat's.
func endOf(event *historypb.HistoryEvent) (scheduledAt int64, ending string, payloads *commonpb.Payloads) {
	if e := event.GetActivityTaskCompletedEventAttributes(); e != nil {
		return e.GetScheduledEventId(), "ended", e.GetResult()
	}
	if e := event.GetActivityTaskTimedOutEventAttributes(); e != nil {
		if timeout := e.GetFailure().GetTimeoutFailureInfo(); timeout.GetTimeoutType() != enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START {
			return e.GetScheduledEventId(), "was lost: " + e.GetFailure().GetMessage(), timeout.GetLastHeartbeatDetails()
		}
	}
	if e := event.GetActivityTaskFailedEventAttributes(); e != nil {
		return e.GetScheduledEventId(), "was interrupted: " + e.GetFailure().GetMessage(), nil
	}
	if e := event.GetActivityTaskCanceledEventAttributes(); e != nil {
		return e.GetScheduledEventId(), string(contract.Cancelled), e.GetDetails()
	}
	return 0, "", nil
}

// decode fills in the attempt from a contract.Result, or from a contract.Progress, whose log has the same fields.
func (a *attempt) decode(payloads *commonpb.Payloads) {
	var result contract.Result
	if converter.GetDefaultDataConverter().FromPayloads(payloads, &result) != nil {
		return
	}
	a.log, a.lines = result.Log, result.Lines
	a.redirected = result.Redirect != ""
	if result.Outcome != "" {
		a.ending = strings.TrimSuffix(string(result.Outcome)+": "+result.Message, ": ")
	}
}
