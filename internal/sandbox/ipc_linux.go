package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// RemoveIPC removes the System V shared memory, semaphores and message queues of the caller's IPC
// namespace, which outlive the processes that made them. It is for a container that is the caller's alone.
func RemoveIPC() error {
	var errs []error
	for kind, remove := range map[string]func(id uintptr) (uintptr, uintptr, unix.Errno){
		"shm": func(id uintptr) (uintptr, uintptr, unix.Errno) {
			return unix.Syscall(unix.SYS_SHMCTL, id, unix.IPC_RMID, 0)
		},
		"msg": func(id uintptr) (uintptr, uintptr, unix.Errno) {
			return unix.Syscall(unix.SYS_MSGCTL, id, unix.IPC_RMID, 0)
		},
		"sem": func(id uintptr) (uintptr, uintptr, unix.Errno) {
			return unix.Syscall(unix.SYS_SEMCTL, id, 0, unix.IPC_RMID)
		},
	} {
		table, err := os.ReadFile("/proc/sysvipc/" + kind)
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
		for line := range strings.Lines(string(table)) {
			id, err := strconv.Atoi(strings.Fields(line)[1])
			if err != nil {
				continue // The line is the table's heading.
			}
			// EPERM means that a sidecar made it, and not a run.
			if _, _, errno := remove(uintptr(id)); errno != 0 && errno != unix.EPERM {
				errs = append(errs, fmt.Errorf("removing %s %d: %w", kind, id, errno))
			}
		}
	}
	return errors.Join(errs...)
}
