package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"holdfast.dev/holdfast/activities/internal/heartbeat"
	"holdfast.dev/holdfast/activities/internal/launch"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// readOnlyLimit bounds a fetch, with its first contact with the backend, and a round of health checks.
const readOnlyLimit = 10 * time.Minute

var errIncomplete = errors.New("the runner's result is incomplete")

// fetch downloads a change's source, finds out which stack it names, and retains what a destroy would need.
func (a *activities) fetch(ctx context.Context, request contract.FetchRequest) (contract.Result, error) {
	ended := a.runReadOnly(ctx, request.Object, readOnlyLimit, &runnerapi.Job{Fetch: &request}, a.storage.LoadFetch)
	if ended.Outcome != contract.Succeeded {
		return ended.Result, nil
	}
	if ended.Fetched == nil || request.Retains() && ended.Retained == nil {
		return contract.Result{}, errIncomplete
	}
	if found := ended.Fetched; !request.Retains() {
		ended.Fetched, ended.Retained = &contract.Fetched{Identity: found.Identity, TriggerPathsDigest: found.TriggerPathsDigest}, nil
	}
	defer heartbeat.Start(ctx).Stop() // Saving waits out an outage.
	result, err := a.storage.SaveFetch(ctx, request, ended)
	if err != nil {
		return notStarted(err), nil
	}
	return result, nil
}

// checkDrift compares the cloud with the state.
func (a *activities) checkDrift(ctx context.Context, request contract.RunRequest) (contract.Result, error) {
	return a.runReadOnly(ctx, request.Object, request.Timeout, &runnerapi.Job{Run: &request}, a.storage.LoadRun).Result, nil
}

// planHeld plans a change that is not promoted, and stores only the plan's document.
func (a *activities) planHeld(ctx context.Context, request contract.RunRequest) (contract.Result, error) {
	load := func(ctx context.Context, job *runnerapi.Job) error {
		if err := a.storage.LoadRun(ctx, job); err != nil {
			return err
		}
		return errors.Join(a.storage.LoadPlan(ctx, job), a.storage.LoadStates(ctx, job, ""))
	}
	job := runnerapi.Job{Run: &request}
	observer := a.observe(ctx, &job)
	defer observer.heartbeats.Stop()
	ended := a.runObserved(ctx, request.Object, request.Timeout, &job, load, observer)
	switch {
	case ended.Outcome != contract.Succeeded:
	case ended.Planned == nil:
		observer.end(ctx, runnerapi.Result{Result: contract.Result{Outcome: contract.Interrupted, Message: errIncomplete.Error()}})
		return contract.Result{}, errIncomplete
	default:
		ended.Result = a.storage.SavePlanDocument(ctx, request, ended)
	}
	observer.end(ctx, ended)
	return ended.Result, nil
}

// checkHealth runs the health checks. A check that does not pass is a failure.
func (a *activities) checkHealth(ctx context.Context, request contract.HealthRequest) (contract.Result, error) {
	load := func(ctx context.Context, job *runnerapi.Job) error { return a.storage.LoadHealth(ctx, job, request) }
	return a.runReadOnly(ctx, request.Object, readOnlyLimit, &runnerapi.Job{Health: &runnerapi.HealthJob{}}, load).Result, nil
}

// readState summarizes a state for a request that has no ticket.
func (a *activities) readState(ctx context.Context, request contract.RunRequest) (contract.Result, error) {
	load := func(ctx context.Context, job *runnerapi.Job) error {
		if err := a.storage.LoadRun(ctx, job); err != nil {
			return err
		}
		return a.storage.LoadStates(ctx, job, request.StateCopy)
	}
	ended := a.runReadOnly(ctx, request.Object, request.Timeout, &runnerapi.Job{Run: &request}, load)
	defer heartbeat.Start(ctx).Stop() // Saving waits out an outage.
	if err := a.storage.SaveManaged(ctx, request, ended); err != nil {
		return notStarted(err), nil
	}
	return ended.Result, nil
}

// loader fills a job from its snapshots.
type loader func(context.Context, *runnerapi.Job) error

// runReadOnly has a runner do a job that changes nothing, and so needs no entry in the ledger.
func (a *activities) runReadOnly(
	ctx context.Context, object contract.ObjectRef, limit time.Duration, job *runnerapi.Job, load loader,
) runnerapi.Result {
	observer := a.observe(ctx, job)
	defer observer.heartbeats.Stop()
	ended := a.runObserved(ctx, object, limit, job, load, observer)
	observer.end(ctx, ended)
	return ended
}

// runObserved is runReadOnly for a caller that ends the attempt itself.
func (a *activities) runObserved(
	ctx context.Context, object contract.ObjectRef, limit time.Duration, job *runnerapi.Job, load loader, observer observer,
) runnerapi.Result {
	ctx, stop := a.withLimit(ctx, limit)
	defer stop(nil)

	if err := load(ctx, job); err != nil {
		return runnerapi.Result{Result: notStarted(err)}
	}
	runOnce := func() runnerapi.Result {
		runner, err := a.launcher.Start(ctx, object, job, observer)
		if err != nil {
			return runnerapi.Result{Result: withSite(notStarted(err), job.Site)}
		}
		defer runner.Close()
		observer.attempt.Start(runner.Place())
		return execute(ctx, runner, *job, observer.message)
	}
	ended := runOnce()
	if ended.WantedBackend != "" {
		job.Sandbox = &runnerapi.Sandbox{Backend: ended.WantedBackend}
		ended = runOnce()
	}
	if ended.Outcome == contract.Interrupted && errors.Is(context.Cause(ctx), launch.ErrTimedOut) {
		ended.Outcome, ended.Reason = contract.Failed, contract.ReasonWorkspaceFailed
		ended.Message = fmt.Sprintf("Gave up after %s, at: %s.", limit, observer.heartbeats.Progress().Stage)
	}
	return ended
}
