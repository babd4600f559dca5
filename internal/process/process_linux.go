package process

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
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
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return entry{}, err
	}
	// The fields follow the command's name, which may hold anything.
	const state, parent, session, start, resident = 0, 1, 3, 19, 21
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= resident {
		return entry{}, fmt.Errorf("unexpected stat line %q", stat)
	}
	e := entry{ID: ID{PID: pid}, zombie: fields[state] == "Z" || fields[state] == "X"}
	var errs [4]error
	e.parent, errs[0] = strconv.Atoi(fields[parent])
	e.session, errs[1] = strconv.Atoi(fields[session])
	e.Start, errs[2] = strconv.ParseUint(fields[start], 10, 64)
	e.residentPages, errs[3] = strconv.ParseInt(fields[resident], 10, 64)
	return e, errors.Join(errs[:]...)
}

func list() ([]entry, error) {
	names, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var table []entry
	for _, name := range names {
		pid, err := strconv.Atoi(name.Name())
		if err != nil {
			continue
		}
		if e, err := lookup(pid); err == nil {
			table = append(table, e)
		}
	}
	return table, nil
}
