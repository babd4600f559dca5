package tofu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// backendRecordFile is where init notes the backend that it has connected to.
var backendRecordFile = filepath.Join(".terraform", "terraform.tfstate")

// initialize lays out the files, and has the CLI connect to the backend and get providers and modules.
func (e *tofuEngine) initialize(ctx context.Context) (err error) {
	e.job.Observer.Stage("Initializing the module")
	env := e.job.Environment()
	if err := e.layOut(env); err != nil {
		return problem(contract.ReasonWorkspaceFailed, tofuopts.InitFailed, "Cannot lay out the run's files: %v.", err)
	}
	if e.cli, err = newCLI(e.job, e.options.CLI, env); err != nil {
		return err
	}
	e.cli.backend = e.backend.kind
	if e.tool, err = e.cli.detectTool(ctx); err != nil {
		return err
	}
	e.job.Observer.Version(string(e.tool.name), e.tool.version)
	// OpenTofu needs the labels only to list workspaces, which does not justify connecting to another cluster from here.
	if e.backend.kind == "kubernetes" && e.stateFile == "" && (e.backend.inCluster(env) || e.tool.name == tofuopts.Terraform) {
		if err := e.labelState(ctx); err != nil {
			return err
		}
	}
	restored, err := e.restoreSelections(ctx)
	if err != nil {
		return problem(contract.ReasonWorkspaceFailed, tofuopts.InitFailed, "Cannot lay out the reviewed plan's files: %v.", err)
	}
	err = e.connect(ctx, fmt.Sprint("-upgrade=", e.options.Upgrade && !restored))
	if e.needsOnlyBackend() && isPlainFailure(err) {
		return e.connectBackendOnly(ctx)
	}
	return err
}

// connect runs init for the module's backend, or for the file that stands in for it.
func (e *tofuEngine) connect(ctx context.Context, flag string) error {
	if err := errors.Join(e.writeStateOverride(), e.writeLockFile(e.verifiedLockFile)); err != nil {
		return err
	}
	args := []string{"init", "-no-color", "-input=false", e.lockTimeout(), flag}
	if config := e.backendConfig(e.job.Environment()); len(config) > 0 {
		settings := filepath.Join(e.job.Scratch, "holdfast.tfbackend")
		if err := os.WriteFile(settings, config, 0o600); err != nil {
			return err
		}
		args = append(args, "-backend-config="+settings)
	}
	if e.listsWorkspaces() {
		return failed(tofuopts.InitFailed, "", e.initListed(ctx, args))
	}
	err := e.runLocking(ctx, nil, args...)
	if err != nil && strings.Contains(err.Error(), "secret_suffix must not end with") {
		return problem(contract.ReasonSpecInvalid, tofuopts.InitFailed,
			"%s refuses the state's suffix %q, as it ends in a dash and a number. Give another in spec.backendConfig.secretSuffix, "+
				"which defaults to the object's name, or in the backend's block. A state that OpenTofu has written needs spec.cli: OpenTofu.",
			e.tool, e.backend.settings["secret_suffix"])
	}
	if err == nil {
		err = e.dropChecksums()
	}
	return failed(tofuopts.InitFailed, "", err)
}

// switchState makes an initialized module use a file as its state.
func (e *tofuEngine) switchState(ctx context.Context, file string) error {
	e.stateFile = file
	if err := e.linkWorkspace(); err != nil {
		return err
	}
	// This does the same as -reconfigure, which the CLI refuses with a cloud block.
	if err := os.RemoveAll(filepath.Join(e.job.Dir, backendRecordFile)); err != nil {
		return err
	}
	return e.connect(ctx, "-upgrade=false")
}

// linkWorkspace links stateFile to where the local backend looks for the job's workspace. The default workspace cannot
// be used instead, since a module may name its resources or accounts by terraform.workspace.
func (e *tofuEngine) linkWorkspace() error {
	link := filepath.Join(e.localWorkspaces(), e.options.Workspace, "terraform.tfstate")
	if e.options.Workspace == tofuopts.DefaultWorkspace {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.RemoveAll(link), os.Symlink(e.stateFile, link))
}

// layOut writes the generated files into the module and the home folder. It may add to env.
func (e *tofuEngine) layOut(env map[string]string) error {
	e.addPodEnvironment(env)
	// Files that someone's own init has left in the source would select their backend and workspace.
	return errors.Join(
		os.RemoveAll(filepath.Join(e.job.Dir, backendRecordFile)),
		os.RemoveAll(filepath.Join(e.job.Dir, selectedWorkspaceFile)),
		os.RemoveAll(filepath.Join(e.job.Dir, erroredState)),
		writeWithin(e.job.Dir, e.files),
		e.layOutHome(env),
	)
}

// selectWorkspace selects the job's workspace, creating it if asked to, and reports whether it exists.
func (e *tofuEngine) selectWorkspace(ctx context.Context, create bool) (selected bool, err error) {
	name := e.options.Workspace
	switch {
	case name == tofuopts.DefaultWorkspace:
		return true, nil
	case e.stopped != nil && !create:
		return false, nil
	case e.stopped != nil:
		err = e.createListed(ctx)
	case e.stateFile != "":
		err = e.linkWorkspace()
	}
	if err == nil {
		err = e.runLocking(ctx, nil, "workspace", "select", "-no-color", name)
	}
	if err != nil && strings.Contains(err.Error(), fmt.Sprintf("Workspace %q doesn't exist", name)) {
		if !create {
			return false, nil
		}
		err = e.newWorkspace(ctx)
	}
	return err == nil, failed(tofuopts.WorkspaceFailed, "", err)
}

func (e *tofuEngine) newWorkspace(ctx context.Context) error {
	return e.runLocking(ctx, nil, "workspace", "new", "-no-color", e.lockTimeout(), e.options.Workspace)
}

// localWorkspaces is the workspace_dir of the local backend that serves stateFile.
func (e *tofuEngine) localWorkspaces() string { return filepath.Join(e.job.Scratch, "workspaces") }
