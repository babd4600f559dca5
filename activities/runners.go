package activities

import (
	"maps"
	"os/exec"
	"slices"
	"sync"

	"holdfast.dev/holdfast/internal/process"
)

// runners tells the worker's own children from the processes that it has adopted from dead ones.
type runners struct {
	mu   sync.Mutex
	pids map[int]bool
}

func (r *runners) start(cmd *exec.Cmd) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	if r.pids == nil {
		r.pids = map[int]bool{}
	}
	r.pids[cmd.Process.Pid] = true
	return nil
}

func (r *runners) wait(cmd *exec.Cmd) {
	_ = cmd.Wait() // It was just killed.
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.pids, cmd.Process.Pid)
}

func (r *runners) killStrays() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return process.KillChildren(slices.Collect(maps.Keys(r.pids))...)
}
