package process

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// AdoptOrphans makes the caller the parent of every descendant whose own parent ends.
// No descendant can then get out of the reach of KillChildren.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// ReapOrphans collects adopted processes as they end, until done closes. It must run on the main thread, which
// Linux makes their parent. It leaves alone the children that other threads started, for os/exec to wait for.
func ReapOrphans(done <-chan struct{}) {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	defer signal.Stop(ended)
	for {
		select {
		case <-done:
			return
		case <-ended:
		}
		for pid := 1; pid > 0; {
			pid, _ = unix.Wait4(-1, nil, unix.WNOHANG|unix.WNOTHREAD, nil) // It fails when there are none.
		}
	}
}
