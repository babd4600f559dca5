package pulumi

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/debug"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optrefresh"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
)

// sinks receive one command's output and events.
type sinks struct {
	stdout, stderr []io.Writer
	events         []chan<- events.EngineEvent
}

// operation is one of the CLI's commands that run the deployment engine.
type operation func(ctx context.Context, to sinks) error

// operate runs an operation and notes what it did.
func (e *pulumiEngine) operate(ctx context.Context, outcome *engine.Outcome, op operation) (*stream, error) {
	e.job.Observer.Stage("Running pulumi " + outcome.Verb)
	var permalink string
	printed := engine.Lines{Emit: func(line string) {
		if e.backend.managed && permalink == "" {
			permalink, _ = auto.GetPermalink(line + "\n") // Only one line has it.
		}
	}}
	knowsOldSecrets := outcome.Verb != pulumiopts.Preview && e.readOldSecrets(ctx)
	s, err := e.watch(ctx, op, &printed)
	if err == nil && (outcome.Verb == pulumiopts.Up || outcome.Verb == pulumiopts.Preview) {
		err = s.programError()
	}
	if s.changedSecret && !knowsOldSecrets {
		e.withheld.leaveOut()
	}
	outcome.Changes, outcome.Permalink = s.counts(), permalink
	// The events can stand in for the state only after a plain update. An update with a refresh does not warn of pending
	// operations, and an update with targets keeps old outputs.
	refreshes := e.options.Refresh || e.project.Options != nil && e.project.Options.Refresh != ""
	if err == nil && outcome.Verb == pulumiopts.Up && !refreshes && len(e.options.Targets) == 0 {
		s.describe(outcome)
	}
	return s, err
}

// watch runs an operation and returns its events' stream. The operation's stdout goes to printed and to the log.
func (e *pulumiEngine) watch(ctx context.Context, op operation, printed io.Writer) (*stream, error) {
	return e.follow(ctx, op, func(log *guardedLog, _ *stream) io.Writer { return io.MultiWriter(log, printed) })
}

// watchDiff is watch for an operation that prints values. The log gets only its steps and what the program prints.
func (e *pulumiEngine) watchDiff(ctx context.Context, op operation) (*stream, error) {
	return e.follow(ctx, op, func(log *guardedLog, s *stream) io.Writer {
		s.plannedLog, s.programLog = log.log, log
		log.inMessages = true
		return io.Discard
	})
}

// follow runs an operation, with its stdout going to the writer that stdout returns.
func (e *pulumiEngine) follow(ctx context.Context, op operation, stdout func(log *guardedLog, s *stream) io.Writer) (s *stream, err error) {
	err = e.withStack(ctx, e.options.Stack, func() error {
		log, stderrLog := e.newGuardedLog(true), e.newGuardedLog(false)
		s = newStream(e.job.Observer)
		err := s.finish(op(ctx, sinks{[]io.Writer{stdout(log, s)}, []io.Writer{stderrLog}, []chan<- events.EngineEvent{s.events}}))
		e.endLogs(ctx, s, err, log, stderrLog)
		e.reportProviders(s.providers.InUse())
		return err
	})
	return s, err
}

// drift lists the resources that differ from the state. It writes nothing.
func (e *pulumiEngine) drift(ctx context.Context) ([]string, error) {
	e.job.Observer.Stage("Looking for drift")
	s, err := e.previewRefresh(ctx, e.options.Targets, nil)
	e.sawResources = e.sawResources || s.populated
	var drifted []string
	for _, c := range s.found {
		drifted = append(drifted, c.Label())
	}
	return drifted, err
}

// previewRefresh finds out what a refresh would change, and writes nothing.
func (e *pulumiEngine) previewRefresh(ctx context.Context, targets []string, runProgram *bool) (*stream, error) {
	return e.watch(ctx, func(ctx context.Context, to sinks) error {
		refresh := e.refreshOptions(to, targets)
		refresh.options.RunProgram = runProgram
		_, err := e.stack.PreviewRefresh(ctx, refresh)
		return err
	}, io.Discard)
}

// refreshRunsProgram makes a refresh that the spec did not ask for run the program, and so use the providers' present
// settings. Those in the state may have expired credentials, which no update could then ever replace.
func (e *pulumiEngine) refreshRunsProgram() *bool {
	if e.repairs {
		return new(true)
	}
	return nil
}

func (e *pulumiEngine) message() string { return cmp.Or(e.options.Message, e.job.Cause) }

func (e *pulumiEngine) logging() debug.LoggingOptions {
	if e.options.LogLevel == 0 {
		return debug.LoggingOptions{}
	}
	return debug.LoggingOptions{LogLevel: &e.options.LogLevel, LogToStdErr: true}
}

// preset passes a whole options struct to the Automation API, which otherwise
// takes one call for each field.
type preset[T any] struct{ options T }

func (p preset[T]) ApplyOption(into *T) { *into = p.options }

func (e *pulumiEngine) up(ctx context.Context, to sinks) error {
	if e.planFile != "" {
		if err := markUnknownReferences(e.planFile); err != nil {
			return fmt.Errorf("cannot read the saved plan: %w", err)
		}
	}
	o := e.options
	_, err := e.stack.Up(ctx, preset[optup.Options]{optup.Options{
		Message: e.message(), Parallel: o.Parallel, Refresh: o.Refresh, RunProgram: e.refreshRunsProgram(),
		ExpectNoChanges: o.ExpectNoChanges, ContinueOnError: o.ContinueOnError,
		Target: o.Targets, TargetDependents: o.TargetDependents, Replace: o.Replace, Plan: e.planFile,
		SuppressOutputs: true, SuppressProgress: true,
		DebugLogOpts: e.logging(), ProgressStreams: to.stdout, ErrorProgressStreams: to.stderr, EventStreams: to.events,
	}})
	return err
}

func (e *pulumiEngine) preview(ctx context.Context, to sinks) error {
	o := e.options
	_, err := e.stack.Preview(ctx, preset[optpreview.Options]{optpreview.Options{
		Message: e.message(), Parallel: o.Parallel, Refresh: o.Refresh, RunProgram: e.refreshRunsProgram(), ExpectNoChanges: o.ExpectNoChanges,
		Target: o.Targets, TargetDependents: o.TargetDependents, Replace: o.Replace, Plan: e.planFile,
		Diff: e.job.PlanToApply, SuppressOutputs: true, SuppressProgress: true,
		DebugLogOpts: e.logging(), ProgressStreams: to.stdout, ErrorProgressStreams: to.stderr, EventStreams: to.events,
	}})
	return err
}

func (e *pulumiEngine) refreshOptions(to sinks, targets []string) preset[optrefresh.Options] {
	return preset[optrefresh.Options]{optrefresh.Options{
		Message: e.message(), Parallel: e.options.Parallel, Target: targets, SuppressOutputs: true, SuppressProgress: true,
		DebugLogOpts: e.logging(), ProgressStreams: to.stdout, ErrorProgressStreams: to.stderr, EventStreams: to.events,
	}}
}

func (e *pulumiEngine) refresh(ctx context.Context, to sinks) error {
	refresh := e.refreshOptions(to, e.options.Targets)
	refresh.options.ExpectNoChanges, refresh.options.RunProgram = e.options.ExpectNoChanges, e.runProgram()
	_, err := e.stack.Refresh(ctx, refresh)
	return err
}

// runProgram leaves --run-program out unless it is wanted, as not every CLI has that flag.
func (e *pulumiEngine) runProgram() *bool {
	if e.options.RunProgram {
		return new(true)
	}
	return nil
}

func (e *pulumiEngine) destroyOptions(to sinks) preset[optdestroy.Options] {
	o := e.options
	return preset[optdestroy.Options]{optdestroy.Options{
		Message: e.message(), Parallel: o.Parallel, Refresh: o.RefreshOnDestroy, ContinueOnError: o.ContinueOnError,
		RunProgram: e.runProgram(), SuppressOutputs: true, SuppressProgress: true,
		DebugLogOpts: e.logging(), ProgressStreams: to.stdout, ErrorProgressStreams: to.stderr, EventStreams: to.events,
	}}
}

// destroy destroys the whole stack, for a deletion. It ignores the spec's targets.
func (e *pulumiEngine) destroy(ctx context.Context, to sinks) error {
	_, err := e.stack.Destroy(ctx, e.destroyOptions(to))
	return err
}

// destroyTargets is the destroy that updateTemplate.spec.type asks for, which the spec's targets narrow.
func (e *pulumiEngine) destroyTargets(ctx context.Context, to sinks) error {
	destroy := e.destroyOptions(to)
	destroy.options.Target, destroy.options.TargetDependents = e.options.Targets, e.options.TargetDependents
	_, err := e.stack.Destroy(ctx, destroy)
	return err
}
