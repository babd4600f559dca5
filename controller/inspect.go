package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	// pickupTime is how long a task may wait for a worker before that is worth saying.
	pickupTime = 10 * time.Second
	// maxTaskAttempts is more attempts at one workflow task than a worker's restart explains.
	maxTaskAttempts = 2
	// replaceAgainAfter is how long a replacement that fails is kept. The fault is then likely in the code or the record, which the next would share.
	replaceAgainAfter = 5 * time.Minute

	unprocessable = "No worker has been able to process the object's workflow; their logs say why."
)

// execution is what Temporal says of the run that has a workflow id. It has no runID if none is open.
type execution struct {
	runID string
	// failing says that its workflow task keeps failing, as when it does not replay.
	failing bool
	// obsolete says that it is due to be replaced: it is on another release's task queue, or is failing.
	obsolete bool
	// attempting says that a worker is running an engine for it, other than for a drift check.
	attempting bool
	// seen is what it goes by, if it is resting and has said.
	seen *contract.IdleState
	// completedAt is set if it has come to its own end.
	completedAt time.Time
	// trouble says why it is not getting on.
	trouble *contract.Status
}

func (e execution) current() bool { return e.runID != "" && !e.obsolete }

func (l *link) inspect(ctx context.Context, id string) (execution, error) {
	described, err := l.temporal.Describe(ctx, id)
	if err != nil && !isNotFound(err) {
		return execution{}, err
	}
	info := described.GetWorkflowExecutionInfo()
	if info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		return execution{completedAt: info.GetCloseTime().AsTime()}, nil
	}
	if info.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return execution{}, nil
	}
	task := described.GetPendingWorkflowTask()
	e := execution{
		runID: info.GetExecution().GetRunId(), failing: task.GetAttempt() > maxTaskAttempts,
		attempting: slices.ContainsFunc(described.GetPendingActivities(), isAttempt),
	}
	if memo := info.GetMemo().GetFields()[contract.IdleStateMemo]; memo != nil && task == nil && len(described.GetPendingActivities()) == 0 {
		_ = converter.GetDefaultDataConverter().FromPayload(memo, &e.seen) // One that cannot be read says nothing.
	}
	_, isReplacement := info.GetMemo().GetFields()[contract.ReplacesMemo]
	switch {
	case described.GetExecutionConfig().GetTaskQueue().GetName() != contract.WorkflowQueue, e.failing && !isReplacement:
		e.obsolete = true
	case e.failing:
		e.obsolete = time.Since(info.GetStartTime().AsTime()) > replaceAgainAfter
		e.trouble = &contract.Status{
			Phase: contract.PhaseWaiting, Reason: contract.ReasonNoWorker, Since: task.GetOriginalScheduledTime().AsTime(), Message: unprocessable,
			Next: fmt.Sprintf("Goes on as soon as one can. Until then, the workflow is replaced every %.0f minutes.", replaceAgainAfter.Minutes()),
		}
	default:
		e.trouble = l.neglect(ctx, described)
	}
	return e, nil
}

// isAttempt needs no test of the worker's health: the heartbeat timeout ends a dead one's activity.
func isAttempt(activity *workflowpb.PendingActivityInfo) bool {
	name := activity.GetActivityType().GetName()
	return activity.GetState() != enumspb.PENDING_ACTIVITY_STATE_SCHEDULED && contract.RunsEngine(name) && name != contract.CheckDrift.Activity()
}

// neglect describes a task that no worker has taken.
func (l *link) neglect(ctx context.Context, described *workflowservice.DescribeWorkflowExecutionResponse) *contract.Status {
	waiting := func(since time.Time, queue, message string) *contract.Status {
		status := &contract.Status{Phase: contract.PhaseWaiting, Reason: contract.ReasonNoWorker, Since: since, Message: message, Next: "Goes on as soon as one does."}
		if others := l.census.otherVersions(ctx, queue); len(others) > 0 {
			status.Message = fmt.Sprintf("The controller is of version %s, but its workers are of version %s, and do not poll the task queue %s.",
				contract.Version, contract.List(others), queue)
			status.Next = "Goes on when the workers have the controller's version."
		}
		return status
	}

	if task := described.GetPendingWorkflowTask(); task != nil {
		switch since := task.GetOriginalScheduledTime().AsTime(); {
		case time.Since(since) <= pickupTime:
		case task.GetAttempt() > 1:
			return waiting(since, contract.WorkflowQueue, unprocessable)
		default:
			return waiting(since, contract.WorkflowQueue, fmt.Sprintf("No worker is polling the task queue %s.", contract.WorkflowQueue))
		}
	}
	for _, activity := range described.GetPendingActivities() {
		queue, since := activity.GetActivityOptions().GetTaskQueue().GetName(), activity.GetScheduledTime().AsTime()
		if refusal := refusalIn(activity); refusal != nil {
			return refusal
		}
		if activity.GetState() == enumspb.PENDING_ACTIVITY_STATE_SCHEDULED && queue != contract.ControllerQueue && time.Since(since) > pickupTime {
			return waiting(since, queue, fmt.Sprintf("No worker has taken the %s from the task queue %s: all are busy, or none is polling it.",
				strings.ToLower(activity.GetActivityType().GetName()), queue))
		}
	}
	return nil
}

// refusalIn describes a call to the controller whose writes the cluster keeps refusing.
func refusalIn(activity *workflowpb.PendingActivityInfo) *contract.Status {
	failure := activity.GetLastFailure()
	if activity.GetAttempt() <= triesBeforeRefusal || failure.GetApplicationFailureInfo().GetType() != string(contract.ReasonWriteRefused) {
		return nil
	}
	return refusedStatus(failure.GetMessage())
}
