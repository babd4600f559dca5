package runner

import (
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/memory"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/internal/runnerapi"
)

const (
	memoryCheck = 25 * time.Millisecond
	// memorySettling is the time for a killed process's memory to be given back.
	memorySettling = 500 * time.Millisecond
)

// watchMemory watches a run that has a container's memory to itself. The function that it returns
// ends the watch, and gives an error if a process of the run was killed for want of memory.
//
// The kubelet has the kernel kill a whole container, which on a worker would take along the worker and
// all that it drives. So there the run's largest process is killed first, shortly before the limit.
func watchMemory(job *runnerapi.Job) (exhausted func() error) {
	group, limited := memory.Own()
	onWorker := job.Sandbox != nil && job.Sandbox.Mode == layout.Container
	if !limited || !onWorker && !job.InPod {
		return func() error { return nil }
	}
	var killed atomic.Bool
	watching, stop := context.WithCancel(context.Background())
	if onWorker {
		go wait.UntilWithContext(watching, func(context.Context) {
			if !group.NearLimit() {
				return
			}
			if pid, found := process.LargestDescendant(); found {
				killed.Store(true)
				_ = syscall.Kill(pid, syscall.SIGKILL) // It fails only if the process has gone.
				time.Sleep(memorySettling)
			}
		}, memoryCheck)
	}
	before := group.Kills()
	return func() error {
		stop()
		if !killed.Load() && group.Kills() == before {
			return nil
		}
		// ErrCrashed says that what the killed process had done is unknown.
		return errors.Join(runnerapi.OutOfMemory(resource.NewQuantity(group.Limit, resource.BinarySI), job.InPod), engine.ErrCrashed)
	}
}
