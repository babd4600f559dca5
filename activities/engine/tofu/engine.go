// Package tofu is the engine that runs a module with OpenTofu or Terraform.
//
// Every apply or destroy saves a plan, and then applies that very file. Only an import, a forget and a move are commands
// of their own.
package tofu

import (
	"context"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/written"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
)

// tofuEngine runs the CLI for one job.
type tofuEngine struct {
	job     *engine.Job
	options tofuopts.Options
	masker  *mask.Masker

	// files are written over the module before the first command. They may contain secrets.
	files   map[string][]byte
	backend backend
	// ownersLabels replace the backend's labels for an object that applies nothing. labelState sets them.
	ownersLabels map[string]cty.Value

	// stateFile, if set, stands in for the backend.
	stateFile string
	// storedVersion is the version of the CLI that wrote the state, if secretHasState could tell.
	storedVersion string

	// These are set by open.
	cli     *cli
	tool    tool
	state   state
	journal *journal
	// selected is false if the workspace does not exist, in which case a command would act on the default one.
	selected bool
	// brokenLocks has the ids of the locks that the job has removed, and hadLock says that it has had the lock itself.
	brokenLocks []string
	hadLock     bool
	// stopped is set while init cannot finish for lack of the workspace.
	stopped *stoppedInit
	// verifiedLockFile is the lock file as init left it, if its checksums have been dropped since.
	verifiedLockFile []byte
	// reviewed is the job's reviewed plan, if it has one. The other two are digests from before init, for a plan to save.
	reviewed              *savedPlan
	requirements, sources string

	// planFlags limit the plans of a StackOperation to that.
	planFlags []string
	// chosen is the plan that the next apply carries out, and likeReviewed says that it does what the reviewed plan does.
	chosen       *plan
	likeReviewed bool
	// written is set if what planning writes is to be saved.
	written   *written.Watch
	plansMade int
}

// New works out the job's variables and backend. It writes nothing.
func New(job *engine.Job) (engine.Engine, error) {
	e := &tofuEngine{job: job, masker: job.Observer.Masker(), stateFile: job.StateCopy}
	if err := engine.ReadOptions(job, &e.options); err != nil {
		return nil, err
	}
	if job.Stub != nil {
		return nil, contract.Problemf(contract.ReasonSourceUnavailable,
			"The destroy needs the module, but its source cannot be had and none was retained. Put the source back.")
	}
	if err := e.fitOptionsToOperation(); err != nil {
		return nil, err
	}
	err := e.generate()
	if err != nil {
		return nil, err
	}
	if e.backend, err = e.findBackend(); err != nil {
		return nil, err
	}
	e.concealVariables()
	return e, nil
}

// Inspect implements engine.Engine. A destroy needs the module for its providers' settings.
func (e *tofuEngine) Inspect(context.Context) (engine.Project, error) {
	identity, err := e.backend.identity(e.options, e.job.Environment())
	identity = e.redact(identity)
	return engine.Project{Identity: identity, Backend: identity.Backend, Needs: e.needs()}, err
}

// Probe implements engine.Engine.
func (e *tofuEngine) Probe(ctx context.Context) error {
	if e.backend.inCluster(e.job.Environment()) {
		_, err := e.secretHasState(ctx)
		return err
	}
	return e.unreadable(e.initialize(ctx))
}

// open initializes the module, selects the workspace and reads the state. Only the first call that succeeds does
// anything.
func (e *tofuEngine) open(ctx context.Context, createWorkspace bool) error {
	if e.journal != nil {
		return nil
	}
	// Creating the workspace, or initializing a Kubernetes backend, would put an empty state in the place of a lost one.
	createWorkspace = (createWorkspace || e.hasUnsaved()) && !e.job.StateExpected && !e.job.ReadOnly
	if e.job.ReadOnly {
		if err := e.avoidCreatingState(ctx); err != nil {
			return err
		}
	} else if e.backend.inCluster(e.job.Environment()) && e.job.StateCopy == "" {
		exists, err := e.secretHasState(ctx)
		if err != nil {
			return err
		} else if !exists && e.job.StateExpected {
			return engine.StateMissing(e.describeStack())
		}
	}
	if err := e.initialize(ctx); err != nil {
		return e.unreadable(err)
	}
	var err error
	e.selected, err = e.selectWorkspace(ctx, createWorkspace)
	if err == nil && !e.selected && e.job.ReadOnly && !e.job.StateExpected {
		e.selected, err = e.selectBlankWorkspace(ctx)
	}
	if e.selected {
		e.reportProviders()
		err = e.saveUnsaved(ctx)
	}
	if err == nil && e.selected {
		e.state, err = e.pull(ctx)
	}
	switch {
	case err != nil:
		return e.unreadable(err)
	case e.job.StateExpected && e.state.blank():
		return engine.StateMissing(e.describeStack())
	case e.job.ResourcesExpected && !e.state.populated() && !e.mayRepeat(): // An earlier attempt may have forgotten them all.
		return engine.StateEmptied(e.describeStack())
	}
	e.journal = openJournal(e.job, e.state)
	return nil
}

func (e *tofuEngine) describeStack() string {
	identity, _ := e.backend.identity(e.options, e.job.Environment()) // Inspect has reported any error.
	return e.redact(identity).String()
}

// summarizeState fills in the outcome from the state as it was last read.
func (e *tofuEngine) summarizeState(outcome *engine.Outcome) {
	outcome.State = &contract.StateSummary{Interrupted: e.journal.interrupted(), Populated: e.state.populated()}
	outcome.Managed, outcome.Tool = e.state.managed(), e.tool.String()
}

// ReadState implements engine.Engine.
func (e *tofuEngine) ReadState(ctx context.Context) (outcome engine.Outcome, err error) {
	if err = e.open(ctx, false); err == nil {
		e.summarizeState(&outcome)
	}
	return outcome, err
}

// Plan implements engine.Engine.
func (e *tofuEngine) Plan(ctx context.Context) (engine.Outcome, error) {
	outcome, err := e.prepare(ctx)
	outcome.Verb = "plan"
	if err == nil && e.job.SavePlan && e.chosen.edit == nil {
		err = e.save(ctx, e.chosen, &outcome)
	}
	if err == nil {
		outcome.StateBackup, err = e.backUp(ctx)
	}
	if err != nil || e.state.blank() {
		return outcome, err
	}
	e.describeState(&outcome)
	return outcome, nil
}

// prepare chooses a plan that the webhooks accept, unless one is already chosen, and describes it.
func (e *tofuEngine) prepare(ctx context.Context) (engine.Outcome, error) {
	if err := e.open(ctx, !e.needsState()); err != nil {
		return engine.Outcome{}, err
	}
	var outcome engine.Outcome
	e.summarizeState(&outcome)
	if e.options.Mode == "" {
		if err := e.requireSameCLI(); err != nil {
			outcome.Tool = ""
			return outcome, err
		}
	}
	if e.chosen == nil {
		choose := e.choosePlan
		if e.job.StackOperation != nil {
			choose = e.planOperation
		}
		made, err := choose(ctx)
		if err == nil && e.options.Mode != tofuopts.DriftOnly && !e.job.ReadOnly && !made.done {
			err = e.consultWebhooks(ctx, made)
		}
		if err != nil {
			return outcome, err
		}
		e.chosen = made
	}
	err := e.describePlan(e.chosen, &outcome)
	return outcome, err
}

// Apply implements engine.Engine.
func (e *tofuEngine) Apply(ctx context.Context) (engine.Outcome, error) {
	outcome, err := e.prepare(ctx)
	outcome.Verb, outcome.Rejoined = "apply", false
	if e.editsOnlyState() {
		outcome.Verb = string(e.action())
	}
	if err != nil {
		return outcome, err
	}
	err = e.apply(ctx, e.chosen, &outcome)
	return outcome, err
}

// Destroy implements engine.Engine.
func (e *tofuEngine) Destroy(ctx context.Context) (engine.Outcome, error) {
	outcome := engine.Outcome{Verb: "destroy"}
	if err := e.open(ctx, false); err != nil {
		return outcome, err
	}
	e.summarizeState(&outcome)
	if e.state.blank() {
		return outcome, e.clearDeadLock(ctx)
	}
	if e.job.InDoubt && e.state.populated() {
		return outcome, engine.ErrInDoubt
	}
	made, err := e.plan(ctx, true, true)
	if err != nil {
		return outcome, err
	}
	if missing := made.missing(e.state); e.job.Renewed && len(missing) > 0 {
		return outcome, engine.CredentialsChanged(missing)
	}
	outcome.Changes = made.counts()
	if err := e.apply(ctx, made, &outcome); err != nil {
		return outcome, err
	}
	if left := e.state.instances(); len(left) > 0 {
		outcome.Leftovers = "The destroy has left in the state, as they are not among spec.targets: " +
			contract.List(slices.Sorted(maps.Keys(left))) + "."
	}
	return outcome, nil
}

// Drift implements engine.Engine. It names what a plan would change.
func (e *tofuEngine) Drift(ctx context.Context) ([]string, error) {
	if err := e.open(ctx, false); err != nil || e.state.blank() {
		return nil, err
	}
	made, err := e.plan(ctx, e.options.Destroy, false)
	if err != nil {
		return nil, err
	}
	return made.addresses(), nil
}
