package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// askPrerequisites asks each stale prerequisite for one more run, and says why if the cluster refuses that.
func (l *lifecycle) askPrerequisites(ctx workflow.Context, requests []contract.RunAgain) (refusal *contract.Problem) {
	if l.NeededSince.IsZero() {
		l.NeededSince = workflow.Now(ctx)
	}
	for _, request := range requests {
		if refusal == nil && !slices.Contains(l.Asked, request) {
			// It is retried until it answers, so only a cancelled workflow gets an error.
			_ = askController(ctx, contract.RequestRunActivity, request.Object.String(), request).Get(ctx, &refusal)
		}
	}
	if refusal == nil {
		l.Asked = requests
	}
	return refusal
}
