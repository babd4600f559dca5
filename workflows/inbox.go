package workflows

import (
	"strings"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// inbox holds the signals' handlers. Payloads arrive undecoded, because Temporal
// drops one of the wrong type and leaves its receiver blocked.
type inbox []handler

type handler struct {
	channel workflow.ReceiveChannel
	handle  func(converter.RawValue)
}

// listen handles signals as they come, whatever the main loop is blocked on.
// Handlers only take note; the loop acts.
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
			l.ApprovedPlanID = contract.Clip(strings.TrimSpace(id), maxOfferedID)
			return
		}
		l.LastIgnored = contract.ApproveSignal + `: its input must be the plan's id in quotes, such as "plan-0123456789abcdef"`
		l.warn(contract.ReasonApprovalRefused, "Refused %s.", l.LastIgnored)
	})
	on(contract.ForceFinalizeSignal, "Release an object that is being deleted, without its destroy. No input.", func(converter.RawValue) {
		if l.Forced = l.Desired.Deletion != nil; !l.Forced {
			l.ForcedEarlyAt = workflow.Now(ctx)
			l.ignore(contract.ForceFinalizeSignal, "the object is not being deleted")
		}
	})

	l.drain()
	workflow.Go(ctx, func(ctx workflow.Context) {
		for workflow.Await(ctx, l.inbox.hasMail) == nil {
			l.drain()
		}
	})
}

func (in inbox) hasMail() bool {
	for _, h := range in {
		if h.channel.Len() > 0 {
			return true
		}
	}
	return false
}

// drain handles every waiting signal, without blocking. The main loop wakes before
// the listener, so it drains too, or it would act without what came with its wake-up.
func (l *lifecycle) drain() {
	for _, h := range l.inbox {
		for {
			var payload converter.RawValue
			if !h.channel.ReceiveAsync(&payload) {
				break
			}
			h.handle(payload)
			l.news = true
		}
	}
}

// onDesired keeps the last desired state, and keeps objects of one name apart.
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
		// A lower generation is no late signal to drop: a restore of etcd brings one.
		if d.Requests.Unlock == known.Requests.Unlock {
			d.Requests.Locks = known.Requests.Locks
		}
		l.noteSpent(d)
		if l.Desired = d; d.Stored != l.Stored && !l.reporter.sending && d.Record.Sequence <= l.Record.Sequence {
			l.reporter.published = contract.Record{} // The answer to a report tells whether the status has really gone back.
		}
	}
}

//workflowcheck:ignore Decoding JSON is deterministic.
func decode[T any](payload converter.RawValue, into *T) bool {
	return payload.Payload() != nil && converter.GetDefaultDataConverter().FromPayload(payload.Payload(), into) == nil
}
