package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/backoff"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// orphanAttempts bounds the attempts lost to restarts, or to a run that is still stopping.
const orphanAttempts = 5

// orphanDestroy finishes the destroy that an OrphanRecord describes. A person
// asked for it and is waiting, so a failure is reported rather than retried.
func orphanDestroy(ctx workflow.Context, request contract.OrphanRequest) error {
	conclusion := contract.OrphanConclusion{OrphanRequest: request}
	remains, err := destroyOrphan(ctx, request, func(run contract.Run) { conclusion.Runs = append(withoutRuns(conclusion.Runs, run), run) })
	if err != nil {
		return err
	}
	conclusion.Remains = remains
	return dispatch.Controller(ctx, contract.ConcludeOrphanActivity, "Record the result", conclusion).Get(ctx, nil)
}

// destroyOrphan runs the destroy, and says why the orphan record must stay. That is empty if all is destroyed.
func destroyOrphan(ctx workflow.Context, request contract.OrphanRequest, record func(contract.Run)) (remains string, err error) {
	var warm dispatch.Affinity
	var doubt string
	for attempt := 1; ; attempt++ {
		admission, err := admit(ctx, request, &warm)
		if err != nil || admission.Refusal != "" {
			return doubt + admission.Refusal, err
		}

		destroy := dispatch.RunTask(admission.Pool, admission.Run, "Destroy what "+admission.Run.Object.String()+" left")
		startedAt := workflow.Now(ctx)
		result, err := dispatch.Start(ctx, destroy, &warm).Await(ctx)
		if err != nil {
			return "", err
		}
		record(orphanRun(admission.Run, result, startedAt, workflow.Now(ctx)))
		transient := result.Outcome == contract.Interrupted || result.Reason == contract.ReasonPredecessorRunning
		switch {
		case result.Outcome == contract.Succeeded && result.State != nil && len(result.State.Interrupted) > 0:
			return fmt.Sprintf("All that was in the state is destroyed, but %d interrupted creates may have left more, such as %s. "+
				"Check by hand, then forget this record.",
				len(result.State.Interrupted), result.State.Interrupted[0].Resource), nil
		case result.Outcome == contract.Succeeded:
			return cmp.Or(result.Leftovers, admission.Leftovers), nil
		case result.Reason == contract.ReasonCredentialsChanged && !request.AsDeployed:
			request.AsDeployed = true
			doubt = doubtOf(result)
		case !transient || attempt >= orphanAttempts:
			return doubt + result.Message, nil
		}
		if err := workflow.Sleep(ctx, backoff.Delay(firstResume, maxLockRecheck, attempt, request.Name)); err != nil {
			return "", err
		}
	}
}

// orphanRun describes a try at the destroy. Each try is a run of its own, so one that did not succeed has failed.
func orphanRun(request contract.RunRequest, result contract.Result, startedAt, now time.Time) contract.Run {
	run := contract.Run{
		Name: request.Run, Operation: request.Operation, Revision: request.Target.Change.Revision, Cause: request.Cause, StartedAt: startedAt,
	}
	if result.WorkerLost {
		run.LostAttempts = 1
	}
	if result.Outcome != contract.Succeeded {
		result.Outcome = contract.Failed
	}
	return run.Ended(result, now)
}

// doubtOf begins the message of a failure with the deployed credentials, after the present ones were refused.
func doubtOf(refused contract.Result) string {
	return refused.Message + " If they are right, destroy with --current-inputs. With the deployed ones: "
}

// admit asks the controller whether the destroy may start, and reads the states that the controller needs to see first.
func admit(ctx workflow.Context, request contract.OrphanRequest, warm *dispatch.Affinity) (contract.OrphanAdmission, error) {
	var doubt string
	for {
		var admission contract.OrphanAdmission
		err := dispatch.Controller(ctx, contract.AdmitOrphanActivity, "Check that no live object has its resources", request).Get(ctx, &admission)
		if err != nil || len(admission.Read) == 0 {
			return admission, err
		}
		for _, read := range admission.Read {
			result, err := dispatch.Start(ctx, dispatch.RunTask(read.Pool, read.Run, "Read the state of "+read.Run.Object.String()), warm).Await(ctx)
			if err != nil {
				return admission, err
			}
			if result.Reason == contract.ReasonCredentialsChanged && !request.AsDeployed {
				request.AsDeployed, request.StateReads, doubt = true, nil, doubtOf(result)
				break
			}
			reading := contract.StateRead{Object: read.Run.Object, Failure: result.Message, Missing: result.Reason == contract.ReasonStateMissing}
			if result.Outcome != contract.Succeeded && len(request.StateReads) == 0 {
				reading.Failure = doubt + reading.Failure
			}
			if result.Outcome == contract.Succeeded && result.State != nil {
				reading.Managed, reading.Account = result.State.Managed, result.Account
			}
			request.StateReads = append(request.StateReads, reading)
		}
	}
}
