package filetree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Remove removes a folder even where tools have left parts of it read-only,
// as Go does with its module cache.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if parent, err := os.OpenRoot(filepath.Dir(dir)); err == nil {
		defer parent.Close()
		unlock(parent, filepath.Base(dir))
	}
	return os.RemoveAll(dir)
}

// unlock opens a folder and those within it to their owner. It goes by
// descriptor, as their paths may be longer than the system takes.
func unlock(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, 0o700) // The removal reports what stays locked.
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		unlock(dir, entry.Name())
	}
}

// Empty removes all that a folder holds, but for mount points and the folders that lead to them.
// The path must be one under which those mounts are not seen, or their content would go too.
func Empty(dir string) error {
	if info, err := os.Stat(dir); err == nil {
		_ = os.Chmod(dir, info.Mode()|0o700) // What follows reports a folder that stays locked.
	}
	entries, err := os.ReadDir(dir)
	errs := []error{err}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if err := Remove(path); !errors.Is(err, syscall.EBUSY) {
			errs = append(errs, err)
		} else if entry.IsDir() {
			errs = append(errs, Empty(path)) // The first error may hide one of another kind.
		}
	}
	return errors.Join(errs...)
}

// Size is the number of bytes in a folder's files.
func Size(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // What a run has just removed takes no space.
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			total += info.Size()
		}
		return nil
	})
	return total
}
