package workflow

import (
	"context"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"holdfast.dev/holdfast/internal/contract"
)

// replaceIdleEvery paces the replacement of idle objects' workflows, whose
// tasks would otherwise queue ahead of those of edits and deletions.
const replaceIdleEvery = 100 * time.Millisecond

// idle reports whether a new workflow would find nothing to do.
func idle(desired contract.Desired) bool {
	return desired.Met() && desired.Deletion == nil && desired.Record.PromotionToken == desired.Promotion.Token
}

// bookReplacement returns the time at which one more idle object's workflow may be replaced.
func (c *Client) bookReplacement() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastReplaceAt = c.lastReplaceAt.Add(replaceIdleEvery)
	if c.lastReplaceAt.Before(time.Now()) {
		c.lastReplaceAt = time.Now()
	}
	return c.lastReplaceAt
}

// stopAsked reports whether a person wants the run in flight stopped, which terminating its workflow does.
func stopAsked(desired contract.Desired, pending contract.PendingInputs) bool {
	cancel := desired.Requests.Cancel
	return pending.CancelAsked || pending.Forced || cancel != "" && cancel != desired.Record.Handled.Cancel
}

func finishingRun(record contract.Record) *contract.Status {
	return &contract.Status{
		Phase: contract.PhaseRunning, Reason: contract.ReasonReplacingWorkflow, Since: record.Status.Since,
		Message: "A run is in flight under a workflow that is to be replaced, as after an upgrade.",
		Next:    "Its result, and all that has changed since, are taken up when it has ended.",
	}
}

// pendingSignals finds the signals that people sent to an obsolete workflow and whose effect is not in the record.
func (c *Client) pendingSignals(ctx context.Context, desired contract.Desired, runID string) (contract.PendingInputs, error) {
	var pending contract.PendingInputs
	if idle(desired) {
		return pending, nil
	}
	history := c.temporal.GetWorkflowHistory(ctx, desired.Object.WorkflowID(), runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for history.HasNext() {
		entry, err := history.Next()
		if err != nil {
			return pending, err
		}
		addIfPending(&pending, desired, entry)
	}
	return pending, nil
}

// addIfPending takes a signal to be pending if the run or wait that it would have ended began before it, and still goes
// on.
func addIfPending(pending *contract.PendingInputs, desired contract.Desired, entry *historypb.HistoryEvent) {
	signal, sentAt := entry.GetWorkflowExecutionSignaledEventAttributes(), entry.GetEventTime().AsTime()
	record := desired.Record
	switch signal.GetSignalName() {
	case contract.CancelSignal:
		if record.Current != nil && sentAt.After(record.Current.StartedAt) || record.Operation != nil && sentAt.After(record.Operation.Since) {
			pending.CancelAsked = true
			pending.RetryAsked = false
		}
	case contract.RetrySignal:
		pending.RetryAsked = pending.CancelAsked || record.Setback != nil && record.Current == nil && sentAt.After(record.Setback.At)
	case contract.ApproveSignal:
		var id string
		readable := converter.GetDefaultDataConverter().FromPayloads(signal.GetInput(), &id) == nil
		for _, plan := range []*contract.PendingPlan{record.Plan, record.OperationPlan()} {
			if plan != nil && !plan.Approved && readable && strings.TrimSpace(id) == plan.ID {
				pending.ApprovedPlanID = plan.ID
			}
		}
	case contract.ForceFinalizeSignal:
		// A deletion's time is known only to the second.
		pending.Forced = desired.Deletion != nil && sentAt.After(desired.Deletion.Since.Add(time.Second))
	}
}

// endedAttempt finds, in the ledger, how the attempt that the record has in flight has ended, if it has. A new
// workflow would learn that only by resuming the run, which it does not do once the object has changed.
func (c *Client) endedAttempt(ctx context.Context, desired contract.Desired) (*contract.EndedAttempt, error) {
	if !desired.Record.AttemptInFlight() {
		return nil, nil
	}
	run := desired.Record.Current
	result, err := c.ledgers.Conclude(ctx, desired.Object, *run)
	if err != nil || result == nil {
		return nil, err
	}
	return &contract.EndedAttempt{Run: run.Name, Result: *result}, nil
}
