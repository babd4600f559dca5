package runner

import (
	"slices"
	"syscall"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// pausingObserver pauses each process that may take a lock, until the worker has recorded the process in the ledger.
// Otherwise a process that started while the worker was frozen, or the Kubernetes API away, could die with a lock that
// no later attempt can prove to be Holdfast's.
type pausingObserver struct {
	engine.Observer

	// stopping closes when the job is told to stop. A process that starts after that only saves the state. It is not
	// paused, as no worker is left to resume it.
	stopping <-chan struct{}
}

func (o pausingObserver) Spawned(pid int) {
	select {
	case <-o.stopping:
	default:
		_ = syscall.Kill(pid, syscall.SIGSTOP) // It fails only if the process has already exited.
	}
	o.Observer.Spawned(pid)
}

func resume(pid int) {
	_ = syscall.Kill(pid, syscall.SIGCONT) // It fails only if the process has gone.
}

// mayBreak reports whether a lock is a dead attempt's, or one that a person has said to break.
func (t *task) mayBreak(lock engine.Lock) bool {
	// The dead attempts ended before this job began, so no slack makes a later lock theirs.
	return t.Run != nil && slices.Contains(t.Run.LocksToBreak, lock.ID) ||
		lock.Since.Before(t.began) && slices.ContainsFunc(t.Dead, func(a runnerapi.DeadAttempt) bool { return leftBy(a, lock) })
}

// clockSlack allows for locks that give whole seconds, and for an end that was noted by another machine's clock.
const clockSlack = 2 * time.Second

// leftBy reports whether the attempt took the lock. A lock with no pid is matched by host and time alone, and only with
// an attempt that may have left a lock.
func leftBy(a runnerapi.DeadAttempt, lock engine.Lock) bool {
	sameProcess := lock.PID == 0 && !a.Orderly || slices.Contains(a.PIDs, lock.PID)
	during := lock.Since.After(a.From.Add(-clockSlack)) && lock.Since.Before(a.To.Add(clockSlack))
	return lock.Host == a.Host && sameProcess && during
}
