package process

import (
	"os"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

// Space identifies the set of processes that the caller can see.
func Space() (string, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", err
	}
	namespace, err := os.Readlink("/proc/self/ns/pid")
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(boot)) + " " + namespace, nil
}

// DieWithParent returns attributes that kill a child when the caller dies.
func DieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

func lookup(pid int) (entry, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return entry{}, err
	}
	return entryOf(proc)
}

func list() ([]entry, error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var table []entry
	for _, proc := range procs {
		if e, err := entryOf(proc); err == nil { // A process may have ended since the listing.
			table = append(table, e)
		}
	}
	return table, nil
}

func entryOf(proc procfs.Proc) (entry, error) {
	stat, err := proc.Stat()
	return entry{
		ID:            ID{PID: stat.PID, Start: stat.Starttime},
		parent:        stat.PPID,
		session:       stat.Session,
		zombie:        stat.State == "Z" || stat.State == "X",
		residentPages: int64(stat.RSS),
	}, err
}
