package onworker

import (
	"maps"
	"os/exec"
	"slices"
	"sync"

	"holdfast.dev/holdfast/internal/process"
)

// children lists the runners that the worker has started, to tell them from the processes that it has adopted from dead runners.
type children struct {
	mu   sync.Mutex
	pids map[int]bool
}

func (c *children) start(cmd *exec.Cmd) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	if c.pids == nil {
		c.pids = map[int]bool{}
	}
	c.pids[cmd.Process.Pid] = true
	return nil
}

func (c *children) wait(cmd *exec.Cmd) {
	_ = cmd.Wait() // It was just killed.
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pids, cmd.Process.Pid)
}

func (c *children) killAdopted() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return process.KillChildren(slices.Collect(maps.Keys(c.pids))...)
}
