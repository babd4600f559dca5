package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"holdfast.dev/holdfast/internal/process"
)

// KillAfter is how long a tool has to exit after the second interrupt, before it is killed.
const KillAfter = 10 * time.Second

// Command runs a tool to its end. If ctx ends first, the tool gets one interrupt, StopTimeout for the resource
// operations in flight, a second interrupt, and then a kill. The runner kills whatever the tool itself had started.
//
// takesLock says that the tool may lock the stack, so the observer must be told its pid.
func (j *Job) Command(ctx context.Context, cmd *exec.Cmd, takesLock bool) error {
	// A plugin that outlives the tool would keep its pipes open for ever.
	cmd.WaitDelay = time.Second
	if err := start(ctx, cmd); err != nil {
		return err
	}
	if takesLock {
		j.Observer.Spawned(cmd.Process.Pid)
	}
	err := wait(ctx, cmd, j.StopTimeout)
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

// readStopTimeout is how long Output waits for a tool to exit once it is told to stop, and for its pipes to close.
const readStopTimeout = time.Minute

// Output runs a tool that only reads, and returns its stdout. Nothing is logged, as a state or a plan contains secrets.
// The error of a tool that fails includes its stderr.
//
// Unlike Command, it never returns ErrCrashed, since a killed reader has changed nothing. It also fails whenever the
// output may be incomplete, since an empty one would pass for an empty state.
func Output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = readStopTimeout
	err := start(ctx, cmd)
	if err == nil {
		err = wait(ctx, cmd, readStopTimeout-KillAfter)
	}
	if ctx.Err() != nil {
		return nil, context.Canceled
	}
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = fmt.Errorf("%w\n%s", err, &stderr)
	}
	return stdout.Bytes(), err
}

func start(ctx context.Context, cmd *exec.Cmd) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	cmd.SysProcAttr = process.DieWithParent()
	return cmd.Start()
}

// wait waits for a tool to exit, and stops it if ctx ends first.
func wait(ctx context.Context, cmd *exec.Cmd, stopTimeout time.Duration) error {
	exited := make(chan struct{})
	defer close(exited)
	defer context.AfterFunc(ctx, func() { escalate(cmd.Process, stopTimeout, exited) })()
	return cmd.Wait()
}

// escalate interrupts a tool twice and then kills it, unless it exits in between.
func escalate(p *os.Process, stopTimeout time.Duration, exited <-chan struct{}) {
	for _, patience := range []time.Duration{stopTimeout, KillAfter} {
		_ = p.Signal(os.Interrupt)    // It fails only if the tool has already exited.
		_ = p.Signal(syscall.SIGCONT) // A tool that the runner has paused cannot act on an interrupt.
		select {
		case <-exited:
			return
		case <-time.After(patience):
		}
	}
	_ = p.Kill()
}

// stopGrace is how long the state may take to read once a run is told to stop.
const stopGrace = 8 * time.Second

// WithStopGrace returns a context that ends a few seconds after ctx. It is for reading the state after an operation,
// since a stop must neither undo a success nor hide the creates that it interrupted.
func WithStopGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })
	return extended, func() {
		unwatch()
		cancel()
	}
}
