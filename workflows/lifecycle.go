package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/display"
)

// longHistory is the number of history events, from checks and signals, after which the workflow continues as new.
const longHistory = 400

// lifecycle is one workflow execution of a StackLifecycle.
type lifecycle struct {
	memory

	inbox    inbox
	reporter reporter
	// signalled says that a signal, or a reply that shows a restore, has arrived since the last decision.
	signalled bool
	// wantsNewHistory says that an engine has run, or that Temporal's cancel has been used up. Either is a reason to
	// continue as new.
	wantsNewHistory bool
}

// stackLifecycle runs from an object's first desired state until the object is finalized. The controller starts it with
// at most a contract.PendingInputs; only continuing as new passes a whole memory.
func stackLifecycle(ctx workflow.Context, carried memory) error {
	l := &lifecycle{memory: carried}
	ctx = l.treatCancelAsSignal(ctx)
	if err := l.start(ctx); err != nil {
		return err
	}

	for l.drain(); !l.Desired.Gone; l.drain() {
		if l.shouldContinueAsNew(ctx) {
			return l.continueAsNew(ctx)
		}
		l.applyPendingInputs(workflow.Now(ctx))

		next := l.decide(workflow.Now(ctx))
		if next.asksController() && !l.awaitReporter(ctx) {
			continue
		}
		switch next.action {
		case fetch:
			l.fetch(ctx, next)
		case adopt:
			l.adopt(ctx)
		case run:
			l.run(ctx, next)
		case refuse:
			l.refuseOperation(next.cause, workflow.Now(ctx))
		case readOldState:
			l.readOldState(ctx, next)
		case findAccount:
			l.findAccount(ctx)
		case checkDrift:
			l.checkDrift(ctx, next)
		case checkHealth:
			l.checkHealth(ctx, next)
		case digestHeld:
			l.digestHeld(ctx, next)
		case planHeld:
			l.planHeld(ctx, next)
		case finalize:
			l.finalize(ctx, next)
		case wait:
			l.wait(ctx, next)
		}
	}

	l.reportLastRuns(ctx)

	// A new object of the same name has the same workflow id, so this workflow goes on with it.
	if l.Successor != nil {
		// A successor whose status is older than this record's is no new object: a restore has brought an earlier one back.
		record := l.Successor.Record
		restored := record.Sequence > 0 && record.Status.Since.Before(l.Record.Status.Since)
		fresh := memory{Desired: *l.Successor, PendingInputs: contract.PendingInputs{RestoredAfterFinalize: restored}}
		return workflow.NewContinueAsNewError(ctx, contract.LifecycleWorkflow, fresh)
	}
	l.showGone(ctx)
	return nil
}

// treatCancelAsSignal makes Temporal's own cancel command act as the cancel signal, and returns a context that outlives
// the command. A workflow execution can be cancelled only once, so the workflow then continues as new.
func (l *lifecycle) treatCancelAsSignal(ctx workflow.Context) workflow.Context {
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(lasting, func(lasting workflow.Context) {
		ctx.Done().Receive(lasting, nil)
		l.CancelAsked, l.RetryAsked = true, false
		l.signalled = true
		l.wantsNewHistory = true
	})
	return lasting
}

// start sets up the query, the signals and the reporter, and waits for the first desired state.
func (l *lifecycle) start(ctx workflow.Context) error {
	if err := workflow.SetQueryHandler(ctx, contract.StatusQuery, l.describe); err != nil {
		return err
	}
	l.listen(ctx)
	l.startReporting(ctx)
	return workflow.Await(ctx, func() bool { return l.Desired.Object.UID != "" || l.Desired.Gone })
}

// wait publishes why nothing is happening, and blocks until that may have changed.
func (l *lifecycle) wait(ctx workflow.Context, next step) {
	next, current := l.showWait(ctx, next)
	if !current {
		return
	}
	l.publishIdleState(ctx)
	woken := func() bool { return l.signalled || l.shouldContinueAsNew(ctx) }
	l.awaitUntil(ctx, next.until, "Next decision while "+display.Summary(next.status), woken)
}

// showWait asks the step's stale prerequisites for a run, and publishes the wait. If a signal comes meanwhile, the step
// is no longer current, and is not published.
func (l *lifecycle) showWait(ctx workflow.Context, next step) (shown step, current bool) {
	if !next.onPrerequisites {
		l.PrerequisitesSince = time.Time{}
	} else if refusal := l.askPrerequisites(ctx, next.runAgain); refusal != nil {
		next = stalledBy(refusal)
		next.until = workflow.Now(ctx).Add(refusalDelay)
	}
	if l.signalled {
		return next, false
	}
	l.dropObsoleteWork(next, workflow.Now(ctx))
	l.publishStep(ctx, next)
	return next, true
}

// dropObsoleteWork forgets the setback, the unfinished run and the plan once a step has found that no run is needed.
// They concerned a change that has been taken back.
func (m *memory) dropObsoleteWork(next step, now time.Time) {
	if next.needsNoRun {
		m.giveUpRun(contract.Cancelled, "Its change was taken back.", now)
		m.Record.Setback, m.Record.Plan = nil, nil
	}
}

// awaitUntil blocks until done is true or the time comes, and then handles the waiting signals. A zero time sets no timer.
func (l *lifecycle) awaitUntil(ctx workflow.Context, until time.Time, why string, done func() bool) {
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

// shouldContinueAsNew keeps histories short, with one attempt in each. It lets the reporter finish first. When Temporal
// itself suggests continuing as new, it waits only for the report in flight.
func (l *lifecycle) shouldContinueAsNew(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	due := l.wantsNewHistory || info.GetCurrentHistoryLength() > longHistory
	return due && l.reporter.idle() || info.GetContinueAsNewSuggested() && !l.reporter.sending
}

// continueAsNew passes the memory to a new workflow execution. Nothing may block between the drain and the return, or a
// signal that its sender saw accepted would be lost.
func (l *lifecycle) continueAsNew(ctx workflow.Context) error {
	l.drain()
	l.Reported = l.reporter.idle() && l.reporter.has(l.Record)
	return workflow.NewContinueAsNewError(ctx, contract.LifecycleWorkflow, l.memory)
}
