package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// lookLimit bounds a download with the first contact with a backend, and a round of health checks.
const lookLimit = 10 * time.Minute

// look has a runner do a job that changes nothing, and so takes no turn in the ledger.
func (a *Activities) look(ctx context.Context, object contract.ObjectRef, limit time.Duration, job *runner.Job, load func(context.Context) error) runner.Result {
	pulse := startPulse(ctx, a.Log.WithValues("object", object.String()))
	defer pulse.stop()
	ctx, stop := a.bound(ctx, limit)
	defer stop(nil)

	if err := load(ctx); err != nil {
		return runner.Result{Result: notStarted(err)}
	}
	ended := a.attend(ctx, object, job, pulse)
	if ended.WantedBackend != "" {
		job.Sandbox = &runner.Sandbox{Backend: ended.WantedBackend}
		ended = a.attend(ctx, object, job, pulse)
	}
	if ended.Redirect != "" {
		return ended
	}
	progress := pulse.current()
	ended.Log, ended.Lines = progress.Log, progress.Lines
	if ended.Outcome == contract.Interrupted && errors.Is(context.Cause(ctx), errTimedOut) {
		ended.Outcome, ended.Reason = contract.Failed, contract.ReasonWorkspaceFailed
		ended.Message = fmt.Sprintf("Gave up after %s, at: %s.", limit, progress.Stage)
	}
	return ended
}

func (a *Activities) attend(ctx context.Context, object contract.ObjectRef, job *runner.Job, pulse *pulse) runner.Result {
	child, err := a.launch(ctx, object, job, pulse)
	if err != nil {
		return runner.Result{Result: notStarted(err)}
	}
	defer child.Close()
	return child.Run(ctx, *job, pulse.hear)
}

// fetch looks into a change.
func (a *Activities) fetch(ctx context.Context, request contract.FetchRequest) (contract.Result, error) {
	job := runner.Job{Fetch: &request}
	ended := a.look(ctx, request.Object, lookLimit, &job, func(ctx context.Context) error {
		return a.load(ctx, request.Object, &job, request.Change.Inputs, request.Change.Source, "")
	})
	if ended.Outcome != contract.Succeeded {
		return ended.Result, nil
	}
	if ended.Fetched == nil || ended.Retained == nil {
		return contract.Result{}, errors.New("the runner's result is incomplete")
	}
	defer startPulse(ctx, a.Log).stop() // Storing waits out an outage.
	return a.storeFetched(ctx, request, ended), nil
}

// storeFetched puts the files that a fetch has packed into snapshots, as far as the budget allows.
func (a *Activities) storeFetched(ctx context.Context, request contract.FetchRequest, ended runner.Result) contract.Result {
	retained, err := a.store(ctx, request.Object, ended.Retained)
	if errors.Is(err, snapshot.ErrOverBudget) {
		ended.Events = append(ended.Events, contract.Event{Warning: true, Reason: contract.ReasonSourceNotKept, Message: "Cannot retain the source: " + err.Error() + "."})
		ended.Retained.Archive, ended.Fetched.Retention = nil, contract.RetainedOverBudget
		retained, err = a.store(ctx, request.Object, ended.Retained)
	}
	if err == nil && ended.KeptSource != nil {
		// A rollout, which is what asks for it, names the target whose source is not kept.
		if ended.Fetched.ArtifactSnapshot, err = a.store(ctx, request.Object, ended.KeptSource); errors.Is(err, snapshot.ErrOverBudget) {
			ended.OverBudget, err = true, nil
		}
	}
	if err != nil {
		return notStarted(err)
	}
	ended.Fetched.Change, ended.Fetched.DestroyFiles = request.Change, retained
	return ended.Result
}

// checkDrift compares the cloud with the state.
func (a *Activities) checkDrift(ctx context.Context, request contract.RunRequest) (contract.Result, error) {
	job := runner.Job{Run: &request}
	return a.look(ctx, request.Object, request.Timeout, &job, func(ctx context.Context) error { return a.loadTarget(ctx, &job) }).Result, nil
}

// checkHealth runs the health checks. A check that does not pass is a failure.
func (a *Activities) checkHealth(ctx context.Context, request contract.HealthRequest) (contract.Result, error) {
	job := runner.Job{Health: &runner.HealthJob{}}
	return a.look(ctx, request.Object, lookLimit, &job, func(ctx context.Context) error {
		if err := a.load(ctx, request.Object, &job, request.Inputs, "", ""); err != nil {
			return err
		}
		return a.persist(ctx, func() error {
			err := a.Snapshots.Get(ctx, request.Object, request.Checks, &job.Health.Checks)
			if err == nil && request.Outputs != "" {
				err = a.Snapshots.Get(ctx, request.Object, request.Outputs, &job.Health.Outputs)
			}
			return writeRefusal("read a snapshot", err)
		})
	}).Result, nil
}
