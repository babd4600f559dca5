package dispatch

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// Controller calls an activity of the controller, for as long as it takes.
func Controller[T any](ctx workflow.Context, activity, summary string, input T) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: contract.ControllerQueue,
		// Short, because it is all that notices a controller killed in mid-call.
		StartToCloseTimeout: 10 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 5 * time.Second},
		Summary:             summary,
	}), activity, input)
}
