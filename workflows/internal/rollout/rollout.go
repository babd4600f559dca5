// Package rollout is the StackRollout workflow, which decides which target of a rollout goes next.
package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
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
	view         contract.RolloutView
	wake, cancel workflow.ReceiveChannel
	// cancelled says that Temporal's own cancel command has yet to be acted on.
	cancelled bool
	calls     int
	// indexed is the phase and reason that the search attributes have.
	indexed string
}

// Workflow takes whichever rollout has that name to its end.
func Workflow(ctx workflow.Context, name contract.ObjectRef) error {
	r := &rollout{
		wake: workflow.GetSignalChannel(ctx, contract.WakeSignal),
		cancel: workflow.GetSignalChannelWithOptions(ctx, contract.CancelSignal,
			workflow.SignalChannelOptions{Description: "Stop the rollout until it is resumed. No input."}),
	}
	r.Object = name
	ctx, err := r.listen(ctx)
	if err == nil {
		err = r.load(ctx, name)
	}
	if err == nil && r.Object.UID != "" && !r.Phase.Ended() {
		err = r.proceed(ctx)
	}
	for r.cancelAsked() && !r.Phase.Ended() {
		r.stop(ctx)
	}
	// A signal that has not been answered may be for a new rollout with the same name.
	if errors.Is(err, errContinueAsNew) || err == nil && r.drain() {
		r.drain()
		return workflow.NewContinueAsNewError(ctx, contract.RolloutWorkflow, name)
	}
	return err
}

// listen sets up the query, and makes Temporal's own cancel command act as the cancel signal. It returns a context that
// outlives the command.
func (r *rollout) listen(ctx workflow.Context) (workflow.Context, error) {
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(lasting, func(lasting workflow.Context) {
		ctx.Done().Receive(lasting, nil)
		r.cancelled = true
	})
	return lasting, workflow.SetQueryHandler(lasting, contract.StatusQuery, r.describe)
}

func (r *rollout) cancelAsked() bool { return r.cancelled || r.cancel.Len() > 0 }

// stop has the controller stop the rollout, where that outlasts the workflow.
func (r *rollout) stop(ctx workflow.Context) {
	r.cancelled = false
	r.cancel.ReceiveAsync(nil)
	if r.Object.UID != "" {
		_ = dispatch.Controller(ctx, contract.StopRolloutActivity, "Stop", r.Object).Get(ctx, nil) // It is retried until it answers.
	}
}

// proceed goes through the stages, and back through them after a failure. It skips whatever the status shows to be done.
func (r *rollout) proceed(ctx workflow.Context) error {
	if err := r.initialize(ctx); err != nil || r.Phase.Ended() {
		return err
	}
	var parts []func(now time.Time) rolloutDecision
	for i := range r.Stages {
		parts = append(parts, func(now time.Time) rolloutDecision { return r.decideStage(i, now) })
	}
	for i := range slices.Backward(r.Stages) {
		parts = append(parts, func(now time.Time) rolloutDecision { return r.decideAfterFailure(i, now) })
	}
	for i := range r.Stages {
		parts = append(parts, func(now time.Time) rolloutDecision { return r.decideRereads(i, now) })
	}
	for _, decide := range append(parts, r.decideEnd) {
		if err := r.decideUntilDone(ctx, decide); err != nil {
			return err
		}
	}
	return nil
}

// decideUntilDone carries out decisions, and waits between them, until one says done or the rollout has ended.
func (r *rollout) decideUntilDone(ctx workflow.Context, decide func(now time.Time) rolloutDecision) error {
	for !r.Phase.Ended() {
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
	return nil
}

func (r *rollout) load(ctx workflow.Context, name contract.ObjectRef) error {
	r.drain()
	var loaded contract.Rollout
	err := dispatch.Controller(ctx, contract.LoadRolloutActivity, "Read the rollout", name).Get(ctx, &loaded)
	r.Rollout = loaded
	r.updateVisibility(ctx)
	return err
}

// advance has the controller record a decision and act on it.
func (r *rollout) advance(ctx workflow.Context, next rolloutDecision) error {
	step := fmt.Sprint(workflow.GetInfo(ctx).WorkflowExecution.RunID, "/", r.calls)
	update := contract.RolloutUpdate{
		Object: r.Object, Step: step, After: r.Step, Status: next.status, Stage: next.stage, Targets: next.targets,
		Pins: next.pins, OnProof: next.onProof,
	}
	if err := r.send(ctx, update); err != nil {
		return err
	}
	if r.Phase != next.status.Phase {
		r.Since = workflow.Now(ctx)
	}
	r.Step, r.RolloutStatus = step, next.status
	if next.pins != nil {
		r.Pinned = !next.pins.At.IsZero()
	}
	if next.stage != nil {
		r.Stages[next.stage.Index].StageState = next.stage.StageState
	}
	for _, t := range next.targets {
		target := &r.Targets[t.Index]
		target.Phase, target.StartedAt, target.Reread = t.Phase, t.StartedAt, target.Reread || t.Reread
		if t.Pinned != nil {
			target.Commit = t.Pinned.Commit
		}
	}
	r.updateVisibility(ctx)
	return nil
}

// await blocks until a signal or the time comes, and then refreshes the view.
func (r *rollout) await(ctx workflow.Context, until time.Time) error {
	timeout := rolloutRecheck
	if !until.IsZero() {
		timeout = min(timeout, max(until.Sub(workflow.Now(ctx)), time.Millisecond))
	}
	if _, err := workflow.AwaitWithTimeout(ctx, timeout, func() bool { return r.wake.Len() > 0 || r.cancelAsked() }); err != nil {
		return err
	}
	return r.refresh(ctx)
}

func (r *rollout) refresh(ctx workflow.Context) error {
	return r.send(ctx, contract.RolloutUpdate{Object: r.Object, After: r.Step})
}

// send sends an update to the controller, and keeps the view that comes back.
func (r *rollout) send(ctx workflow.Context, update contract.RolloutUpdate) error {
	r.calls++
	// A decision that was made before a cancel must not be carried out after it.
	if r.cancelAsked() || r.calls > maxRolloutCalls || workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		return errContinueAsNew
	}
	r.drain()
	r.view = contract.RolloutView{}
	err := dispatch.Controller(ctx, contract.AdvanceRolloutActivity, cmp.Or(string(update.Status.Phase), "Refresh"), update).Get(ctx, &r.view)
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
