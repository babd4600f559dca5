package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// InNamespaces has a child start as the first process of new user, mount, process and IPC
// namespaces, as the given user and with the capability that Root.Enter needs.
func InNamespaces(attributes *syscall.SysProcAttr, uid int) error {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	return nil
}

// Enter makes the root, and leaves the caller with nothing else. The caller must have been started
// InNamespaces, and must Seal before it runs any program, which could otherwise undo the mounts.
func (r Root) Enter() error {
	if err := errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), r.tmpfs("/")); err != nil {
		return fmt.Errorf("making a private root: %w", err)
	}
	if err := r.mountSystem(); err != nil {
		return fmt.Errorf("mounting /proc and /dev: %w", err)
	}
	mounts, links := r.plan()
	for _, m := range mounts {
		if err := r.mount(m); err != nil {
			return fmt.Errorf("mounting %s: %w", m.path, err)
		}
	}
	for path, target := range links {
		// Within a folder that is mounted, the link is there already.
		if _, err := os.Lstat(r.staged(path)); errors.Is(err, fs.ErrNotExist) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(r.staged(path)), 0o755), os.Symlink(target, r.staged(path))); err != nil {
				return err
			}
		}
	}
	for path, content := range r.Files {
		if err := r.cover(Resolve(path), content, 0o444); err != nil {
			return fmt.Errorf("replacing %s: %w", path, err)
		}
	}
	// With both arguments the same, the old root lies on top of the new, from where it is taken off.
	if err := errors.Join(r.makeReadOnly("/", 0), os.Chdir(r.Staging), unix.PivotRoot(".", ".")); err != nil {
		return fmt.Errorf("entering the private root: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

func (r Root) staged(path string) string { return filepath.Join(r.Staging, path) }

func (r Root) mount(m mount) error {
	info, err := os.Stat(m.source)
	switch {
	case err != nil:
		return err
	case m.kind == hidden && info.IsDir():
		return r.tmpfs(m.path)
	case m.kind == hidden:
		return r.cover(m.path, "", 0)
	}
	if err := r.bind(m.source, m.path, info.IsDir()); err != nil || m.kind != readable {
		return err
	}
	return r.makeReadOnly(m.path, unix.AT_RECURSIVE)
}

func (r Root) bind(source, path string, isDir bool) (err error) {
	target := r.staged(path)
	if _, missing := os.Lstat(target); missing != nil && isDir {
		err = os.MkdirAll(target, 0o755)
	} else if missing != nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o600))
	}
	if err != nil {
		return err
	}
	return unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}

func (r Root) makeReadOnly(path string, flags uint) error {
	return unix.MountSetattr(unix.AT_FDCWD, r.staged(path), flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// cover mounts a read-only file with the content over the machine's file at path.
func (r Root) cover(path, content string, mode fs.FileMode) error {
	file := r.staged("/.cover")
	return errors.Join(os.WriteFile(file, []byte(content), mode), r.bind(file, path, false), r.makeReadOnly(path, 0), os.Remove(file))
}

func (r Root) tmpfs(path string) error {
	return r.filesystem("tmpfs", path, unix.MS_NODEV, "mode=0755")
}

func (r Root) filesystem(kind, path string, flags uintptr, options string) error {
	if err := os.MkdirAll(r.staged(path), 0o755); err != nil {
		return err
	}
	return unix.Mount(kind, r.staged(path), kind, unix.MS_NOSUID|flags, options)
}

func (r Root) mountSystem() error {
	errs := []error{
		r.filesystem("proc", "/proc", unix.MS_NODEV|unix.MS_NOEXEC, ""),
		r.filesystem("tmpfs", "/dev/shm", unix.MS_NODEV, "mode=1777"),
		r.filesystem("devpts", "/dev/pts", unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"),
	}
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		errs = append(errs, r.bind("/dev/"+device, "/dev/"+device, false))
	}
	for name, target := range map[string]string{
		"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2",
	} {
		errs = append(errs, os.Symlink(target, r.staged("/dev/"+name)))
	}
	return errors.Join(errs...)
}
