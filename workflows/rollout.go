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
	// rolloutRecheck is the longest wait, so that the workflow notices a rollout that was deleted with no signal.
	rolloutRecheck = time.Hour
)

// errContinueAsNew ends a workflow execution. The next execution reads the rollout from its status again.
var errContinueAsNew = errors.New("continue as new")

// rollout is one workflow execution of a StackRollout. It remembers nothing that the status does not, so continuing as
// new, a termination and an emptied Temporal are all the same to it.
type rollout struct {
	contract.Rollout
	view  contract.RolloutView
	wake  workflow.ReceiveChannel
	calls int
}

// stackRollout takes whichever rollout has that name to its end.
func stackRollout(ctx workflow.Context, name contract.ObjectRef) error {
	r := &rollout{wake: workflow.GetSignalChannel(ctx, contract.WakeSignal)}
	err := r.load(ctx, name)
	if err == nil && r.Object.UID != "" && !r.Phase.Ended() {
		err = r.proceed(ctx)
	}
	// A signal that has not been answered may be for a new rollout with the same name.
	if errors.Is(err, errContinueAsNew) || err == nil && r.drain() {
		r.drain()
		return workflow.NewContinueAsNewError(ctx, contract.RolloutWorkflow, name)
	}
	return err
}

// proceed goes through the stages, and back through them after a failure. It skips whatever the status shows to be done.
func (r *rollout) proceed(ctx workflow.Context) error {
	if err := r.initialize(ctx); err != nil || r.Phase.Ended() {
		return err
	}
	for i := range r.Stages {
		if err := r.decideUntilDone(ctx, func(now time.Time) rolloutDecision { return r.decideStage(i, now) }); err != nil {
			return err
		}
	}
	for i := range slices.Backward(r.Stages) {
		if err := r.decideUntilDone(ctx, func(now time.Time) rolloutDecision { return r.decideAfterFailure(i, now) }); err != nil {
			return err
		}
	}
	return r.advance(ctx, rolloutDecision{status: r.finalStatus()})
}

// decideUntilDone carries out decisions, and waits between them, until one says done.
func (r *rollout) decideUntilDone(ctx workflow.Context, decide func(now time.Time) rolloutDecision) error {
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
	return askController(ctx, contract.LoadRolloutActivity, "Read the rollout", name).Get(ctx, &r.Rollout)
}

// advance has the controller record a decision and act on it.
func (r *rollout) advance(ctx workflow.Context, next rolloutDecision) error {
	step := fmt.Sprint(workflow.GetInfo(ctx).WorkflowExecution.RunID, "/", r.calls)
	update := contract.RolloutUpdate{
		Object: r.Object, Step: step, After: r.Step, Status: next.status, Stage: next.stage, Targets: next.targets,
	}
	if err := r.send(ctx, update); err != nil {
		return err
	}
	r.Step, r.RolloutStatus = step, next.status
	if next.stage != nil {
		r.Stages[next.stage.Index].StageState = next.stage.StageState
	}
	for _, t := range next.targets {
		r.Targets[t.Index].Phase, r.Targets[t.Index].StartedAt = t.Phase, t.StartedAt
	}
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("**%s**\n\n%s", r.Phase, blockQuote(r.Message)))
	return nil
}

// await blocks until a signal or the time comes, and then refreshes the view.
func (r *rollout) await(ctx workflow.Context, until time.Time) error {
	timeout := rolloutRecheck
	if !until.IsZero() {
		timeout = min(timeout, max(until.Sub(workflow.Now(ctx)), time.Millisecond))
	}
	if _, err := workflow.AwaitWithTimeout(ctx, timeout, func() bool { return r.wake.Len() > 0 }); err != nil {
		return err
	}
	return r.send(ctx, contract.RolloutUpdate{Object: r.Object, After: r.Step})
}

// send sends an update to the controller, and keeps the view that comes back.
func (r *rollout) send(ctx workflow.Context, update contract.RolloutUpdate) error {
	r.calls++
	if r.calls > maxRolloutCalls || workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		return errContinueAsNew
	}
	r.drain()
	r.view = contract.RolloutView{}
	err := askController(ctx, contract.AdvanceRolloutActivity, cmp.Or(string(update.Status.Phase), "Refresh"), update).Get(ctx, &r.view)
	if err == nil && r.view.Stale {
		return errContinueAsNew
	}
	return err
}

// drain empties the signal channel, and reports whether it had any signal.
func (r *rollout) drain() (signalled bool) {
	for r.wake.ReceiveAsync(nil) {
		signalled = true
	}
	return signalled
}
