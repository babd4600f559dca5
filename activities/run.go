package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"holdfast.dev/holdfast/activities/internal/fence"
	"holdfast.dev/holdfast/activities/internal/launch"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// saveWait is how long an activity that has been cancelled waits for its result to be saved.
const saveWait = 10 * time.Second

// run makes one attempt at an operation, under an entry in the ledger.
func (a *activities) run(activityCtx context.Context, request contract.RunRequest) (contract.Result, error) {
	if request.Operation == contract.ReadState && request.Ticket == "" {
		return a.readState(activityCtx, request)
	}
	log := a.log.WithValues("object", request.Object.String(), "run", request.Run, "operation", request.Operation)
	job := runnerapi.Job{Run: &request}
	observer := a.observe(activityCtx, &job)
	defer observer.heartbeats.Stop()
	ctx, stop := a.withLimit(activityCtx, request.Timeout)
	defer stop(nil)
	failure := func(err error) contract.Result {
		return withSite(explainStop(notStarted(err), context.Cause(ctx), request.Timeout), job.Site)
	}
	giveUp := func(result contract.Result) contract.Result {
		observer.end(activityCtx, runnerapi.Result{Result: result})
		return result
	}

	if err := a.storage.LoadRun(ctx, &job); err != nil {
		return giveUp(failure(err)), nil
	}
	if err := a.storage.LoadPlan(ctx, &job); err != nil {
		return giveUp(failure(err)), nil
	}

	if answer := a.fence.KnownWait(ctx, request); answer != nil {
		return giveUp(*answer), nil
	}

	// The runner starts first and idles, so that the ledger can say where it is.
	runner, err := a.launcher.Start(ctx, request.Object, &job, observer)
	if err != nil {
		return giveUp(failure(err)), nil
	}
	defer runner.Close()
	defer a.guard.Hold()()
	entry := a.fence.NewEntry(request, runner.Place(), runner.Light())
	answer, err := entry.Open(ctx, observer.Stage)
	if err != nil {
		return giveUp(failure(err)), nil
	}
	if answer != nil && answer.Outcome == contract.Blocked {
		return giveUp(*answer), nil
	}
	if answer != nil {
		observer.attempt.Discard() // The result is an earlier attempt's.
		return *answer, nil
	}

	// An earlier attempt may have changed these until the entry opened.
	entry.AddTo(&job)
	job.Expected = a.storage.LoadManaged(ctx, request.Object, request.ExpectedManaged)
	if err := a.storage.LoadStates(ctx, &job, entry.StateCopy()); err != nil {
		return a.finish(activityCtx, request, entry, observer, runnerapi.Result{Result: failure(err)})
	}
	go a.fence.StopWhenClosed(ctx, request.Object, stop)

	log.Info("Run started")
	observer.attempt.Start(runner.Place())
	ended := execute(ctx, runner, job, func(message runnerapi.Message) {
		observer.message(message)
		entry.Observe(ctx, message)
	})
	ended.Result = explainStop(ended.Result, context.Cause(ctx), request.Timeout)
	info := activity.GetInfo(activityCtx)
	ended.QueueWait = info.StartedTime.Sub(info.ScheduledTime)
	log.Info("Run ended", "outcome", ended.Outcome, "message", ended.Message, "seconds", observer.attempt.Timings())

	if !runner.Ended() {
		observer.end(activityCtx, ended)
		return ended.Result, nil // The entry stays open, until the next attempt finds proof that the runner has gone.
	}
	return a.finish(activityCtx, request, entry, observer, ended)
}

// explainStop says why the worker stopped a run, which the runner cannot know.
func explainStop(result contract.Result, cause error, timeout time.Duration) contract.Result {
	switch {
	case result.Outcome != contract.Interrupted:
	case errors.Is(cause, launch.ErrTimedOut):
		result.Outcome, result.Reason, result.TimedOut = contract.Failed, contract.ReasonRunFailed, true
		result.Message = fmt.Sprintf("The run was stopped after %s, its spec.runTimeout.", timeout)
	case errors.Is(cause, errDraining):
		result.Message = "The run was stopped because its worker is shutting down."
	}
	return result
}

// finish saves what the attempt made and ends its entry. The saving goes on even if Temporal has given up on the
// activity, since the next attempt is waiting to read the result from the ledger.
func (a *activities) finish(
	ctx context.Context, request contract.RunRequest, entry *fence.Entry, observer observer, ended runnerapi.Result,
) (contract.Result, error) {
	saved := make(chan contract.Result, 1)
	go func() {
		lasting := context.WithoutCancel(ctx)
		ended.Result = a.storage.SaveRun(lasting, request, entry.StateCopy(), ended) // A refused write fails the attempt.
		var recording sync.WaitGroup
		recording.Go(func() { observer.end(ctx, ended) })
		entry.End(lasting, ended.Result)
		recording.Wait()
		saved <- ended.Result
	}()

	select {
	case result := <-saved:
		return result, nil
	case <-ctx.Done():
	}
	select {
	case result := <-saved:
		return result, nil
	case <-time.After(saveWait):
		return contract.Result{}, errors.New("the Kubernetes API does not answer, so the result is not yet recorded")
	}
}
