// Package pulumi is the Pulumi engine, on the Automation API.
package pulumi

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
)

// Engine runs the pulumi CLI for one job.
type Engine struct {
	job     *engine.Job
	options pulumiopts.Options

	projectFile string
	project     *workspace.Project
	// isStub says that the project file stands in for a project that is gone.
	isStub  bool
	backend backend
	// checkedIn is the stack's config in the source, and settingsFiles are where each stack's is written.
	checkedIn     string
	settingsFiles []string

	// cli and stack are set by open.
	cli   *cli
	stack auto.Stack

	// dependencies is set by install.
	dependencies          *dependencies
	isConfigured, isReady bool
	// sawResources says that the state has been found to hold a resource.
	sawResources bool
	// peeked is set by peek.
	peeked *state
	// repairs says that the refresh is there to find what an earlier operation did and never recorded.
	repairs bool
	// planFile, once set, holds the only plan that an update may carry out.
	planFile string
	// withheld is output that waits for Close. hasUnreadSecrets says that the state has not been read since output was withheld.
	withheld         string
	hasUnreadSecrets bool
}

// New reads the job's project and works out where its state is.
func New(job *engine.Job) (engine.Engine, error) {
	e := &Engine{job: job}
	if err := engine.ReadOptions(job, &e.options); err != nil {
		return nil, err
	}
	e.options.Refresh = e.options.Refresh || job.Refresh
	if err := e.loadProject(); err != nil {
		return nil, err
	}
	for _, stack := range append([]pulumiopts.Stack{e.options.Stack}, e.options.Others...) {
		e.settingsFiles = append(e.settingsFiles, e.stackFile(stack.Name))
	}
	e.checkedIn = e.checkedInConfig()
	var err error
	e.backend, err = resolveBackend(job, e.project)
	return e, err
}

// Probe implements engine.Engine.
func (e *Engine) Probe(ctx context.Context) error {
	if e.options.Stack.Create && e.backend.isFolder() {
		return nil
	}

	if err := e.open(ctx); err != nil {
		return err
	}
	e.job.Observer.Stage("Reaching the backend")
	_, err := e.cli.run(ctx, nil, "stack", "export", "--stack", e.options.Stack.Name)
	if errors.Is(err, errNoStack) && e.options.Stack.Create {
		return nil
	}
	if errors.Is(err, errNoStack) {
		return e.notCreating(e.options.Stack)
	}
	return preparing("Cannot read the stack in the backend "+e.backend.name+" (spec.backend)", err)
}

// Apply implements engine.Engine.
func (e *Engine) Apply(ctx context.Context) (engine.Outcome, error) {
	outcome, operation := engine.Outcome{Verb: pulumiopts.Up}, e.up
	switch e.options.Verb {
	case pulumiopts.Refresh:
		outcome.Verb, operation = pulumiopts.Refresh, e.refresh
	case pulumiopts.Destroy:
		outcome.Verb, operation = pulumiopts.Destroy, e.destroyTargets
	}
	if err := e.createIfLikelyNew(ctx); err != nil {
		return outcome, err
	}
	if err := e.ready(ctx); err != nil {
		return outcome, err
	}
	err := e.survey(ctx, &outcome, e.operate(ctx, &outcome, operation))
	return outcome, err
}

// Destroy implements engine.Engine.
func (e *Engine) Destroy(ctx context.Context) (engine.Outcome, error) {
	outcome := engine.Outcome{Verb: pulumiopts.Destroy}
	e.options.Stack.Create, e.options.Others = false, nil

	err := e.requireResources(ctx)
	if err == nil {
		err = e.destroyWithNewInputs(ctx, &outcome)
	}
	if errors.Is(err, errNoStack) && !e.job.StateExpected {
		return outcome, nil
	}
	// The state is the only record of interrupted creates, so it stays while there are any.
	if err == nil && e.options.RemoveAfterDestroy && len(outcome.State.Interrupted) == 0 {
		err = e.withStack(ctx, e.options.Stack, func() error { return e.stack.Workspace().RemoveStack(ctx, e.stack.Name()) })
	}
	return outcome, err
}

// requireSameAccount fails unless a refresh would find every resource.
func (e *Engine) requireSameAccount(ctx context.Context) error {
	e.job.Observer.Stage("Looking for the resources with the new credentials")
	s, err := e.previewRefresh(ctx, nil, e.runProgram())
	if err == nil && len(s.missing) > 0 {
		return engine.CredentialsChanged(s.missing)
	}
	return err
}

// Drift implements engine.Engine.
func (e *Engine) Drift(ctx context.Context) ([]string, error) {
	e.options.Stack.Create, e.options.Others = false, nil
	if err := e.prepare(ctx, false); err != nil {
		return nil, err
	}
	drifted, err := e.drift(ctx)
	if !classified(err) {
		// The check writes nothing and its events show most states to be populated, so asking last saves a process.
		err = cmp.Or(e.requireResources(ctx), err)
	}
	return drifted, e.lacking(err)
}

// ready prepares, once, to run the program. It fails before anything is changed
// if drift is found where none is expected, unless the run is there to correct it.
func (e *Engine) ready(ctx context.Context) error {
	if e.isReady {
		return nil
	}
	e.isReady = true
	if err := e.requireResources(ctx); err != nil {
		return err
	}
	// A state that an earlier object or another operator left has no one to tell of an interruption but its pending operations.
	e.repairs = e.job.ApplyInterrupted || e.peeked != nil && slices.ContainsFunc(e.peeked.Pending, func(op pendingOperation) bool {
		return op.Type == apitype.OperationTypeUpdating || op.Type == apitype.OperationTypeDeleting
	})
	e.options.Refresh = e.options.Refresh || e.repairs
	if err := e.prepare(ctx, true); err != nil || !e.options.ExpectNoRefreshChanges || e.job.Refresh || e.repairs {
		return err
	}
	drifted, err := e.drift(ctx)
	if err != nil || len(drifted) == 0 {
		return err
	}
	return contract.Problemf(contract.ReasonRunFailed,
		"spec.expectNoRefreshChanges is set, and a refresh found that these have drifted: %s. Nothing was changed.", contract.List(drifted))
}
