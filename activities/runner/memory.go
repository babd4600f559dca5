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
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/memory"
	"holdfast.dev/holdfast/internal/process"
)

const (
	memoryCheck = 25 * time.Millisecond
	// memorySettling is the time for a killed process's memory to be given back.
	memorySettling = 500 * time.Millisecond
)

// watchMemory is for a run that has a container's memory to itself. The function that it returns
// ends the watch, and gives an error if a process of the run was killed for want of memory.
//
// The kubelet has the kernel kill a whole container, which on a worker would take along the worker and
// all that it drives. So there the run's largest process is killed first, shortly before the limit.
func (t *task) watchMemory() (exhausted func() error) {
	group, limited := memory.Own()
	onWorker := t.Sandbox != nil && t.Sandbox.Mode == layout.Container
	if !limited || !onWorker && !t.InPod {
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
		if stop(); !killed.Load() && group.Kills() == before {
			return nil
		}
		// What the killed process had done is unknown.
		return errors.Join(OutOfMemory(resource.NewQuantity(group.Limit, resource.BinarySI), t.InPod), engine.ErrCrashed)
	}
}

// OutOfMemory is the failure of a run that reached its container's limit, which may not be known.
func OutOfMemory(limit *resource.Quantity, inPod bool) *contract.Problem {
	whose, cure := "its worker", "Give the object a pod of its own with a higher limit, or have the administrator raise worker.resources.limits.memory."
	if inPod {
		whose, cure = "its pod", "Raise the limit in the spec's resources."
	}
	if limit.IsZero() {
		return contract.Problemf(contract.ReasonOutOfMemory, "The run was killed as the node of %s ran out of memory. Request more memory for it.", whose)
	}
	return contract.Problemf(contract.ReasonOutOfMemory, "The run was killed as it ran out of memory: the limit of %s is %s. %s", whose, limit, cure)
}
