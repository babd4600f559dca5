package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"holdfast.dev/holdfast/internal/process"
)

// KillAfter is how long a tool gets after the second interrupt.
const KillAfter = 10 * time.Second

// Command runs a tool to its end. If ctx ends first, the tool gets one interrupt,
// StopTimeout for the resource operations in flight, a second interrupt, and then
// a kill. The runner sweeps up whatever the tool itself had started.
//
// takesLock says that the tool may lock the stack, so its pid must be on record.
func (j *Job) Command(ctx context.Context, cmd *exec.Cmd, takesLock bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	cmd.SysProcAttr = process.DieWithParent()
	// A plugin that outlives the tool would hold its pipes open for ever.
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	if takesLock {
		j.Observer.Spawned(cmd.Process.Pid)
	}

	exited := make(chan struct{})
	defer close(exited)
	defer context.AfterFunc(ctx, func() { j.escalate(cmd.Process, exited) })()

	err := cmd.Wait()
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		// An interrupt kills a tool only while it is starting, before it has done anything.
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() && status.Signal() != syscall.SIGINT {
			return fmt.Errorf("%w: %w", ErrCrashed, err)
		}
	}
	return err
}

func (j *Job) escalate(p *os.Process, exited <-chan struct{}) {
	for _, patience := range []time.Duration{j.StopTimeout, KillAfter} {
		_ = p.Signal(os.Interrupt)    // It fails only if the tool has already exited.
		_ = p.Signal(syscall.SIGCONT) // One that is held at its start cannot act on it.
		select {
		case <-exited:
			return
		case <-time.After(patience):
		}
	}
	_ = p.Kill()
}

// Environ renders variables for exec. Later maps beat earlier ones.
func Environ(layers ...map[string]string) []string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		environ = append(environ, name+"="+merged[name])
	}
	return environ
}

// readingGrace is how long the state may take to read once a run is told to stop.
const readingGrace = 8 * time.Second

// WithStopGrace returns a context that ends a moment after ctx. A stop must neither undo
// a success nor hide the creates that it cut short, so the state is still read.
func WithStopGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(readingGrace, cancel) })
	return lingering, func() {
		unwatch()
		cancel()
	}
}
