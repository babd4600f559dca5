package workflows

import (
	"strings"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// inbox has the signals' handlers. Payloads arrive undecoded, because Temporal drops a payload of the wrong type and
// leaves its receiver blocked.
type inbox []handler

type handler struct {
	channel workflow.ReceiveChannel
	handle  func(converter.RawValue)
}

// listen handles signals as they come, whatever the main loop is blocked on. A handler only writes to memory; the loop
// acts.
func (l *lifecycle) listen(ctx workflow.Context) {
	on := func(name, description string, handle func(converter.RawValue)) {
		channel := workflow.GetSignalChannelWithOptions(ctx, name, workflow.SignalChannelOptions{Description: description})
		l.inbox = append(l.inbox, handler{channel, handle})
	}
	on(contract.DesiredSignal, "The object's state. Sent by the controller.", func(payload converter.RawValue) {
		l.onDesired(ctx, payload)
	})
	on(contract.CancelSignal, "Stop the run in flight. No input.", func(converter.RawValue) {
		l.CancelAsked, l.RetryAsked = true, false
	})
	on(contract.RetrySignal, "Try again now. No input.", func(converter.RawValue) {
		l.RetryAsked = true
	})
	on(contract.ApproveSignal, "Approve the pending plan. The input is its whole id, as a JSON string.", func(payload converter.RawValue) {
		var id string
		if decode(payload, &id) && strings.TrimSpace(id) != "" {
			l.ApprovedPlanID = contract.Clip(strings.TrimSpace(id), maxPlanID)
			return
		}
		l.LastIgnored = contract.ApproveSignal + `: its input must be the plan's id in quotes, such as "plan-0123456789abcdef"`
		l.warn(contract.ReasonApprovalRefused, "Refused %s.", l.LastIgnored)
	})
	const forceFinalize = "Finalize an object that is being deleted, without its destroy. No input."
	on(contract.ForceFinalizeSignal, forceFinalize, func(converter.RawValue) {
		l.Forced = l.Desired.Deletion != nil
		if !l.Forced {
			l.ForcedEarlyAt = workflow.Now(ctx)
			l.ignore(contract.ForceFinalizeSignal, "the object is not being deleted")
		}
	})

	l.drain()
	workflow.Go(ctx, func(ctx workflow.Context) {
		for workflow.Await(ctx, l.inbox.hasSignals) == nil {
			l.drain()
		}
	})
}

func (in inbox) hasSignals() bool {
	for _, h := range in {
		if h.channel.Len() > 0 {
			return true
		}
	}
	return false
}

// drain handles every waiting signal, without blocking. The main loop calls it too: the loop wakes before the listener,
// and would otherwise miss the signals that came in the same workflow task.
func (l *lifecycle) drain() {
	for _, h := range l.inbox {
		for {
			var payload converter.RawValue
			if !h.channel.ReceiveAsync(&payload) {
				break
			}
			h.handle(payload)
			l.signalled = true
		}
	}
}

// onDesired keeps the last desired state. A state with another UID is of a new object of the same name, and becomes the
// Successor.
func (l *lifecycle) onDesired(ctx workflow.Context, payload converter.RawValue) {
	var d contract.Desired
	if !decode(payload, &d) || d.Object.UID == "" || d.Object.WorkflowID() != workflow.GetInfo(ctx).WorkflowExecution.ID {
		l.LastIgnored = contract.DesiredSignal + ": it does not describe this workflow's object"
		return
	}

	switch known := l.Desired; {
	case known.Object.UID == "":
		l.Desired = d
	case d.Object.UID != known.Object.UID && !d.Gone:
		l.Desired.Gone, l.Successor = true, &d
	case d.Object.UID != known.Object.UID:
		if l.Successor != nil && l.Successor.Object == d.Object {
			l.Successor = nil
		}
	case d.Gone:
		l.Desired.Gone = true
	case !known.Gone:
		// A state with a lower generation is not dropped as late, because a restore of etcd lowers the generation.
		if d.Requests.Unlock == known.Requests.Unlock {
			d.Requests.Locks = known.Requests.Locks
		}
		l.markHandledInBackup(d)
		l.Desired = d
		if d.Stored != l.Stored && !l.reporter.sending && d.Record.Sequence <= l.Record.Sequence {
			// Report again: the reply tells whether the status has really gone back.
			l.reporter.published = contract.Record{}
		}
	}
}

//workflowcheck:ignore Decoding JSON is deterministic.
func decode[T any](payload converter.RawValue, into *T) bool {
	return payload.Payload() != nil && converter.GetDefaultDataConverter().FromPayload(payload.Payload(), into) == nil
}
