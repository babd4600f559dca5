package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/contract"
)

// replaceIdleEvery paces the replacement of idle objects' workflows, whose
// tasks would otherwise queue ahead of those of edits and deletions.
const replaceIdleEvery = 100 * time.Millisecond

// startOptions start a workflow of this release, in place of the execution if that is obsolete.
func (e execution) startOptions(id string) temporalclient.StartWorkflowOptions {
	options := temporalclient.StartWorkflowOptions{ID: id, TaskQueue: contract.WorkflowQueue}
	if e.obsolete {
		options.WorkflowIDConflictPolicy = enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
		options.Memo = map[string]any{contract.ReplacesMemo: e.runID}
	}
	return options
}

// idle reports whether a new workflow would find nothing to do.
func idle(desired contract.Desired) bool {
	record := desired.Record
	return settled(record, desired) && desired.Deletion == nil && record.PromotionToken == desired.Promotion.Token
}

// nextTurn books the time at which one more idle object's workflow may be replaced.
func (l *link) nextTurn() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lastTurn = l.lastTurn.Add(replaceIdleEvery); l.lastTurn.Before(time.Now()) {
		l.lastTurn = time.Now()
	}
	return l.lastTurn
}

// stopAsked reports whether a person wants the run in flight stopped, which terminating its workflow does.
func stopAsked(desired contract.Desired, unheeded contract.PendingInputs) bool {
	cancel := desired.Requests.Cancel
	return unheeded.CancelAsked || unheeded.Forced || cancel != "" && cancel != desired.Record.Handled.Cancel
}

func finishingRun(record contract.Record) *contract.Status {
	return &contract.Status{
		Phase: contract.PhaseRunning, Reason: contract.ReasonReplacingWorkflow, Since: record.Status.Since,
		Message: "A run is in flight under a workflow that is to be replaced, as after an upgrade.",
		Next:    "Its result, and all that has changed since, are taken up when it has ended.",
	}
}

// unheeded finds the signals that people sent to an obsolete workflow and whose effect is not in the record.
func (l *link) unheeded(ctx context.Context, desired contract.Desired, runID string) (contract.PendingInputs, error) {
	var found contract.PendingInputs
	if idle(desired) {
		return found, nil
	}
	events := l.temporal.GetWorkflowHistory(ctx, desired.Object.WorkflowID(), runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return found, err
		}
		noteSignal(&found, desired, event)
	}
	return found, nil
}

// endedAttempt finds how the attempt that the record has in flight has ended, if it has. A new
// workflow would learn that only by resuming the run, which it does not once the object has changed.
func (l *link) endedAttempt(ctx context.Context, desired contract.Desired) (*contract.EndedAttempt, error) {
	run := desired.Record.Current
	if !desired.Record.AttemptInFlight() {
		return nil, nil
	}
	result, err := l.ledgers.Conclude(ctx, desired.Object, *run)
	if err != nil || result == nil {
		return nil, err
	}
	return &contract.EndedAttempt{Run: run.Name, Result: *result}, nil
}

// noteSignal takes a signal to be unheeded if what it would have ended began before it, and still goes on.
func noteSignal(found *contract.PendingInputs, desired contract.Desired, event *historypb.HistoryEvent) {
	signal, at, record := event.GetWorkflowExecutionSignaledEventAttributes(), event.GetEventTime().AsTime(), desired.Record
	switch signal.GetSignalName() {
	case contract.CancelSignal:
		if record.Current != nil && at.After(record.Current.StartedAt) {
			found.CancelAsked, found.RetryAsked = true, false
		}
	case contract.RetrySignal:
		found.RetryAsked = found.CancelAsked || record.Setback != nil && record.Current == nil && at.After(record.Setback.At)
	case contract.ApproveSignal:
		var id string
		if plan := record.Plan; plan != nil && !plan.Approved && converter.GetDefaultDataConverter().FromPayloads(signal.GetInput(), &id) == nil && strings.TrimSpace(id) == plan.ID {
			found.ApprovedPlanID = plan.ID
		}
	case contract.ForceFinalizeSignal:
		// A deletion's time is known only to the second.
		found.Forced = desired.Deletion != nil && at.After(desired.Deletion.Since.Add(time.Second))
	}
}

// terminateObsolete ends a workflow that could not act on a signal, unless a worker is running its attempt.
// It reports whether the workflow is obsolete or failing. One that is still needed is started again by its reconciler.
func (l *link) terminateObsolete(ctx context.Context, id string) (obsolete bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := l.inspect(ctx, id)
	if obsolete = found.obsolete || found.failing; err != nil || !obsolete || found.attempting {
		return obsolete, err
	}
	if err := l.temporal.TerminateWorkflow(ctx, id, found.runID, "Holdfast "+contract.Version+" cannot take it further"); !isNotFound(err) {
		return true, err
	}
	return true, nil
}

// sweepObsolete ends other releases' rollouts and orphan destroys, whose objects may have gone while no controller ran.
func (c *controller) sweepObsolete(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if c.link.down() {
			return
		}
		// One page is enough, as the next sweep takes the next.
		page, err := c.Temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf(
			"WorkflowType IN ('%s', '%s') AND ExecutionStatus = 'Running' AND TaskQueue != '%s'",
			contract.RolloutWorkflow, contract.OrphanDestroyWorkflow, contract.WorkflowQueue)})
		for _, workflow := range page.GetExecutions() {
			_, failure := c.link.terminateObsolete(ctx, workflow.GetExecution().GetWorkflowId())
			err = errors.Join(err, failure)
		}
		if err != nil && ctx.Err() == nil {
			c.log.Error(err, "Cannot end the workflows of another release; the next sweep will")
		}
	}, c.SweepInterval)
	return nil
}
