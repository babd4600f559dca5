package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

// releaseCheck is how often a run looks whether its object has been force-finalized.
const releaseCheck = 2 * time.Second

// run makes one attempt at an operation.
func (a *Activities) run(activityCtx context.Context, request contract.RunRequest) (contract.Result, error) {
	if request.Operation == contract.ReadState && request.Ticket == "" {
		return a.readState(activityCtx, request)
	}
	log := a.Log.WithValues("object", request.Object.String(), "run", request.Run, "operation", request.Operation)
	pulse := startPulse(activityCtx, log)
	defer pulse.stop()
	ctx, stop := a.bound(activityCtx, request.Timeout)
	defer stop(nil)

	giveUp := func(err error) contract.Result {
		return explainStop(notStarted(err), context.Cause(ctx), request.Timeout)
	}
	job := runner.Job{Run: &request}
	if err := a.loadTarget(ctx, &job); err != nil {
		return giveUp(err), nil
	}
	if err := a.loadPlanKey(ctx, &job); err != nil {
		return giveUp(err), nil
	}
	// The runner starts first and idles, so that the ledger can say where it is.
	child, err := a.launch(ctx, request.Object, &job, pulse)
	if err != nil {
		return giveUp(err), nil
	}
	defer child.Close()
	turn := &turn{Activities: a, request: request, holder: child.Holder, light: child.light}
	if answer, err := turn.take(ctx, pulse); err != nil {
		return giveUp(err), nil
	} else if answer != nil {
		return *answer, nil
	}
	job.Dead, job.Journal, job.Expected = turn.dead, turn.journal.current(), a.loadManaged(ctx, request.Object, request.Expected)
	job.Run.InDoubt = request.InDoubt && !turn.reached.Load()
	if err := a.loadStates(ctx, &job, turn.stateCopy); err != nil {
		return a.record(activityCtx, turn, runner.Result{Result: giveUp(err)})
	}
	go a.watchRelease(ctx, request.Object, stop)

	log.Info("Run started")
	ended := child.Run(ctx, job, func(message runner.Message) {
		pulse.hear(message)
		turn.hear(ctx, message)
	})
	result := explainStop(ended.Result, context.Cause(ctx), request.Timeout)
	result.Log, result.Lines = pulse.current().Log, pulse.current().Lines
	info := activity.GetInfo(activityCtx)
	result.QueueWait = info.StartedTime.Sub(info.ScheduledTime)
	log.Info("Run ended", "outcome", result.Outcome, "message", result.Message, "seconds", pulse.timings())

	if !child.Ended {
		return result, nil // The turn stays open, for the next attempt to find proof of its end.
	}
	ended.Result = result
	return a.record(activityCtx, turn, ended)
}

// loadTarget gives the source to what runs the program, and to the rest what was retained of it.
func (a *Activities) loadTarget(ctx context.Context, job *runner.Job) error {
	request, target := job.Run, job.Run.Target
	inputs := cmp.Or(request.CurrentInputs, target.Change.Inputs)
	if !slices.Contains([]contract.Operation{contract.Destroy, contract.Resolve, contract.CheckDrift, contract.ReadState}, request.Operation) {
		return a.load(ctx, request.Object, job, inputs, target.Change.Source, "")
	}
	if err := a.load(ctx, request.Object, job, inputs, "", target.DestroyFiles); err != nil || job.Retained != nil && job.Retained.Suffices(*request) {
		return err
	}
	err := a.load(ctx, request.Object, job, "", target.Change.Source, "")
	if job.Retained != nil && errors.Is(err, snapshot.ErrUnusable) {
		job.Source, err = nil, nil // The part that was retained may be enough.
	}
	return err
}

// explainStop says why the worker stopped a run, which the runner cannot know.
func explainStop(result contract.Result, cause error, timeout time.Duration) contract.Result {
	switch {
	case result.Outcome != contract.Interrupted:
	case errors.Is(cause, errTimedOut):
		result.Outcome, result.Reason, result.TimedOut = contract.Failed, contract.ReasonRunFailed, true
		result.Message = fmt.Sprintf("The run was stopped after %s, its spec.runTimeout.", timeout)
	case errors.Is(cause, errDraining):
		result.Message = "The run was stopped because its worker is shutting down."
	}
	return result
}

// record stores what the run made and ends the turn. It goes on even if Temporal has
// given up on the activity, since the next attempt is waiting to read it.
func (a *Activities) record(ctx context.Context, turn *turn, ended runner.Result) (contract.Result, error) {
	recorded := make(chan contract.Result, 1)
	go func() {
		ctx := context.WithoutCancel(ctx)
		if err := a.storeStates(ctx, turn.request, turn.stateCopy, ended); err != nil {
			ended.Events = append(ended.Events, contract.Event{Warning: true, Reason: contract.ReasonWriteRefused, Message: err.Error()})
		}
		_ = a.storeManaged(ctx, turn.request, ended) // The run's result does not depend on it.
		result := a.storeDocuments(ctx, turn.request, ended)
		turn.end(ctx, result)
		recorded <- result
	}()

	select {
	case stored := <-recorded:
		return stored, nil
	case <-ctx.Done():
	}
	const patience = 10 * time.Second
	select {
	case stored := <-recorded:
		return stored, nil
	case <-time.After(patience):
		return contract.Result{}, errors.New("the Kubernetes API does not answer, so the result is not yet recorded")
	}
}

// storeDocuments puts into snapshots what is too secret or too large for a result.
func (a *Activities) storeDocuments(ctx context.Context, request contract.RunRequest, ended runner.Result) contract.Result {
	result := ended.Result
	keep := func(what string, reason contract.Reason, doc snapshot.Document) string {
		name, err := a.store(ctx, request.Object, doc)
		if problem, _ := errors.AsType[*contract.Problem](err); problem != nil && problem.Reason == contract.ReasonWriteRefused {
			// Unlike a size, a refusal may be lifted, so the run is tried again.
			if result.Outcome == contract.Succeeded {
				result.Outcome, result.Reason = contract.Failed, problem.Reason
				result.Message = fmt.Sprintf("The %s succeeded, but %s could not be kept. %s", request.Operation, what, problem.Message)
			}
		} else if err != nil {
			result.Events = append(result.Events, contract.Event{Warning: true, Reason: reason, Message: fmt.Sprintf("Cannot keep %s: %v.", what, err)})
		}
		return name
	}
	if result.Outcome == contract.Succeeded && (request.Operation == contract.Apply || ended.OutputValues != nil) {
		result.Outputs = keep("the outputs", contract.ReasonOutputsTooLarge, &ended.OutputValues)
	}
	if len(ended.Resources) > 0 {
		result.Inventory = keep("the inventory", contract.ReasonOutputsTooLarge, &ended.Resources)
	}
	if result.Planned != nil && ended.PlanText != nil {
		result.Planned.Text = keep("the plan's text", contract.ReasonAwaitingApproval, ended.PlanText)
	}
	if result.Planned != nil && ended.KeptSource != nil {
		result.Planned.Source = keep("the source that was planned", contract.ReasonSourceNotKept, ended.KeptSource)
	}
	return result
}

// loadPlanKey derives a key that is good for this object's next approval only, as
// the digest key itself must never reach a runner.
func (a *Activities) loadPlanKey(ctx context.Context, job *runner.Job) error {
	request := job.Run
	shown := job.Inputs.ShowPlans && (request.Operation == contract.Apply || request.Operation == contract.Preview)
	if request.Operation != contract.Plan && request.PlanID == "" && !shown {
		return nil
	}
	return a.persist(ctx, func() error {
		key, err := snapshot.LoadKey(ctx, a.Snapshots.Client, a.Snapshots.Namespace)
		job.PlanKey = snapshot.Key(key.Digest([]byte("plan"), []byte(request.Object.UID), fmt.Append(nil, request.ApprovalCount)))
		return writeRefusal("read the digest key", err)
	})
}

// watchRelease stops a run whose object has been released. Temporal would tell
// it too, but force-finalize must work while Temporal is down.
func (a *Activities) watchRelease(ctx context.Context, object contract.ObjectRef, stop context.CancelCauseFunc) {
	ticker := time.NewTicker(releaseCheck)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if l, err := a.Ledgers.Get(ctx, object); errors.Is(err, ledger.ErrClosed) || err == nil && l.Closed {
			stop(ledger.ErrClosed)
		}
	}
}
