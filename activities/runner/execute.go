package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// task is a job under way.
type task struct {
	*Job

	engines  map[string]engine.Factory
	reporter *reporter
	result   Result
	// overlay is the folder with what a pod's init containers have put into the workspace.
	overlay string
	// lacking says why the run has only a part of its source, if so.
	lacking string
	// surveyIsStale says that an operation has run since the result's survey was made.
	surveyIsStale bool
	// hadUnsaved says that the engine was given a state to save.
	hadUnsaved bool
}

// execute does the job and says how it ended.
func execute(ctx context.Context, job *Job, engines map[string]engine.Factory, reporter *reporter) Result {
	t := &task{Job: job, engines: engines, reporter: reporter}
	err := t.settleIn()
	exhausted := t.watchMemory()
	switch {
	case err != nil:
	case job.Fetch != nil:
		err = t.fetch(ctx)
	case job.Health != nil:
		err = t.checkHealth(ctx)
	default:
		err = t.run(ctx)
		t.collectStates()
	}
	if outOfMemory := exhausted(); err != nil && outOfMemory != nil {
		err = outOfMemory
	}
	t.conclude(ctx, err)
	return t.result
}

// run carries out an operation.
func (t *task) run(ctx context.Context) error {
	request := t.Run
	eng, err := t.openForRun(ctx)
	if err != nil {
		return err
	}
	if closer, ok := eng.(engine.Closer); ok {
		defer closer.Close(ctx)
	}
	project, err := eng.Inspect(ctx)
	if err != nil {
		return err
	}
	if !project.Identity.Same(request.Target.Identity) {
		reason := contract.ReasonWorkspaceFailed
		if request.Renewed {
			reason = contract.ReasonStateMissing
		}
		return contract.Problemf(reason, "This worker takes the stack to be %s, but it was found to be %s.", project.Identity, request.Target.Identity)
	}

	if err := t.requireExpected(ctx, eng); err != nil {
		return err
	}
	if request.Operation == contract.Apply || request.Operation == contract.Destroy {
		if err := t.recover(ctx, eng); err != nil {
			return err
		}
	}
	switch request.Operation {
	case contract.Apply:
		if err := t.checkPlan(ctx, eng); err != nil {
			return err
		}
		return t.apply(ctx, eng)
	case contract.Plan:
		return t.plan(ctx, eng)
	case contract.CheckDrift:
		return t.checkDrift(ctx, eng)
	case contract.Preview:
		return t.take(eng.Plan(ctx))
	case contract.Destroy:
		return t.take(eng.Destroy(ctx))
	case contract.ReadState:
		return t.take(eng.ReadState(ctx))
	case contract.Resolve:
		return t.resolve(ctx, eng)
	}
	return fmt.Errorf("this worker does not know the operation %q", request.Operation)
}

func (t *task) take(outcome engine.Outcome, err error) error {
	r := &t.result
	r.Verb, r.Changes, r.Permalink, r.MayHaveNoState = outcome.Verb, outcome.Changes, outcome.Permalink, outcome.MayHaveNoState
	t.takeSurvey(outcome)
	r.Events, r.Leftovers = append(r.Events, outcome.Events...), outcome.Leftovers
	concealOutputs(t.reporter.masker, outcome.Outputs)
	if err == nil && (t.Run.Operation == contract.Apply || t.Run.Operation == contract.Preview) {
		r.OutputValues, r.Resources = outcome.Outputs, outcome.Inventory
	}
	if err == nil && t.Run.Operation == contract.Plan || t.Inputs.ShowPlans && outcome.Fingerprint != nil && t.PlanKey != nil {
		t.describePlan(outcome)
	}
	return err
}

func (t *task) takeSurvey(outcome engine.Outcome) {
	r := &t.result
	if t.surveyIsStale = outcome.State == nil; !t.surveyIsStale {
		r.State, r.Managed, r.Tool = outcome.State, outcome.Managed, outcome.Tool
	}
}

// mayBreak reports whether a lock is a dead attempt's, or one that a person has said to break.
func (t *task) mayBreak(lock engine.Lock) bool {
	return t.Run != nil && slices.Contains(t.Run.Override, lock.ID) ||
		slices.ContainsFunc(t.Dead, func(a DeadAttempt) bool { return a.held(lock) })
}

// conclude turns the job's error into its outcome.
func (t *task) conclude(ctx context.Context, err error) {
	r := &t.result
	r.ReachedResources = t.reporter.wasTouched()
	r.ReachedNoResource = !r.ReachedResources && !errors.Is(err, engine.ErrCrashed)

	problem, isProblem := errors.AsType[*contract.Problem](err)
	locked, isLocked := errors.AsType[*engine.LockedError](err)
	switch {
	case err == nil:
		r.Outcome = contract.Succeeded
	case ctx.Err() != nil:
		r.Outcome, r.Message = contract.Interrupted, "The run was stopped."
	case errors.Is(err, engine.ErrCrashed) && !isProblem:
		r.Outcome, r.Message = contract.Interrupted, "The engine was killed, perhaps for want of memory."
	case isLocked:
		r.Outcome, r.Reason, r.Message = contract.Blocked, contract.ReasonLocked, locked.Error()
		for _, lock := range locked.Locks {
			r.Locks = append(r.Locks, lock.ID)
		}
	case isProblem && (problem.Reason == contract.ReasonInterruptedCreates || problem.Reason == contract.ReasonPlanChanged || problem.Reason == contract.ReasonNeedsApproval):
		r.Outcome, r.Reason, r.Message = contract.Blocked, problem.Reason, problem.Message
	case isProblem && problem.Reason == contract.ReasonStateMissing && t.Run != nil && t.Run.Renewed:
		r.Outcome, r.Reason = contract.Failed, contract.ReasonCredentialsChanged
		r.Message = "Its credentials have changed since it was deployed, and do not lead to its state. " + problem.Message
	case isProblem:
		r.Outcome, r.Reason, r.Detail, r.Message = contract.Failed, problem.Reason, problem.Detail, problem.Message
	default:
		r.Outcome, r.Reason, r.Message = contract.Failed, contract.ReasonRunFailed, err.Error()
	}

	r.Message = strings.ReplaceAll(r.Message, t.sourceRoot()+"/", "")
	if r.Outcome == contract.Failed && t.lacking != "" {
		// A long error must leave room for it.
		r.Message = contract.Clip(t.reporter.masker.Clean(r.Message), maxMessage-maxLogLine) + "\n" + t.lacking
	}
	if t.surveyIsStale && !r.ReachedNoResource && t.Run.Operation.Locks() {
		r.State, r.Managed = nil, nil // It is from before whatever was done.
	}
	if r.Retained != nil {
		r.Retained.Plain = t.plainOutputs()
	}
}
