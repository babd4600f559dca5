package process

import (
	"os"
	"slices"
	"syscall"
)

// KillChildren kills and reaps the caller's children, except those spared, and returns once there are none.
// After AdoptOrphans it ends all descendants, as the children of each killed process become the caller's.
func KillChildren(spared ...int) error {
	return untilNone(func() (pids []int, err error) {
		table, err := list()
		for _, e := range table {
			// A zombie counts too: it may have left a child that the listing missed.
			if e.parent == os.Getpid() && !slices.Contains(spared, e.PID) {
				pids = append(pids, e.PID)
				_ = syscall.Kill(e.PID, syscall.SIGKILL) // The next listing shows whether these worked.
				_, _ = syscall.Wait4(e.PID, nil, syscall.WNOHANG, nil)
			}
		}
		return pids, err
	})
}

// LargestDescendant returns the caller's descendant that uses the most memory, if it has any.
func LargestDescendant() (pid int, found bool) {
	table, _ := list() // A failure gives an empty table, and so no descendant.
	parents := map[int]int{}
	for _, e := range table {
		parents[e.PID] = e.parent
	}
	var most int64
	for _, e := range table {
		ancestor := e.parent
		for range len(table) { // The listing is not of one instant, so it may contain a loop.
			if ancestor == 0 || ancestor == os.Getpid() {
				break
			}
			ancestor = parents[ancestor]
		}
		if ancestor == os.Getpid() && e.residentPages > most {
			pid, most = e.PID, e.residentPages
		}
	}
	return pid, pid != 0
}
