package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	// maxRolloutCalls keeps a history short, and maxBatch each of its payloads small.
	maxRolloutCalls = 200
	maxBatch        = 25
	// rolloutRecheck finds a run that went while nobody was watching.
	rolloutRecheck = time.Hour
)

// errRenew ends an execution. The next reads the run from its status again.
var errRenew = errors.New("continue as new")

// rollout is one execution of a StackRollout. It remembers nothing that the status does not,
// so continuing as new, a termination and an emptied Temporal are all the same to it.
type rollout struct {
	contract.Rollout
	view  contract.RolloutView
	look  workflow.ReceiveChannel
	calls int
}

// stackRollout takes whichever run has that name to its end.
func stackRollout(ctx workflow.Context, name contract.ObjectRef) error {
	r := &rollout{look: workflow.GetSignalChannel(ctx, contract.WakeSignal)}
	err := r.load(ctx, name)
	if err == nil && r.Object.UID != "" && !r.Phase.Ended() {
		err = r.proceed(ctx)
	}
	// A signal that has not been answered may be of a new run with the same name.
	if errors.Is(err, errRenew) || err == nil && r.drain() {
		r.drain()
		return workflow.NewContinueAsNewError(ctx, contract.RolloutWorkflow, name)
	}
	return err
}

// proceed passes over whatever the status shows to be done.
func (r *rollout) proceed(ctx workflow.Context) error {
	if err := r.initialize(ctx); err != nil || r.Phase.Ended() {
		return err
	}
	for i := range r.Stages {
		if err := r.until(ctx, func(now time.Time) rolloutMove { return r.decideStage(i, now) }); err != nil {
			return err
		}
	}
	for i := range slices.Backward(r.Stages) {
		if err := r.until(ctx, func(now time.Time) rolloutMove { return r.decideAftermath(i, now) }); err != nil {
			return err
		}
	}
	return r.advance(ctx, rolloutMove{status: r.conclusion()})
}

// until makes moves, and waits between them, until one says that it is done.
func (r *rollout) until(ctx workflow.Context, decide func(now time.Time) rolloutMove) error {
	for {
		next := decide(workflow.Now(ctx))
		var err error
		switch {
		case next.done:
			return nil
		case next.stage != nil || next.targets != nil || next.status != r.RolloutStatus:
			err = r.advance(ctx, next)
		default:
			err = r.await(ctx, next.until)
		}
		if err != nil {
			return err
		}
	}
}

func (r *rollout) load(ctx workflow.Context, name contract.ObjectRef) error {
	r.drain()
	return askController(ctx, contract.LoadRolloutActivity, "Read the run", name).Get(ctx, &r.Rollout)
}

// advance has the controller record a move and act on it.
func (r *rollout) advance(ctx workflow.Context, next rolloutMove) error {
	step := fmt.Sprint(workflow.GetInfo(ctx).WorkflowExecution.RunID, "/", r.calls)
	update := contract.RolloutUpdate{Object: r.Object, Step: step, After: r.Step, Status: next.status, Stage: next.stage, Targets: next.targets}
	if err := r.ask(ctx, update); err != nil {
		return err
	}
	r.Step, r.RolloutStatus = step, next.status
	if next.stage != nil {
		r.Stages[next.stage.Index].StageState = next.stage.StageState
	}
	for _, t := range next.targets {
		r.Targets[t.Index].Phase, r.Targets[t.Index].StartedAt = t.Phase, t.StartedAt
	}
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("**%s**\n\n%s", r.Phase, quote(r.Message)))
	return nil
}

// await rests until something has changed or the time comes, and then looks.
func (r *rollout) await(ctx workflow.Context, until time.Time) error {
	timeout := rolloutRecheck
	if !until.IsZero() {
		timeout = min(timeout, max(until.Sub(workflow.Now(ctx)), time.Millisecond))
	}
	if _, err := workflow.AwaitWithTimeout(ctx, timeout, func() bool { return r.look.Len() > 0 }); err != nil {
		return err
	}
	return r.ask(ctx, contract.RolloutUpdate{Object: r.Object, After: r.Step})
}

func (r *rollout) ask(ctx workflow.Context, update contract.RolloutUpdate) error {
	if r.calls++; r.calls > maxRolloutCalls || workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		return errRenew
	}
	r.drain()
	r.view = contract.RolloutView{}
	err := askController(ctx, contract.AdvanceRolloutActivity, cmp.Or(string(update.Status.Phase), "Look"), update).Get(ctx, &r.view)
	if err == nil && r.view.Stale {
		return errRenew
	}
	return err
}

// drain reports whether there was any signal. They all mean the same.
func (r *rollout) drain() (signalled bool) {
	for r.look.ReceiveAsync(nil) {
		signalled = true
	}
	return signalled
}
