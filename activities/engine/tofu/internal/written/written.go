// Package written finds the files that planning writes, such as a function's package, which the apply may read.
package written

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/filetree"
)

// Watch remembers how a run's files were before planning.
type Watch struct {
	// tmp is the run's temporary folder, source lies within that, and ignored within the source.
	tmp, source, ignored string
	before               map[string]stamp
}

// Begin notes how the files are now.
func Begin(tmp, source, ignored string) *Watch {
	w := &Watch{tmp: tmp, source: source, ignored: ignored}
	w.before = w.stampFiles()
	return w
}

// stamp tells a file from an earlier version of it.
type stamp struct {
	size     int64
	modified time.Time
}

// stampFiles notes all that is in the source. Of the rest of the temporary folder it notes only the top level's names, since
// folders that are already there may be mounts that others write to.
func (w *Watch) stampFiles() map[string]stamp {
	stamps := map[string]stamp{}
	entries, _ := os.ReadDir(w.tmp) // What cannot be listed could not be packed either.
	for _, entry := range entries {
		stamps[filepath.Join(w.tmp, entry.Name())] = stamp{}
	}
	_ = filepath.WalkDir(w.source, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, entry.Name() == ".git" && entry.IsDir(), path == w.ignored:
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

// Paths lists the files and folders that are new, and the files that have changed.
func (w *Watch) Paths() (paths []string) {
	for path, now := range w.stampFiles() {
		if then, existed := w.before[path]; !existed || then != now {
			paths = append(paths, path)
		}
	}
	return paths
}

// Modes returns the permissions of the plain files among and within the paths, by their paths within the temporary folder.
func (w *Watch) Modes(paths []string) map[string]fs.FileMode {
	modes := map[string]fs.FileMode{}
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(path string, _ fs.DirEntry, _ error) error { // Packing reports what cannot be read.
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				modes[strings.TrimPrefix(path, w.tmp)] = info.Mode().Perm()
			}
			return nil
		})
	}
	return modes
}

// Restore lays a copy of the written files over any that a later plan has written, and gives them their modes.
func Restore(copied, tmp string, modes map[string]fs.FileMode) error {
	if err := filetree.Copy(copied, tmp, filetree.Options{}); err != nil {
		return err
	}
	for name, mode := range modes {
		// The copy may lack a file, as an archive leaves out every .git.
		if err := os.Chmod(filepath.Join(tmp, name), mode); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
