package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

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

// sendRecord sends the controller a request that carries the record. Only one such request is in flight at a time, so that
// each can say exactly which version of the record it replaces.
func sendRecord[Request any](ctx workflow.Context, l *lifecycle, activity, summary string, request Request) contract.Reply {
	l.reporter.sending = true
	var reply contract.Reply
	// The activity is retried until it answers. A cancelled workflow gets the zero reply.
	if askController(ctx, activity, summary, request).Get(ctx, &reply) == nil && !reply.Gone {
		l.Stored = reply.Stored
	}
	l.reporter.sending = false
	return reply
}
