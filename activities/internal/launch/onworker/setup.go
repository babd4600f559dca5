package onworker

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/sandbox"
)

// Confinement is what the administrator lets a runner on a worker reach, beside its own folders.
type Confinement struct {
	// Layout is how runs get their folders: a mode, or layout.Auto.
	Layout layout.Mode
	// Landlock has the kernel enforce the confinement. Without it, only the paths that a spec names are checked.
	Landlock bool
	Read     []string
	// Hide is cut out of all that a runner may otherwise reach.
	Hide []string
	// FileRoots are where file backends and repositories may be. They may have the location.NamespacePlaceholder.
	FileRoots []string
	// ImageHome, if set, is a folder to fill each run's home from.
	ImageHome string
}

// SetUp chooses the layout's mode, readies the machine for that mode, and adds the defaults to the confinement.
// podsOnly says that no runner will start on the worker, so that the kernel need not have Landlock.
func (s *Starter) SetUp(podsOnly bool) error {
	if err := s.setUpLayout(); err != nil {
		return err
	}
	if err := sandbox.Available(); err != nil && s.Confinement.Landlock && !podsOnly {
		return fmt.Errorf("programs cannot be confined: %w; use --require-pod-isolation, or --sandbox=false to go without", err)
	}
	// Only now that the sandbox is empty is the PATH free of what a run may have left in the home.
	s.addDefaults()
	for _, folder := range s.stateFolders() {
		if s.WorkDir.Mode == layout.Container && layout.Container.Replaces(folder) {
			return fmt.Errorf(
				"state cannot be kept in %s, as every run has that folder, or one within it, to itself; mount the volume elsewhere", folder)
		}
	}
	return nil
}

func (s *Starter) setUpLayout() error {
	mode, err := s.Confinement.ChooseLayout(s.Executable)
	if mode == "" {
		return err
	}
	if err != nil {
		s.Log.Info("Runs get folders named by their object's UID, and not the fixed paths", "because", err.Error())
	}
	s.WorkDir.Mode = mode
	if mode == layout.Namespaces {
		return nil
	}
	// With no process namespace, the worker can only find a run's daemons by becoming their parent.
	if err := process.AdoptOrphans(); err != nil || mode == layout.Folder {
		return err
	}
	return s.WorkDir.CheckContainer()
}

// addDefaults lets runners read the system's programs and certificates. It hides the worker's credentials wherever they
// are, also within a folder such as /etc.
func (s *Starter) addDefaults() {
	c := &s.Confinement
	certificates := append([]string{os.Getenv("SSL_CERT_FILE")}, filepath.SplitList(os.Getenv("SSL_CERT_DIR"))...)
	c.Read = absolute(slices.Concat(c.Read, sandbox.Programs(os.Getenv("PATH")), certificates))

	hide := slices.Concat(c.Hide, filepath.SplitList(os.Getenv("KUBECONFIG")))
	hide = append(hide, s.WorkDir.Path, "/var/run/secrets", "/var/run/holdfast")
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "TEMPORAL_") && (strings.HasSuffix(name, "_PATH") || strings.HasSuffix(name, "_FILE")) {
			hide = append(hide, value, sandbox.Mounted(value))
		}
	}
	c.Hide = absolute(hide)

	if c.ImageHome != "" {
		c.ImageHome = absolute([]string{c.ImageHome})[0]
	} else if s.WorkDir.Mode == layout.Container {
		c.ImageHome = s.WorkDir.ImageHome()
	}
}

// ChooseLayout returns the mode in which runners of the executable get their folders. An error beside a mode says why
// layout.Auto has fallen back to that mode.
func (c Confinement) ChooseLayout(executable string) (layout.Mode, error) {
	switch c.Layout {
	case layout.Container, layout.Folder:
		return c.Layout, nil
	case layout.Auto, layout.Namespaces:
	default:
		return "", fmt.Errorf("--layout is %q; use auto, container, namespaces or folder", c.Layout)
	}
	err := errors.New("the sandbox is turned off")
	if c.Landlock {
		err = checkNamespaces(executable)
	}
	switch {
	case err == nil:
		return layout.Namespaces, nil
	case c.Layout == layout.Auto:
		return layout.Folder, err
	}
	return "", err
}

// checkNamespaces returns why runners of the executable cannot have layout.Namespaces, if they cannot.
// Only trying tells: a system may refuse the namespaces, or grant them and refuse a mount.
func checkNamespaces(executable string) error {
	staging, err := os.MkdirTemp("", "holdfast-probe-")
	if err != nil {
		return err
	}
	defer os.Remove(staging)
	cmd := exec.Command(executable, runnerapi.ProbeCommand)
	cmd.Dir = staging
	cmd.Env = []string{runnerapi.QuickStart}
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if err := sandbox.InNamespaces(cmd.SysProcAttr, layout.UID); err != nil {
		return err
	}
	printed, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return fmt.Errorf("this system allows no mounts in a user namespace (%s)", strings.Join(strings.Fields(string(printed)), " "))
	}
	if err != nil {
		return fmt.Errorf("this system allows no user namespaces (%w)", errors.Unwrap(err))
	}
	return nil
}

// absolute drops empty paths, and makes the others mean the same in a runner, which has another working folder.
func absolute(paths []string) []string {
	var all []string
	for _, path := range paths {
		if full, err := filepath.Abs(path); err == nil && path != "" {
			all = append(all, full)
		}
	}
	return all
}
