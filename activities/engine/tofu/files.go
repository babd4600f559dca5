package tofu

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"

	"holdfast.dev/holdfast/internal/sandbox"
)

// runFiles shows the files that the run will have: those on disk, beneath those that layOut is to write. All that reads
// the module goes through it, since the files that may contain secrets are written only when a command needs them.
type runFiles struct {
	// added has each file that is to be written, by a path with no link in it.
	added map[string][]byte
}

// runFiles returns the view with the module's files that have been generated so far.
func (e *tofuEngine) runFiles() runFiles {
	view := runFiles{added: map[string][]byte{}}
	view.add(e.job.Dir, e.files)
	view.add(e.job.Env["HOME"], e.homeFiles())
	return view
}

func (v runFiles) add(folder string, files map[string][]byte) {
	for name, content := range files {
		v.added[inRealFolder(filepath.Join(folder, name))] = content
	}
}

// inRealFolder follows the links in all but the last part of an absolute path. The path need not exist.
func inRealFolder(path string) string {
	folder, name := filepath.Split(path)
	if resolved, err := securejoin.SecureJoin("/", folder); err == nil {
		return filepath.Join(resolved, name)
	}
	return path // Reading it reports what is wrong.
}

// resolve follows the links in a path, but none that an added file replaces.
func (v runFiles) resolve(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		path = inRealFolder(path)
		target, err := os.Readlink(path)
		if _, isAdded := v.added[path]; isAdded || err != nil {
			return path, nil //nolint:nilerr // What is no link is the end of the way.
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + "/" + target
		}
		path = target
	}
	return "", &fs.PathError{Op: "open", Path: path, Err: syscall.ELOOP}
}

func (v runFiles) read(path string) ([]byte, error) {
	path, err := v.resolve(path)
	if err != nil {
		return nil, err
	}
	if content, isAdded := v.added[path]; isAdded {
		return content, nil
	}
	return os.ReadFile(path)
}

// list returns the sorted names of what a folder has besides folders. A path that is no folder has none.
func (v runFiles) list(folder string) []string {
	folder, _ = v.resolve(folder)
	names := map[string]bool{}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !entry.IsDir() {
			names[entry.Name()] = true
		}
	}
	for path := range v.added {
		if filepath.Dir(path) == folder {
			names[filepath.Base(path)] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// within reports whether a path, with its links followed, stays inside a folder.
func (v runFiles) within(path, folder string) bool {
	path, pathErr := v.resolve(path)
	folder, folderErr := v.resolve(folder)
	return pathErr == nil && folderErr == nil && sandbox.Within(path, folder)
}

// readWithin reads a file on disk, and follows no link out of the folder.
func readWithin(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(name)
}

// writeWithin writes files, and follows no link out of the folder.
func writeWithin(dir string, files map[string][]byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		_ = root.Remove(name) // The write reports a failure.
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
