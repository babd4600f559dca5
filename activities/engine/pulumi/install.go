package pulumi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/failure"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/installed"
	"holdfast.dev/holdfast/internal/contract"
)

// dependencies is the result of a job's one install.
type dependencies struct {
	cache installed.Cache
	err   error
}

func storeOf(job *engine.Job) installed.Store {
	return installed.Store{Root: job.Root, Dir: job.Installed}
}

// install provides the project's dependencies, once. It must come before anything else writes in the source, since the
// cache is keyed by the source's files.
func (e *pulumiEngine) install(ctx context.Context) error {
	if err := e.open(ctx); err != nil || !e.needsInstall() {
		return err
	}
	if e.dependencies != nil {
		return e.dependencies.err
	}
	e.job.Observer.Stage("Installing dependencies")
	e.dependencies = &dependencies{cache: installed.Cache{Store: storeOf(e.job), Project: installed.Project{
		Runtime: e.project.Runtime.Name(), Options: e.project.Runtime.Options(),
		Program: e.programDir(), HasPackages: len(e.project.GetPackageSpecs()) > 0,
		Installer: e.cli.version.String(), Env: e.cli.env, SpecEnv: e.job.Inputs.Environment(),
	}}}
	reused, err := e.dependencies.cache.Provide(ctx, func() error { return e.runInstaller(ctx) })
	if reused {
		e.job.Log("The dependencies that an earlier run installed are up to date.")
	}
	e.dependencies.err = setupFailed("Cannot install the project's dependencies", err)
	return e.dependencies.err
}

// needsInstall is false for a stub, and for a plain YAML program, which has only providers.
func (e *pulumiEngine) needsInstall() bool {
	return !e.isStub && (e.project.Runtime.Name() != yamlRuntime || len(e.project.GetPackageSpecs()) > 0)
}

func (e *pulumiEngine) runInstaller(ctx context.Context) error {
	// `pulumi install` lists every folder up to the root in search of a policy pack, and fails at the first that the
	// sandbox hides. An empty PulumiPolicy.yaml above the project ends the search, and is not otherwise used.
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
	var printed, printedErrors engine.Tail
	// Without --no-plugins it would download even the plugins on the PATH. An operation downloads only those that it
	// lacks.
	_, _, _, err = e.cli.Run(ctx, "", nil, []io.Writer{stdout, &printed}, []io.Writer{stderr, &printedErrors},
		[]string{"PULUMI_HOME=" + home}, "install", "--no-plugins")
	if err = cause(err); err == nil || classified(err) {
		return err
	}
	return errors.New(cmp.Or(failure.OfInstall(printed.String(), printedErrors.String()), err.Error()))
}

// installIfPossible is install for the operations that run no program. Most stacks need no dependency for those, so a
// failed install, as in a registry's outage, does not stop them.
func (e *pulumiEngine) installIfPossible(ctx context.Context) error {
	err := e.install(ctx)
	if _, refused := errors.AsType[*contract.Problem](err); !refused || e.dependencies == nil || ctx.Err() != nil {
		return err
	}
	e.job.Log("Going on without the project's dependencies.")
	return nil
}

// explainMissingFiles adds to an operation's error that the project lacked its dependencies or a part of its source, if
// it did, as that is the likely cause.
func (e *pulumiEngine) explainMissingFiles(err error) error {
	switch {
	case err == nil || classified(err):
		return err
	case e.dependencies != nil && e.dependencies.err != nil:
		return contract.Problemf(contract.ReasonRunFailed, "%v\n\nWithout them, the operation failed: %v", e.dependencies.err, err)
	case e.isStub || e.job.SourceIncomplete:
		return contract.Problemf(contract.ReasonRunFailed,
			"%v\n\nThe source could not be had, so the operation ran without some of the project's files.", err)
	}
	return err
}
