package workflow

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	activitypb "go.temporal.io/api/activity/v1"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/types/known/timestamppb"

	"holdfast.dev/holdfast/controller/internal/workflow/workflowtest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

const earlierQueue = "holdfast-workflows-0.0.9"

var began = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func idleObject(name string) contract.Desired {
	d := contract.Desired{Object: contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: name, UID: "uid"}}
	d.Digest, d.Record = name, contract.Record{Readiness: contract.Idle, Reconciled: &contract.Reconciled{}}
	return d
}

func runningObject() contract.Desired {
	d := idleObject("app")
	d.Record = contract.Record{Current: &contract.Run{StartedAt: began}}
	return d
}

func pending(activity, queue string, state enumspb.PendingActivityState) []*workflowpb.PendingActivityInfo {
	return []*workflowpb.PendingActivityInfo{{
		ActivityType: &commonpb.ActivityType{Name: activity}, State: state, ScheduledTime: timestamppb.New(time.Now().Add(-time.Minute)),
		ActivityOptions: &activitypb.ActivityOptions{TaskQueue: &taskqueuepb.TaskQueue{Name: queue}},
	}}
}

func TestAnIdleFleetIsReplacedInTurnAndAnEditAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const fleet = 1000
		server := workflowtest.New(earlierQueue)
		c := clientOf(server)
		var again time.Duration
		for i := range fleet {
			again = c.Deliver(t.Context(), idleObject(fmt.Sprint(i))).Again
		}
		require.Len(t, server.Replaced, 1)
		require.Equal(t, (fleet-1)*replaceIdleEvery, again)

		edited, deleted := idleObject("998"), idleObject("997")
		edited.Generation, deleted.Deletion = 2, &contract.Deletion{}
		edited.Digest, deleted.Digest = "edited", "deleted"
		assert.True(t, c.Deliver(t.Context(), edited).Sent)
		assert.True(t, c.Deliver(t.Context(), deleted).Sent)
		assert.False(t, c.Deliver(t.Context(), idleObject("999")).Sent, "a second look does not move it up")

		time.Sleep(again)
		assert.True(t, c.Deliver(t.Context(), idleObject("999")).Sent)
		assert.Len(t, server.Replaced, 4)
	})
}

func TestOnlyAnAttemptThatIsRunningPutsAReplacementOff(t *testing.T) {
	const started, scheduled = enumspb.PENDING_ACTIVITY_STATE_STARTED, enumspb.PENDING_ACTIVITY_STATE_SCHEDULED
	for name, test := range map[string]struct {
		pending []*workflowpb.PendingActivityInfo
		cancel  string
		waits   bool
	}{
		"an apply":                {pending: pending("Apply", "", started), waits: true},
		"an apply that stops":     {pending: pending("Apply", "", enumspb.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED), waits: true},
		"an apply to cancel":      {pending: pending("Apply", "", started), cancel: "now"},
		"an apply that is queued": {pending: pending("Apply", "", scheduled)},
		"a fetch":                 {pending: pending(contract.FetchActivity, "", started)},
		"a drift check":           {pending: pending(contract.CheckDrift.Activity(), "", started)},
	} {
		t.Run(name, func(t *testing.T) {
			server, desired := workflowtest.New(earlierQueue), runningObject()
			server.Described.PendingActivities, desired.Requests.Cancel = test.pending, test.cancel
			c := clientOf(server)
			d := c.Deliver(t.Context(), desired)
			if test.waits {
				require.False(t, d.Sent)
				assert.Equal(t, contract.ReasonReplacingWorkflow, d.Trouble.Reason)
				server.Described.PendingActivities = nil
				d = c.Deliver(t.Context(), desired)
			}
			assert.Len(t, server.Replaced, 1)
			assert.Nil(t, d.Trouble)
		})
	}
}

func TestOnlyAWorkflowTaskThatKeepsFailingHasItsWorkflowReplaced(t *testing.T) {
	for attempt, replacements := range map[int32]int{maxTaskAttempts: 0, maxTaskAttempts + 1: 1} {
		server := workflowtest.New(contract.WorkflowQueue)
		server.Described.PendingWorkflowTask = &workflowpb.PendingWorkflowTaskInfo{Attempt: attempt}
		clientOf(server).Deliver(t.Context(), idleObject("app"))
		assert.Len(t, server.Replaced, replacements)
	}
}

func TestTheObsoleteWorkflowOfAnObjectThatHasGoneIsTerminated(t *testing.T) {
	server := workflowtest.New(earlierQueue)
	require.NoError(t, clientOf(server).signalGone(t.Context(), idleObject("app").Object))
	assert.Equal(t, 1, server.Terminated)
}

func TestSignalsThatHaveNotActedAreCarriedOver(t *testing.T) {
	signal := func(name string, after time.Duration, input string) *historypb.HistoryEvent {
		payloads, err := converter.GetDefaultDataConverter().ToPayloads(input)
		require.NoError(t, err)
		return &historypb.HistoryEvent{EventTime: timestamppb.New(began.Add(after)), Attributes: &historypb.HistoryEvent_WorkflowExecutionSignaledEventAttributes{
			WorkflowExecutionSignaledEventAttributes: &historypb.WorkflowExecutionSignaledEventAttributes{SignalName: name, Input: payloads},
		}}
	}
	failed, planned, deleting := runningObject(), runningObject(), runningObject()
	failed.Record = contract.Record{Setback: &contract.Setback{At: began}}
	planned.Record = contract.Record{Plan: &contract.PendingPlan{Planned: contract.Planned{ID: "plan-1"}}}
	deleting.Deletion = &contract.Deletion{Since: began}

	for name, test := range map[string]struct {
		desired contract.Desired
		want    contract.PendingInputs
	}{
		contract.CancelSignal:        {runningObject(), contract.PendingInputs{CancelAsked: true}},
		contract.RetrySignal:         {failed, contract.PendingInputs{RetryAsked: true}},
		contract.ApproveSignal:       {planned, contract.PendingInputs{ApprovedPlanID: "plan-1"}},
		contract.ForceFinalizeSignal: {deleting, contract.PendingInputs{Forced: true}},
	} {
		t.Run(name, func(t *testing.T) {
			server := workflowtest.New(earlierQueue)
			server.History = append(server.History, signal(name, -time.Minute, "plan-0"))
			clientOf(server).Deliver(t.Context(), test.desired)
			server.History = append(server.History, signal(name, time.Minute, "plan-1"))
			clientOf(server).Deliver(t.Context(), test.desired)
			assert.Equal(t, []contract.PendingInputs{{}, test.want}, server.Replaced)
		})
	}
}

func TestAPoolWithOnlyAnotherVersionsWorkersSaysSo(t *testing.T) {
	const other = "holdfast-pool-gpu-0.0.9"
	for phrase, polled := range map[string][]string{
		"its workers are of version 0.0.9": {other, contract.PoolQueue(""), contract.WorkflowQueue},
		"all are busy":                     {other, contract.LightQueue("gpu")},
		"none is polling":                  {"holdfast-pool-default-0.0.9"},
	} {
		server := workflowtest.New(contract.WorkflowQueue)
		server.Polled, server.Described.PendingActivities = polled, pending("Apply", contract.PoolQueue("gpu"), enumspb.PENDING_ACTIVITY_STATE_SCHEDULED)
		trouble := clientOf(server).Deliver(t.Context(), runningObject()).Trouble
		require.NotNil(t, trouble)
		assert.Contains(t, trouble.Message, phrase)
	}
}

func TestAReplacementIsToldHowTheAttemptInFlightEnded(t *testing.T) {
	ended := func(ticket, run string, outcome contract.Outcome) []ledger.Attempt {
		return []ledger.Attempt{{Ticket: ticket, Run: run, EndedAt: began, Result: &contract.Result{Outcome: outcome}}}
	}
	for name, test := range map[string]struct {
		ticket, granted string
		attempts        []ledger.Attempt
		want            contract.Outcome
		neverStarted    bool
	}{
		"it succeeded under 0.1.0":          {"", "run/2", ended("run/2", "run", contract.Succeeded), contract.Succeeded, false},
		"it was drained":                    {"run/2", "run/2", ended("run/2", "run", contract.Interrupted), contract.Interrupted, false},
		"an earlier one failed, unreported": {"run/2", "run/2", ended("run/1", "run", contract.Failed), contract.Failed, false},
		"it never started":                  {"run/2", "run/2", ended("run/1", "run", contract.Blocked), contract.Interrupted, true},
		"only another run has ended":        {"", "run/2", ended("other/1", "other", contract.Succeeded), "", false},
		"it may still be running":           {"run/2", "run/2", []ledger.Attempt{{Ticket: "run/2", Run: "run"}}, "", false},
		"a later ticket has been granted":   {"run/2", "run/3", nil, "", false},
		"neither side knows of any ticket":  {"", "", nil, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			server, desired := workflowtest.New(earlierQueue), runningObject()
			desired.Record.Current.Name, desired.Record.Current.Ticket = "run", test.ticket
			c := clientOf(server)
			require.NoError(t, c.ledgers.Grant(t.Context(), desired.Object, ledger.Permit{Ticket: test.granted}))
			require.NoError(t, c.ledgers.Update(t.Context(), desired.Object, func(entries *ledger.Ledger) error {
				entries.Attempts = test.attempts
				return nil
			}))

			require.True(t, c.Deliver(t.Context(), desired).Sent)
			told := server.Replaced[0].Ended
			if test.want == "" {
				assert.Nil(t, told)
				return
			}
			require.NotNil(t, told)
			assert.Equal(t, "run", told.Run)
			assert.Equal(t, test.want, told.Result.Outcome)
			assert.Equal(t, test.neverStarted, told.Result.ReachedNoResource)
			entries, err := c.ledgers.Get(t.Context(), desired.Object)
			require.NoError(t, err)
			assert.Equal(t, test.neverStarted, entries.Ticket == "", "an attempt that is said not to have started must be unable to")
		})
	}
}

func TestAReplacementThatFailsTooSaysSoAndIsNotReplacedAtOnce(t *testing.T) {
	failingSince := func(age time.Duration) *workflowtest.Temporal {
		server := workflowtest.New(contract.WorkflowQueue)
		server.Described.PendingWorkflowTask = &workflowpb.PendingWorkflowTaskInfo{Attempt: maxTaskAttempts + 1, OriginalScheduledTime: timestamppb.Now()}
		info := server.Described.GetWorkflowExecutionInfo()
		info.StartTime, info.Memo = timestamppb.New(time.Now().Add(-age)), &commonpb.Memo{Fields: map[string]*commonpb.Payload{contract.ReplacesMemo: {}}}
		return server
	}
	for age, replacements := range map[time.Duration]int{time.Minute: 0, time.Hour: 1} {
		server := failingSince(age)
		trouble := clientOf(server).Deliver(t.Context(), runningObject()).Trouble
		assert.Len(t, server.Replaced, replacements)
		if assert.NotNil(t, trouble) {
			assert.Contains(t, trouble.Message, "No worker has been able to process")
		}
	}

	server := failingSince(time.Minute)
	require.NoError(t, clientOf(server).signalGone(t.Context(), runningObject().Object))
	assert.Equal(t, 1, server.Terminated, "it would never act on the signal")
}
