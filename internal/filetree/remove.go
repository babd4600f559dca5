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
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Empty removes all that a folder holds, but for mount points and the folders that lead to them.
// The path must be one under which those mounts are not seen, or their content would go too.
func Empty(dir string) error {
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
