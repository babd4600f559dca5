package workspace

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/filetree"
)

// useLocal uses a folder of the pod in place, so that the program finds the files around that folder.
func (w *Workspace) useLocal(job *engine.Job, dir string) error {
	if !w.Job.InPod {
		return contract.Problemf(contract.ReasonSpecInvalid, "A local source needs a pod of the run's own.")
	}
	job.Local = true
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil && unix.Access(dir, unix.W_OK) != nil {
		// Engines write beside the program, so a read-only folder is copied. The copy is named by the spec's path, as the
		// resolved path of a ConfigMap's volume has a time in it.
		dir = filepath.Clean(dir)
		resolved = filepath.Join(w.Root(), dir)
		err = errors.Join(filetree.Copy(dir, resolved, filetree.Options{}), linkAround(dir, w.Root()))
	}
	job.Root, job.Dir = resolved, resolved
	if err != nil {
		return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot read the local source in the pod: %v.", err)
	}
	return nil
}

// linkAround surrounds the copy of dir, which has the same path beneath root, with links to all else that the folders
// above the original contain.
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
