package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"
)

// dropPrivileges gives up every capability, since some open another process's environment whatever Landlock says.
// Enforce has set no_new_privs, so no program gets them back. dropPrivileges also makes the caller undumpable, which keeps
// its own children out of its memory and pipes.
func dropPrivileges() error {
	var pinned runtime.Pinner
	defer pinned.Unpin()
	header, none := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &[2]unix.CapUserData{}
	pinned.Pin(header)
	pinned.Pin(none)
	// Capabilities belong to a thread, so the call is made on all of them.
	if _, _, errno := psx.Syscall3(unix.SYS_CAPSET, uintptr(unsafe.Pointer(header)), uintptr(unsafe.Pointer(none)), 0); errno != 0 {
		return fmt.Errorf("dropping capabilities: %w", errno)
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}
