// Package workflows makes every decision about a stack, and does no I/O.
//
// StackLifecycle is the life of one object. What to do next is decided as data,
// from memory alone (decide*.go), and then carried out through activities.
package workflows

import (
	"time"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// Register adds the workflows to a worker or a replayer.
func Register(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(stackLifecycle, workflow.RegisterOptions{Name: contract.LifecycleWorkflow})
	r.RegisterWorkflowWithOptions(orphanDestroy, workflow.RegisterOptions{Name: contract.OrphanDestroyWorkflow})
	r.RegisterWorkflowWithOptions(stackRollout, workflow.RegisterOptions{Name: contract.RolloutWorkflow})
}

// longHistory is how many events of checks and signals a worker may have to replay.
const longHistory = 400

// lifecycle is one run of a StackLifecycle.
type lifecycle struct {
	memory

	inbox    inbox
	reporter reporter
	// news says that a signal has arrived since the last decision.
	news bool
	// worked says that an engine has run or Temporal's cancel has been used up, so the history is worth starting afresh.
	worked bool
}

// stackLifecycle takes an object from its first sighting to its release. The
// controller starts it with at most a contract.Unheeded; only continuing as new passes a whole memory.
func stackLifecycle(ctx workflow.Context, carried memory) error {
	l := &lifecycle{memory: carried}
	ctx = l.heedCancellation(ctx)
	if err := l.open(ctx); err != nil {
		return err
	}

	for l.drain(); !l.Desired.Gone; l.drain() {
		if l.shouldRenew(ctx) {
			return l.renew(ctx)
		}
		l.takeStock(workflow.Now(ctx))

		next := l.decide(workflow.Now(ctx))
		if next.needsLeave() && !l.takeTurn(ctx) {
			continue
		}
		switch next.action {
		case fetch:
			l.fetch(ctx, next)
		case adopt:
			l.adopt(ctx)
		case run:
			l.run(ctx, next)
		case readLeft:
			l.readLeft(ctx, next)
		case checkDrift, checkHealth:
			l.check(ctx, next)
		case release:
			l.release(ctx, next)
		case wait:
			l.wait(ctx, next)
		}
	}

	// A new object of the same name has the same workflow id, so it is ours to go on with.
	if l.Successor != nil {
		// One whose status is from before ours is no new object, but an earlier one that a restore has brought back.
		its := l.Successor.Record
		revived := its.Sequence > 0 && its.Status.Since.Before(l.Record.Status.Since)
		return workflow.NewContinueAsNewError(ctx, contract.LifecycleWorkflow, memory{Desired: *l.Successor, PendingInputs: contract.PendingInputs{RestoredAfterFinalize: revived}})
	}
	return nil
}

// heedCancellation takes Temporal's own cancel command for the signal, and returns a context that outlives it.
// A workflow's run can be cancelled only once, so another follows.
func (l *lifecycle) heedCancellation(ctx workflow.Context) workflow.Context {
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(lasting, func(lasting workflow.Context) {
		ctx.Done().Receive(lasting, nil)
		l.CancelAsked, l.RetryAsked, l.news, l.worked = true, false, true, true
	})
	return lasting
}

// open starts listening and reporting, and waits to be told of an object.
func (l *lifecycle) open(ctx workflow.Context) error {
	if err := workflow.SetQueryHandler(ctx, contract.StatusQuery, l.describe); err != nil {
		return err
	}
	l.listen(ctx)
	l.startReporting(ctx)
	return workflow.Await(ctx, func() bool { return l.Desired.Object.UID != "" || l.Desired.Gone })
}

// wait shows why nothing is happening, and rests until that may have changed.
func (l *lifecycle) wait(ctx workflow.Context, next step) {
	if !next.onPrerequisites {
		l.NeededSince = time.Time{}
	} else if refusal := l.askPrerequisites(ctx, next.runAgain); refusal != nil {
		next = stalledBy(refusal)
		next.until = workflow.Now(ctx).Add(refusalPause)
	}
	if l.news {
		return // It came while they were being asked, and the step does not describe it.
	}
	l.showStep(ctx, next)
	l.noteSeen(ctx)
	l.rest(ctx, next.until, "Next look while "+summarize(next.status), func() bool { return l.news || l.shouldRenew(ctx) })
}

func (l *lifecycle) showStep(ctx workflow.Context, next step) {
	if next.needsNoRun {
		// Whatever was left unfinished concerned a change that has been taken back.
		l.Record.Setback, l.Record.Current, l.Record.Plan = nil, nil, nil
	}
	l.show(ctx, next)
}

// rest blocks until done holds or the time comes. A zero time sets no timer.
func (l *lifecycle) rest(ctx workflow.Context, until time.Time, why string, done func() bool) {
	if until.IsZero() {
		_ = workflow.Await(ctx, done)
	} else {
		_, _ = workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{
			Timeout:      max(until.Sub(workflow.Now(ctx)), time.Millisecond),
			TimerOptions: workflow.TimerOptions{Summary: why},
		}, done)
	}
	l.drain()
}

// shouldRenew keeps histories short: one run each, ended when nothing else is due.
func (l *lifecycle) shouldRenew(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return (l.worked || info.GetCurrentHistoryLength() > longHistory) && l.reporter.idle() || info.GetContinueAsNewSuggested() && !l.reporter.sending
}

// renew continues as new. Nothing may block between the drain and the return,
// or a signal that its sender saw accepted would be lost.
func (l *lifecycle) renew(ctx workflow.Context) error {
	l.drain()
	l.Reported = l.reporter.idle() && l.reporter.has(l.Record)
	return workflow.NewContinueAsNewError(ctx, contract.LifecycleWorkflow, l.memory)
}
