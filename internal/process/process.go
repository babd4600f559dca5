// Package process identifies processes beyond doubt, and ends all that a run has started.
// Engines start plugins in process groups of their own, and a daemon even leaves the session.
package process

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

// ID names one process. The start time tells it from a later process with the same pid.
type ID struct {
	PID int `json:"pid"`
	// Start is in the kernel's own unit, and only ever compared.
	Start uint64 `json:"start"`
}

// entry is one row of the process table.
type entry struct {
	ID

	parent, session int
	zombie          bool
	// residentPages is zero where the system does not tell.
	residentPages int64
}

// Identify returns the ID of a process that exists.
func Identify(pid int) (ID, error) {
	e, err := lookup(pid)
	if err != nil {
		return ID{}, fmt.Errorf("looking up process %d: %w", pid, err)
	}
	return e.ID, nil
}

// Alive reports whether the process can still act. A paused process can.
func (id ID) Alive() bool {
	e, err := lookup(id.PID)
	return err == nil && e.ID == id && !e.zombie
}

// Session lists the live processes, other than the caller, of the session that
// id leads or led.
func (id ID) Session() ([]int, error) {
	// The kernel reuses no pid while a session has it as its id, so another process with
	// this pid proves that the session has ended.
	if e, err := lookup(id.PID); err == nil && e.ID != id {
		return nil, nil
	}
	table, err := list()
	if err != nil {
		return nil, fmt.Errorf("listing processes: %w", err)
	}
	var pids []int
	for _, e := range table {
		if e.session == id.PID && e.Start >= id.Start && !e.zombie && e.PID != os.Getpid() {
			pids = append(pids, e.PID)
		}
	}
	return pids, nil
}

// KillSession kills what Session lists, and returns once it is all gone.
func (id ID) KillSession() error {
	return untilNone(func() ([]int, error) {
		pids, err := id.Session()
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // The next listing shows whether it worked.
		}
		return pids, err
	})
}

// untilNone repeats kill, which returns the processes that it found, until it finds none.
func untilNone(kill func() ([]int, error)) error {
	const limit, pause = 10 * time.Second, 5 * time.Millisecond
	for deadline := time.Now().Add(limit); ; time.Sleep(pause) {
		pids, err := kill()
		if err != nil || len(pids) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("processes %v outlived SIGKILL by %s", pids, limit)
		}
	}
}
