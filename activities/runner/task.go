package runner

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner/internal/health"
	"holdfast.dev/holdfast/activities/runner/internal/inspection"
	"holdfast.dev/holdfast/activities/runner/internal/report"
	"holdfast.dev/holdfast/activities/runner/internal/secrets"
	"holdfast.dev/holdfast/activities/runner/internal/setup"
	"holdfast.dev/holdfast/activities/runner/internal/workspace"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// blockingReasons are those of a run that waits for a person or for a new plan, and has not failed.
var blockingReasons = []contract.Reason{contract.ReasonInterruptedCreates, contract.ReasonPlanChanged, contract.ReasonNeedsApproval}

// task is a job under way.
type task struct {
	*runnerapi.Job

	engines   map[string]engine.Factory
	reporter  *report.Reporter
	workspace *workspace.Workspace
	result    runnerapi.Result
	began     time.Time
	// stateIsStale says that an operation has run since result.State was read.
	stateIsStale bool
	// hadUnsaved says that the engine was given a state to save.
	hadUnsaved bool
	// editedState says that a StackOperation has edited the state, which counts as reaching a resource.
	editedState bool
}

func newTask(job *runnerapi.Job, engines map[string]engine.Factory, reporter *report.Reporter, overlay string) *task {
	t := &task{Job: job, engines: engines, reporter: reporter, began: time.Now()}
	t.workspace = &workspace.Workspace{Job: job, Overlay: overlay, Reporter: reporter, Warn: t.warn}
	return t
}

// execute does the job and says how it ended.
func execute(ctx context.Context, job *runnerapi.Job, engines map[string]engine.Factory, reporter *report.Reporter) runnerapi.Result {
	closeCache := openCacheVolume(job, reporter)
	overlay, err := setup.Process(job, reporter.Masker())
	t := newTask(job, engines, reporter, overlay)
	exhausted := watchMemory(job)
	switch {
	case err != nil:
	case job.Fetch != nil:
		err = t.fetch(ctx)
	case job.Health != nil:
		err = health.Check(ctx, *job.Health, dialControl(job.Sandbox), reporter.Stage)
	case job.Inspection != nil:
		t.result.Findings = inspection.Run(ctx, *job.Inspection, dialControl(job.Sandbox))
	default:
		err = t.run(ctx)
		t.collectStates()
	}
	if outOfMemory := exhausted(); err != nil && outOfMemory != nil {
		err = outOfMemory
	}
	t.conclude(ctx, err)
	closeCache(t.result.Outcome)
	return t.result
}

func (t *task) warn(reason contract.Reason, message string) {
	t.result.Events = append(t.result.Events, contract.Event{Warning: true, Reason: reason, Message: message})
}

// engineJob returns what an engine needs for any job, except for the source's folders. ctx is the whole job's.
func (t *task) engineJob(ctx context.Context) *engine.Job {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	job := &engine.Job{
		Inputs: t.Inputs, Scratch: t.Paths.Scratch(), Cache: t.Paths.Cache(), Tmp: t.Paths.Tmp,
		Env: env, Kubeconfig: setup.Kubeconfig(t.Job),
		DefaultBackend: t.Settings.DefaultBackend, DefaultCLI: t.Settings.TerraformCLI, StopTimeout: t.Settings.StopTimeout,
		MayBreak: t.mayBreak, UseWorkerCredentials: t.UseWorkerCredentials, DialControl: dialControl(t.Sandbox),
		Observer: pausingObserver{Observer: t.reporter, stopping: ctx.Done()}, Uncached: t.InPod && !t.Cached,
	}
	if t.Cached {
		job.Installed = t.Paths.Installed()
	}
	if t.Sandbox != nil && t.Sandbox.Root == nil {
		job.HighestListableDir = t.Paths.Share
	}
	return job
}

// newEngine makes the engine for a job whose source is laid out.
func (t *task) newEngine(job *engine.Job) (engine.Engine, error) {
	factory, known := t.engines[t.Inputs.Engine]
	if !known {
		return nil, contract.Problemf(contract.ReasonWorkspaceFailed, "This worker has no engine %q; upgrade it.", t.Inputs.Engine)
	}
	if err := t.requireCLIConfig(); err != nil {
		return nil, err
	}
	if err := t.workspace.Link(job.Dir); err != nil {
		return nil, err
	}
	return factory(job)
}

// conclude turns the job's error into its outcome.
func (t *task) conclude(ctx context.Context, err error) {
	r := &t.result
	r.ReachedResources = t.reporter.ReachedResource() || t.editedState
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
		r.Locks = locked.IDs()
	case isProblem && slices.Contains(blockingReasons, problem.Reason):
		r.Outcome, r.Reason, r.Message = contract.Blocked, problem.Reason, problem.Message
	case isProblem && problem.Reason == contract.ReasonStateMissing && t.Run != nil && t.Run.Renewed:
		r.Outcome, r.Reason = contract.Failed, contract.ReasonCredentialsChanged
		// The problem's own message takes the state for lost, though the deployed credentials may still find it.
		r.Message = "Its credentials have changed since it was deployed, and do not lead to the state of " +
			t.Run.Target.Identity.String() + "."
	case isProblem:
		r.Outcome, r.Reason, r.Detail, r.Message = contract.Failed, problem.Reason, problem.Detail, problem.Message
	default:
		r.Outcome, r.Reason, r.Message = contract.Failed, contract.ReasonRunFailed, err.Error()
	}

	r.Message = strings.ReplaceAll(r.Message, t.workspace.Root()+"/", "")
	if missing := t.workspace.Missing(); missing != "" && r.Outcome == contract.Failed {
		r.Message += "\n" + missing
	}
	if t.stateIsStale && !r.ReachedNoResource && t.Run.Operation.Locks() {
		r.State, r.Managed = nil, nil // The operation may have changed the state since it was read.
	}
	if r.Retained != nil {
		r.Retained.Plain = secrets.PlainOutputs(t.Job)
	}
}
