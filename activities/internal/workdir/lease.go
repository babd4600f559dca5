package workdir

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/process"
)

// Lease is one run's use of the worker's folder.
type Lease struct {
	// Mode is how the run gets its layout, and Root contains its folders.
	Mode layout.Mode
	Root string
	// Shared is where the worker keeps the namespace's downloads. It is empty for a run with no cache.
	Shared string

	dir *Dir
	// installed is where the object's dependencies are between runs.
	installed string
}

// Paths are the run's folders as the worker sees them.
func (l *Lease) Paths() layout.Paths { return layout.Beneath(l.Root) }

// HasCache reports whether the lease is a sandbox's, and not only scratch folders.
func (l *Lease) HasCache() bool { return l.Shared != "" }

// Staging is an empty folder on which a runner can put its private root together.
func (l *Lease) Staging() string { return filepath.Join(l.Root, "root") }

// Scratch leases folders with no cache and no fixed paths, for work that runs nothing of a tenant's.
func (d *Dir) Scratch() (*Lease, error) {
	l := &Lease{Mode: layout.Folder, Root: filepath.Join(d.runs(), rand.Text()), dir: d}
	d.claim(l.Root, "")
	return l.orFree(l.makeFolders())
}

// Sandbox leases the folders for an object's run, with its caches. In a container there is one such lease at a time.
func (d *Dir) Sandbox(ctx context.Context, object contract.ObjectRef) (*Lease, error) {
	// A namespace that is made again under the same name may be another tenant's.
	uid, err := d.NamespaceUID(ctx, object.Namespace)
	if err != nil {
		return nil, fmt.Errorf("reading the namespace: %w", err)
	}
	return d.sandboxIn(ctx, object, uid)
}

// OrphanSandbox is Sandbox for an object that has gone, whose namespace's name may be another tenant's by now.
func (d *Dir) OrphanSandbox(ctx context.Context, object contract.ObjectRef) (*Lease, error) {
	return d.sandboxIn(ctx, object, "")
}

func (d *Dir) sandboxIn(ctx context.Context, object contract.ObjectRef, uid string) (*Lease, error) {
	cache := filepath.Join(d.caches(), object.Namespace+"_"+uid)
	if uid == "" {
		cache += "gone-" + object.UID
	}
	l := &Lease{Mode: d.Mode, Shared: filepath.Join(cache, sharedName), installed: filepath.Join(cache, object.UID), dir: d}
	switch d.Mode {
	case layout.Container:
		l.Root = d.sandbox()
	case layout.Namespaces:
		l.Root = filepath.Join(d.runs(), rand.Text())
	case layout.Folder:
		l.Root = filepath.Join(d.runs(), object.UID)
	}
	if err := l.await(ctx, cache); err != nil {
		return nil, err
	}
	return l.orFree(errors.Join(l.makeFolders(), l.bringCaches()))
}

// await claims and empties the root. The runner of a cancelled check, or of an earlier worker, may have it for a moment yet.
func (l *Lease) await(ctx context.Context, cache string) error {
	const pause, limit = 100 * time.Millisecond, 10 * time.Second
	err := wait.PollUntilContextTimeout(ctx, pause, limit, true, func(context.Context) (done bool, err error) {
		if !l.dir.claim(l.Root, cache) {
			return false, nil
		}
		if l.Mode == layout.Container {
			err = l.dir.emptySandbox()
		} else {
			err = reclaim(l.Root)
		}
		if err != nil {
			l.dir.unclaim(l.Root)
		}
		if errors.Is(err, errInUse) {
			return false, nil
		}
		return true, err
	})
	if wait.Interrupted(err) {
		return errInUse
	}
	return err
}

func (l *Lease) orFree(err error) (*Lease, error) {
	if err != nil {
		return nil, errors.Join(err, l.Free(false))
	}
	return l, nil
}

func (l *Lease) makeFolders() error {
	var errs []error
	for _, folder := range append(l.Paths().All(), l.Paths().Own(), l.Staging()) {
		errs = append(errs, os.MkdirAll(folder, 0o700))
	}
	return errors.Join(errs...)
}

// bringCaches moves the object's dependencies into the run's folders, so that a run which
// dies with its worker takes them along, and makes the namespace's downloads reachable.
func (l *Lease) bringCaches() error {
	paths := l.Paths()
	err := errors.Join(os.MkdirAll(l.Shared, 0o700), touch(l.Shared))
	if os.Rename(l.installed, paths.Installed()) != nil {
		err = errors.Join(err, os.Mkdir(paths.Installed(), 0o700))
	}
	switch l.Mode {
	case layout.Container:
		err = errors.Join(err, os.Rename(l.Shared, paths.Cache()))
	case layout.Folder:
		err = errors.Join(err, os.Symlink(l.Shared, paths.Cache()))
	case layout.Namespaces: // The runner mounts the downloads itself.
	}
	return err
}

func touch(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) }

// Assign names the runner, for a later worker to tidy up after if this one dies.
func (l *Lease) Assign(id process.ID) error {
	space, err := process.Space()
	if err != nil {
		return err
	}
	content, err := json.Marshal(owner{Runner: id, PIDSpace: space})
	if err != nil {
		return err
	}
	return os.WriteFile(l.Root+ownerSuffix, content, 0o600)
}

// Free ends the lease: it puts the caches back and removes all else. No process of the run may be left.
func (l *Lease) Free(keepInstalled bool) error {
	if l.HasCache() {
		defer l.dir.trimIfDue()
		if keepInstalled {
			l.putBack(l.Paths().Installed(), l.installed)
		}
		if l.Mode == layout.Container {
			l.putBack(l.Paths().Cache(), l.Shared)
		}
		_ = touch(l.Shared) // The time only orders the caches for trimming.
	}
	defer l.dir.unclaim(l.Root)
	if l.Mode == layout.Container {
		return l.dir.emptySandbox()
	}
	return remove(l.Root)
}

// putBack moves a folder of the run's into the cache, unless the run has replaced it, or a parent, with a link.
// Such a link could lead to another namespace's cache.
func (l *Lease) putBack(folder, to string) {
	for _, path := range []string{l.Paths().Share, l.Paths().Own(), folder} {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			return
		}
	}
	// An empty folder is not worth keeping.
	if os.Remove(folder) == nil {
		return
	}
	// ErrExist means that another run of the object has put its folder there first.
	if err := errors.Join(touch(folder), os.Rename(folder, to)); err != nil && !errors.Is(err, fs.ErrExist) {
		l.dir.Log.Error(err, "Cannot keep a cache")
	}
}
