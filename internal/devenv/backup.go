package devenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// Backup is a copy of one server's data.
type Backup struct {
	data, copy string
	// processes are the server and those that cache its data, in the order in which they start.
	processes []*Process
}

// BackUpEtcd copies all of Kubernetes' objects.
func (e *Environment) BackUpEtcd() (Backup, error) {
	return e.backUp(e.path("kubernetes", "etcd"), e.etcd, e.APIServer, e.controllerManager)
}

// BackUpTemporal copies Temporal's database.
func (e *Environment) BackUpTemporal() (Backup, error) {
	return e.backUp(e.path("temporal"), e.Temporal)
}

// backUp freezes the server meanwhile, so the copy is what a snapshot of its disk would be.
func (e *Environment) backUp(data string, processes ...*Process) (Backup, error) {
	dir, err := os.MkdirTemp(e.Dir, "backup-")
	if err == nil {
		err = processes[0].Signal(syscall.SIGSTOP)
	}
	if err == nil {
		err = errors.Join(os.CopyFS(dir, os.DirFS(data)), processes[0].Signal(syscall.SIGCONT))
	}
	if err != nil {
		return Backup{}, fmt.Errorf("back up %s: %w", processes[0].Name(), err)
	}
	return Backup{data: data, copy: dir, processes: processes}, nil
}

// Restore puts the copy back, and returns when its server is ready. The controller and the workers keep running.
func (b Backup) Restore(ctx context.Context) error {
	var errs []error
	for _, p := range slices.Backward(b.processes) {
		errs = append(errs, p.Stop(syscall.SIGKILL))
	}
	errs = append(errs, os.RemoveAll(b.data), os.CopyFS(b.data, os.DirFS(b.copy)), os.Chmod(b.data, 0o700)) //nolint:gosec // It is a folder.
	for _, p := range b.processes {
		errs = append(errs, p.Start(ctx))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("restore %s: %w", b.processes[0].Name(), err)
	}
	return nil
}
