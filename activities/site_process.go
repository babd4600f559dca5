package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/workdir"
)

// processSite is a runner that is the worker's child, in a session of its own.
type processSite struct {
	launcher *Launcher
	object   contract.ObjectRef
	lease    *workdir.Lease
	// release gives back the sandbox, if the runner has one of the worker's.
	release func()
	cmd     *exec.Cmd
	id      process.ID

	// reach and paths are set by furnish.
	reach   reach
	paths   layout.Paths
	vacated sync.Once
}

// startProcess starts a runner in a sandbox of the worker's or, for light work, with only a scratch folder.
func (l *Launcher) startProcess(ctx context.Context, object contract.ObjectRef, job needs) (_ *Child, err error) {
	s := &processSite{launcher: l, object: object, release: func() {}}
	child := &Child{Holder: l.Self, site: s, stopTime: l.StopTime(), light: job.light}
	if job.light {
		if err := l.Queues.admitLight(ctx); err != nil {
			return nil, err
		}
		s.lease, err = l.WorkDir.Scratch()
	} else {
		if s.release, err = l.Queues.takeSandbox(ctx); err != nil {
			return nil, err
		}
		child.worker = l.Queues.worker
		if job.orphaned {
			s.lease, err = l.WorkDir.OrphanSandbox(ctx, object)
		} else {
			s.lease, err = l.WorkDir.Sandbox(ctx, object)
		}
	}
	if err != nil {
		l.exitIfUnclean(err)
		s.release()
		return nil, fmt.Errorf("making the run's folders: %w", err)
	}
	if err := s.start(child, job); err != nil {
		s.vacate(answered)
		return nil, fmt.Errorf("starting a runner: %w", err)
	}
	return child, nil
}

func (s *processSite) start(child *Child, job needs) (err error) {
	cmd := exec.Command(s.launcher.Executable, runner.Command) // Closing its stdin stops it.
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = "/", os.Stderr, &syscall.SysProcAttr{Setsid: true}
	settings, _ := toolchainSettings()
	// Libraries look into the home as they start, before the runner has its own, and the worker's may be another run's.
	cmd.Env = append(engine.Environ(passed(alwaysPassed), settings, passed(s.launcher.PassEnv), job.metadataSwitches()), runner.QuickStart, "HOME="+s.lease.Paths().Home)
	if s.lease.Mode == layout.Namespaces {
		if err := sandbox.InNamespaces(cmd.SysProcAttr, layout.UID); err != nil {
			return err
		}
	}
	if child.stdin, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if child.stdout, err = cmd.StdoutPipe(); err != nil {
		return err
	}
	if err := s.launcher.runners.start(cmd); err != nil {
		return err
	}
	s.cmd = cmd
	if s.id, err = process.Identify(cmd.Process.Pid); err != nil {
		return err
	}
	child.Holder.Runner = s.id
	return s.lease.Assign(s.id)
}

func (s *processSite) furnish(job *runner.Job) (err error) {
	l := s.launcher
	if s.reach, err = l.reachOf(s.object, job); err != nil {
		return err
	}
	s.paths, job.Sandbox = s.reach.sandboxFor(s.lease, job.Inputs.Engine, l.Confinement.Landlock)
	job.Sandbox.BesideSandbox = l.WorkDir.Mode == layout.Container && s.lease.Mode != layout.Container
	if job.Paths, job.Cached = s.paths, s.lease.Shared != ""; job.Cached {
		job.ImageHome = l.Confinement.ImageHome
	}
	if job.OwnIdentity {
		job.Env, _ = awsIdentity()
	}
	job.Settings = l.Settings
	job.Settings.DefaultBackend = forNamespace(job.Settings.DefaultBackend, s.object)
	return nil
}

func (s *processSite) explain(message string) string {
	if !s.launcher.Confinement.Landlock || s.lease.Shared == "" {
		return ""
	}
	return s.reach.blameSandbox(message, s.lease.Mode, s.paths)
}

func (s *processSite) kill() { _ = s.cmd.Process.Kill() }

// vacate does not return while anything that the runner started may be alive.
func (s *processSite) vacate(how ending) (ended bool) {
	s.vacated.Do(func() {
		defer s.release()
		if s.cmd != nil {
			s.kill()
			for err := s.endProcesses(); err != nil; err = s.endProcesses() {
				if s.lease.Mode == layout.Container {
					s.launcher.exitIfUnclean(errors.Join(workdir.ErrUnclean, err))
				}
				s.launcher.Log.Error(err, "Cannot end a runner's processes; trying again")
				time.Sleep(time.Second)
			}
		}
		if err := s.lease.Release(how != destroyed); err != nil {
			s.launcher.exitIfUnclean(err)
			s.launcher.Log.Error(err, "Cannot remove a run's folders")
		}
	})
	return true
}

func (s *processSite) endProcesses() error {
	if s.id.PID != 0 {
		if err := s.id.KillSession(); err != nil {
			return err
		}
	}
	s.launcher.runners.wait(s.cmd)
	// The end of a process namespace's first process is the end of them all.
	if s.launcher.WorkDir.Mode == layout.Namespaces {
		return nil
	}
	return s.launcher.runners.killStrays()
}

// exitIfUnclean ends the worker, and so its container, rather than let the next tenant find what a run has left.
func (l *Launcher) exitIfUnclean(err error) {
	if errors.Is(err, workdir.ErrUnclean) {
		l.Log.Error(err, "Exiting, as something of a run remains")
		os.Exit(1)
	}
}
