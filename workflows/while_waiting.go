package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
	"holdfast.dev/holdfast/workflows/internal/display"
)

// whileWaiting runs a task that changes nothing, such as a check, in the place of the step's wait. The status stays that
// of the wait. The task is dropped as soon as there is something better to do, and then it has not ended. If it has
// ended, the desired state still asks for just that task.
func (l *lifecycle) whileWaiting(
	ctx workflow.Context, next step, start func(workflow.Context) *dispatch.Pending,
) (result contract.Result, ended bool) {
	shown, current := l.showWait(ctx, next)
	if !current {
		return result, false
	}
	taskCtx, drop := workflow.WithCancel(ctx)
	defer drop()
	asked, pending := l.Desired, start(taskCtx)

	for {
		// As a rule the end of the wait does not drop the task, or a short interval would never let a slow task end.
		var until time.Time
		if l.rolloutAwaitsOutcome() {
			until = shown.until
		}
		l.awaitUntil(ctx, until, "Next decision while "+display.Summary(shown.status), func() bool { return pending.Ended || l.signalled })
		if l.Desired.Gone {
			return result, false
		}
		if pending.Ended && !l.signalled {
			return pending.Result, true
		}
		l.applyPendingInputs(workflow.Now(ctx))
		instead := l.decide(workflow.Now(ctx))
		if l.givesWay(next.action, asked, instead) {
			return result, false
		}
		if pending.Ended {
			return pending.Result, true
		}
		shown, _ = l.showWait(ctx, instead)
	}
}

// givesWay reports whether a task that was started for the asked state is dropped, now that instead has been decided.
func (m *memory) givesWay(running action, asked contract.Desired, instead step) bool {
	was, is := asked.Promotion, m.Desired.Promotion
	switch {
	case m.Desired.Policy != asked.Policy, is.Token != was.Token, isNew(is.Verify, was.Verify):
		return true
	case running == digestHeld && is.Digest.Source != was.Digest.Source, running == planHeld && is.Plan.Token != was.Plan.Token:
		return true
	case instead.action == checkHealth && running != checkHealth:
		return m.Record.Health == nil || m.rolloutAwaitsOutcome() // A routine round can wait.
	}
	return instead.action != running
}
