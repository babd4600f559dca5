package pulumi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/failure"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/installed"
	"holdfast.dev/holdfast/internal/contract"
)

// dependencies is how a job's one install went.
type dependencies struct {
	cache installed.Cache
	err   error
}

func storeOf(job *engine.Job) installed.Store {
	return installed.Store{Root: job.Root, Dir: job.Installed}
}

// install provides the project's dependencies, once. It must come before all that writes in the source.
func (e *Engine) install(ctx context.Context) error {
	if err := e.open(ctx); err != nil || !e.needsInstall() {
		return err
	}
	if e.dependencies != nil {
		return e.dependencies.err
	}
	e.job.Observer.Stage("Installing dependencies")
	e.dependencies = &dependencies{cache: installed.Cache{Store: storeOf(e.job), Project: installed.Project{
		Runtime: e.project.Runtime.Name(), Options: e.project.Runtime.Options(), Program: e.programDir(), HasPackages: len(e.project.GetPackageSpecs()) > 0,
		Installer: e.cli.version.String(), Env: e.cli.env, SpecEnv: e.job.Inputs.Environment(),
	}}}
	reused, err := e.dependencies.cache.Provide(ctx, func() error { return e.runInstaller(ctx) })
	if reused {
		e.log("The dependencies that an earlier run installed are up to date.")
	}
	e.dependencies.err = preparing("Cannot install the project's dependencies", err)
	return e.dependencies.err
}

// needsInstall is false for a stub, and for a plain YAML program, which has only providers.
func (e *Engine) needsInstall() bool {
	return !e.isStub && (e.project.Runtime.Name() != yamlRuntime || len(e.project.GetPackageSpecs()) > 0)
}

func (e *Engine) runInstaller(ctx context.Context) error {
	// The command lists every folder up to the root in search of a policy pack, and
	// fails at the first that the sandbox hides. One above the project ends the search, unused.
	if e.job.HighestListableDir != "" {
		if err := os.WriteFile(filepath.Join(e.job.HighestListableDir, "PulumiPolicy.yaml"), nil, 0o600); err != nil {
			return err
		}
	}
	home, err := e.homeForInstall()
	if err != nil {
		return err
	}
	stdout, stderr := e.job.Observer.Log(), e.job.Observer.Log()
	defer stdout.Close()
	defer stderr.Close()
	var printed, complaints engine.Tail
	// The command would download even the plugins that are on the PATH. An operation gets only those that it lacks.
	_, _, _, err = e.cli.Run(ctx, "", nil, []io.Writer{stdout, &printed}, []io.Writer{stderr, &complaints}, []string{"PULUMI_HOME=" + home}, "install", "--no-plugins")
	if err = cause(err); err == nil || classified(err) {
		return err
	}
	return errors.New(cmp.Or(failure.OfInstall(printed.String(), complaints.String()), err.Error()))
}

// installIfPossible is for the operations that run no program. Most stacks need no dependency
// for those, and must not be held up by a registry that is away.
func (e *Engine) installIfPossible(ctx context.Context) error {
	err := e.install(ctx)
	if _, refused := errors.AsType[*contract.Problem](err); !refused || e.dependencies == nil || ctx.Err() != nil {
		return err
	}
	e.log("Going on without the project's dependencies.")
	return nil
}

// lacking adds to the error of such an operation what the project lacked, as that is the likely cause.
func (e *Engine) lacking(err error) error {
	switch {
	case err == nil || classified(err):
		return err
	case e.dependencies != nil && e.dependencies.err != nil:
		return contract.Problemf(contract.ReasonRunFailed, "%v\n\nWithout them, the operation failed: %v", e.dependencies.err, err)
	case e.isStub || e.job.SourceIncomplete:
		return contract.Problemf(contract.ReasonRunFailed, "%v\n\nThe source could not be had, so the operation ran without some of the project's files.", err)
	}
	return err
}

func (e *Engine) log(line string) {
	log := e.job.Observer.Log()
	defer log.Close()
	_, _ = io.WriteString(log, line)
}

// Close implements engine.Closer. It keeps the installed dependencies, unless
// the CLI was killed, as its program may then have been writing among them.
func (e *Engine) Close(ctx context.Context) {
	e.logWithheld(ctx)
	if e.dependencies == nil || e.cli.wasKilled {
		return
	}
	if err := e.dependencies.cache.Close(e.settingsFiles...); err != nil {
		e.log(fmt.Sprintf("Cannot keep the installed dependencies, so the next run installs them again: %v", err))
	}
}
