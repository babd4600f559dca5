package runner

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/filetree"
)

func writable(folder string) bool { return unix.Access(folder, unix.W_OK) == nil }

// useLocal runs a program that is in the pod where it is, so that it finds what lies around it.
func (t *task) useLocal(job *engine.Job, dir string) error {
	if !t.InPod {
		return contract.Problemf(contract.ReasonSpecInvalid, "A local source needs a pod of the run's own.")
	}
	job.Local = true
	resolved, err := filepath.EvalSymlinks(dir)
	if job.Root, job.Dir = resolved, resolved; err == nil && !writable(dir) {
		// Engines write beside the program. The copy goes by the spec's path, as a ConfigMap's own has a time in it.
		dir = filepath.Clean(dir)
		job.Root, job.Dir = filepath.Join(t.sourceRoot(), dir), filepath.Join(t.sourceRoot(), dir)
		err = errors.Join(filetree.Copy(dir, job.Dir, filetree.Options{}), linkAround(dir, t.sourceRoot()))
	}
	if err != nil {
		return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot read the local source in the pod: %v.", err)
	}
	return nil
}

// linkAround gives the copy of a folder, which has the same path beneath root, links
// to all else that the folders above the original hold.
func linkAround(dir, root string) error {
	var errs []error
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(filepath.Dir(dir)) // What cannot be listed is left out.
		for _, entry := range entries {
			if neighbour := filepath.Join(filepath.Dir(dir), entry.Name()); neighbour != dir {
				errs = append(errs, os.Symlink(neighbour, filepath.Join(root, neighbour)))
			}
		}
	}
	return errors.Join(errs...)
}
