package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// awaitTask blocks until the task has ended or a signal has come. Meanwhile it shows the step, or the task's wait for its
// pod, whenever that wait changes.
func (l *lifecycle) awaitTask(ctx workflow.Context, pending *dispatch.Pending, busy step) {
	for {
		l.awaitUntil(ctx, time.Time{}, "", func() bool { return pending.Ended || l.signalled || pending.PodWait != pending.Shown })
		if pending.Ended || l.signalled {
			return
		}
		l.showTask(ctx, pending, busy)
	}
}

func (l *lifecycle) showTask(ctx workflow.Context, pending *dispatch.Pending, busy step) {
	pending.Shown, busy.status = pending.PodWait, pending.PodWait.ShownIn(busy.status)
	l.publishStep(ctx, busy)
}
