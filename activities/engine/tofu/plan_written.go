package tofu

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/filetree"
)

// Planning may write files that the apply reads, such as a function's package. They are kept with the plan.

// stamp tells a file from an earlier version of it.
type stamp struct {
	size     int64
	modified time.Time
}

// stampFiles notes all that is in the source. Of the rest of the job's Tmp it notes only the top level's names, since
// folders that are already there may be mounts that others write to.
func (e *tofuEngine) stampFiles() map[string]stamp {
	stamps := map[string]stamp{}
	entries, _ := os.ReadDir(e.job.Tmp) // What cannot be listed could not be packed either.
	for _, entry := range entries {
		stamps[filepath.Join(e.job.Tmp, entry.Name())] = stamp{}
	}
	_ = filepath.WalkDir(e.job.Root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, entry.Name() == ".git" && entry.IsDir(), path == filepath.Join(e.job.Dir, ".terraform", "providers"):
			return fs.SkipDir
		case entry.IsDir():
			stamps[path] = stamp{}
		default:
			if info, err := entry.Info(); err == nil {
				stamps[path] = stamp{info.Size(), info.ModTime()}
			}
		}
		return nil
	})
	return stamps
}

// writtenSince lists the files and folders that are new, and the files that have changed.
func (e *tofuEngine) writtenSince(before map[string]stamp) (paths []string) {
	for path, now := range e.stampFiles() {
		if then, existed := before[path]; !existed || then != now {
			paths = append(paths, path)
		}
	}
	return paths
}

// modesOf returns the permissions of the plain files among and within the paths, by their paths within the job's Tmp.
func (e *tofuEngine) modesOf(paths []string) map[string]fs.FileMode {
	modes := map[string]fs.FileMode{}
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(path string, _ fs.DirEntry, _ error) error { // Packing reports what cannot be read.
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				modes[strings.TrimPrefix(path, e.job.Tmp)] = info.Mode().Perm()
			}
			return nil
		})
	}
	return modes
}

// restoreWritten lays the files that the reviewed plan wrote over any that a later plan has written.
func (e *tofuEngine) restoreWritten() error {
	if e.job.Reviewed.Archive == nil {
		return nil
	}
	if err := filetree.Copy(e.reviewedCopy(e.job.Tmp), e.job.Tmp, filetree.Options{}); err != nil {
		return err
	}
	for name, mode := range e.reviewed.Modes {
		// An archive leaves out every .git.
		if err := os.Chmod(filepath.Join(e.job.Tmp, name), mode); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
