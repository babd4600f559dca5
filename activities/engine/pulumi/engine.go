// Package pulumi is the engine that runs a Pulumi project, through the Automation API.
package pulumi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
)

// pulumiEngine runs the pulumi CLI for one job.
type pulumiEngine struct {
	job     *engine.Job
	options pulumiopts.Options

	projectFile string
	project     *workspace.Project
	// isStub says that the project file stands in for a project that is gone.
	isStub  bool
	backend backend
	// defaultOrganization is set by qualifiedName.
	defaultOrganization string
	// checkedIn is the stack's config as the source has it. settingsFiles are the files to which the stacks' config is
	// written.
	checkedIn     string
	settingsFiles []string

	// cli and stack are set by open.
	cli   *cli
	stack auto.Stack

	// dependencies is set by install.
	dependencies                    *dependencies
	isConfigured, isProgramPrepared bool
	// isDeletion is set by Destroy, which reports the warnings.
	isDeletion bool
	warnings   []contract.Event
	// createdStack says that this job has created its own stack.
	createdStack bool
	// sawResources says that the state has been found to have a resource.
	sawResources bool
	// peeked is set by peek.
	peeked *state
	// repairs says that the run refreshes in order to find what an interrupted operation did and never recorded.
	repairs bool
	// planFile, once set, names the only plan that an update may carry out.
	planFile string
	// edit, once set, is the plan of a StackOperation that changes only the state.
	edit *stateEdit
	// reported has the providers whose versions the observer knows.
	reported map[steps.Provider]bool
	// withheld is logged by Close.
	withheld withheld
}

// New reads the job's project and works out where its state is.
func New(job *engine.Job) (engine.Engine, error) {
	e := &pulumiEngine{job: job, reported: map[steps.Provider]bool{}}
	if err := engine.ReadOptions(job, &e.options); err != nil {
		return nil, err
	}
	e.options.Refresh = e.options.Refresh || job.Refresh
	if op := job.StackOperation; op != nil {
		e.options = forStackOperation(e.options, op.Action)
	}
	if err := e.loadProject(); err != nil {
		return nil, err
	}
	for _, stack := range append([]pulumiopts.Stack{e.options.Stack}, e.options.Others...) {
		e.settingsFiles = append(e.settingsFiles, e.stackFile(stack.Name))
	}
	e.checkedIn = e.checkedInConfig()
	var err error
	e.backend, err = resolveBackend(job, e.project)
	if e.backend.managed && job.Account != "" {
		e.options.Stack.Name = inOrganization(job.Account, e.options.Stack.Name)
	}
	return e, err
}

// Probe implements engine.Engine.
func (e *pulumiEngine) Probe(ctx context.Context) error {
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
	return setupFailed("Cannot read the stack in the backend "+e.backend.name+" (spec.backend)", err)
}

// Apply implements engine.Engine.
func (e *pulumiEngine) Apply(ctx context.Context) (engine.Outcome, error) {
	if e.edit != nil {
		return e.applyStateEdit(ctx)
	}
	outcome, operation := engine.Outcome{Verb: pulumiopts.Up}, e.up
	if e.job.StackOperation != nil && e.planFile == "" { // It would update every resource.
		return outcome, errors.New("the StackOperation has not been planned")
	}
	switch e.options.Verb {
	case pulumiopts.Refresh:
		outcome.Verb, operation = pulumiopts.Refresh, e.refresh
	case pulumiopts.Destroy:
		outcome.Verb, operation = pulumiopts.Destroy, e.destroyTargets
	}
	if err := e.requireNoUpdate(ctx); err != nil {
		return outcome, err
	}
	if err := e.createIfLikelyNew(ctx); err != nil {
		return outcome, err
	}
	if err := e.prepareProgram(ctx); err != nil {
		e.describeFoundState(ctx, &outcome)
		return outcome, err
	}
	_, err := e.operate(ctx, &outcome, operation)
	err = e.readStateAfter(ctx, &outcome, err)
	return outcome, err
}

// Destroy implements engine.Engine.
func (e *pulumiEngine) Destroy(ctx context.Context) (engine.Outcome, error) {
	outcome := engine.Outcome{Verb: pulumiopts.Destroy}
	e.options.Stack.Create, e.options.Others, e.isDeletion = false, nil, true

	err := e.requireNoUpdate(ctx)
	if err == nil {
		err = e.requireResources(ctx)
	}
	if err == nil {
		err = e.destroyWithNewInputs(ctx, &outcome)
	}
	outcome.Events = e.warnings
	if errors.Is(err, errNoStack) && !e.job.StateExpected {
		return outcome, nil
	}
	// The state is the only record of interrupted creates, so it stays while there are any.
	if err == nil && e.options.RemoveAfterDestroy && len(outcome.State.Interrupted) == 0 {
		err = e.withStack(ctx, e.options.Stack, func() error { return e.stack.Workspace().RemoveStack(ctx, e.stack.Name()) })
	}
	return outcome, err
}

// Drift implements engine.Engine.
func (e *pulumiEngine) Drift(ctx context.Context) ([]string, error) {
	e.options.Stack.Create, e.options.Others = false, nil
	if err := e.prepare(ctx, false); err != nil {
		return nil, err
	}
	drifted, err := e.drift(ctx)
	if !classified(err) {
		// The drift check writes nothing, and its events usually show that the state has resources. So asking afterwards
		// usually saves a process.
		err = cmp.Or(e.requireResources(ctx), err)
	}
	return drifted, e.explainMissingFiles(err)
}

// prepareProgram prepares, once, to run the program. With ExpectNoRefreshChanges it fails if it finds drift, before
// anything is changed, unless the run is meant to correct that drift.
func (e *pulumiEngine) prepareProgram(ctx context.Context) error {
	if e.isProgramPrepared {
		return nil
	}
	e.isProgramPrepared = true
	if err := e.requireResources(ctx); err != nil {
		return err
	}
	// If an earlier object or another operator left the state, only its pending operations show that an apply was
	// interrupted.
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

// Close implements engine.Closer. It logs the withheld output and keeps the installed dependencies. It keeps none if
// the CLI was killed, as the program may have been writing among them.
func (e *pulumiEngine) Close(ctx context.Context) {
	e.logWithheld(ctx)
	if e.dependencies == nil || e.cli.wasKilled {
		return
	}
	if err := e.dependencies.cache.Close(e.settingsFiles...); err != nil {
		e.job.Log(fmt.Sprintf("Cannot keep the installed dependencies, so the next run installs them again: %v", err))
	}
}
