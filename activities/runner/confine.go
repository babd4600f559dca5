package runner

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/sandbox"
)

// enter comes before anything of the tenant's is read.
func (s *Sandbox) enter() error {
	if s == nil {
		return nil
	}
	// When memory runs out, the kernel should take a process of the run and not the worker.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // Only Linux has it.
	if s.Root != nil {
		if err := s.Root.Enter(); err != nil {
			return err
		}
	}
	if s.Policy == nil {
		return nil
	}
	if err := s.Policy.Enforce(); err != nil {
		return err
	}
	return sandbox.Seal()
}

// reaches reports whether a backend is remote, or the folder that the sandbox has open.
func (s *Sandbox) reaches(backend string) bool {
	folder, local := sandbox.FolderOf(backend)
	if s == nil || !local {
		return true
	}
	open, isOpen := sandbox.FolderOf(s.Backend)
	return isOpen && open == folder
}

// ProbeCommand is the worker binary's first argument when it is to run Probe.
const ProbeCommand = "runner-probe"

// Probe makes a private root on the working folder.
func Probe() error {
	staging, err := os.Getwd()
	if err != nil {
		return err
	}
	return sandbox.Root{Staging: staging, Read: []string{"/etc"}}.Enter()
}

// CheckNamespaces returns why runners of the executable cannot have layout.Namespaces, if they cannot.
// Only trying tells: a system may refuse the namespaces, or grant them and refuse a mount.
func CheckNamespaces(executable string) error {
	staging, err := os.MkdirTemp("", "holdfast-probe-")
	if err != nil {
		return err
	}
	defer os.Remove(staging)
	cmd := exec.Command(executable, ProbeCommand)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = staging, []string{QuickStart}, &syscall.SysProcAttr{}
	if err := sandbox.InNamespaces(cmd.SysProcAttr, layout.UID); err != nil {
		return err
	}
	printed, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return fmt.Errorf("this system allows no mounts in a user namespace (%s)", strings.Join(strings.Fields(string(printed)), " "))
	} else if err != nil {
		return fmt.Errorf("this system allows no user namespaces (%w)", errors.Unwrap(err))
	}
	return nil
}
