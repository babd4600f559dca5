package process

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// Space identifies the set of processes that the caller can see.
func Space() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

// DieWithParent returns no attributes: macOS has none for this, so only the worker's
// KillSession ends such a child.
func DieWithParent() *syscall.SysProcAttr { return nil }

func lookup(pid int) (entry, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return entry{}, err
	}
	return entryOf(info), nil
}

func list() ([]entry, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	table := make([]entry, len(infos))
	for i := range infos {
		table[i] = entryOf(&infos[i])
	}
	return table, nil
}

func entryOf(info *unix.KinfoProc) entry {
	const stateZombie = 5
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid) // A process that has just gone is in no session.
	return entry{
		ID:      ID{PID: pid, Start: uint64(info.Proc.P_starttime.Nano())},
		parent:  int(info.Eproc.Ppid),
		session: session,
		zombie:  info.Proc.P_stat == stateZombie,
	}
}
