// Package workdir is a worker's disk: the folders of its runs, and their caches. Nothing in it must survive, so any run
// can go to any worker.
//
//	runs/NAME/                  one run's folders, as layout.Beneath names them
//	runs/NAME.owner             the runner that has them
//	sandbox/                    the same in a container, which mounts them at their fixed paths
//	cache/NAMESPACE_UID/shared  the downloads of a namespace
//	cache/NAMESPACE_UID/UID     the installed dependencies of one of its objects
//	logs/                       the parts of runs' logs that the archive has yet to take
package workdir

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/filetree"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/process"
)

// ownerSuffix marks the file, beside a run's folder, that names its runner.
const ownerSuffix = ".owner"

// Dir is the worker's folder.
type Dir struct {
	Path string
	Mode layout.Mode
	// MaxCacheBytes caps all caches together. Those in use are never trimmed.
	MaxCacheBytes int64
	// NamespaceUID returns the UID of the named namespace, or nothing if there is none.
	NamespaceUID func(ctx context.Context, name string) (string, error)
	Log          logr.Logger

	mu sync.Mutex
	// leased maps each run's folder that this process uses to its namespace's cache, if it has one.
	leased map[string]string

	trimDue  atomic.Bool
	trimming sync.Mutex
	// measured has the caches as the last Trim found them, by path.
	measured map[string]cache
}

// owner is the content of an owner file.
type owner struct {
	Runner   process.ID `json:"runner"`
	PIDSpace string     `json:"pidSpace"`
}

func (d *Dir) runs() string   { return filepath.Join(d.Path, "runs") }
func (d *Dir) caches() string { return filepath.Join(d.Path, "cache") }

// Logs is the folder for logs on their way to the archive.
func (d *Dir) Logs() string { return filepath.Join(d.Path, "logs") }

// Maintain removes what an earlier worker left, and from then on trims the caches, until ctx ends.
func (d *Dir) Maintain(ctx context.Context) {
	const removeEvery, trimEvery = time.Second, 30 * time.Second
	removed := func(context.Context) (bool, error) { return !d.RemoveLeftovers(), nil }
	if wait.PollUntilContextCancel(ctx, removeEvery, true, removed) == nil {
		wait.UntilWithContext(ctx, d.Trim, trimEvery)
	}
}

// RemoveLeftovers removes what an earlier worker left, and reports whether any remains. A
// runner that outlived its worker is stopping by itself, and is left to finish.
func (d *Dir) RemoveLeftovers() (remains bool) {
	entries, _ := os.ReadDir(d.runs()) // With no folder there is nothing to remove.
	var roots []string
	for _, entry := range entries {
		roots = append(roots, filepath.Join(d.runs(), strings.TrimSuffix(entry.Name(), ownerSuffix)))
	}
	for _, root := range slices.Compact(roots) {
		if !d.claim(root, "") {
			continue
		}
		if err := reclaim(root); errors.Is(err, errInUse) {
			remains = true
		} else if err != nil {
			d.Log.Error(err, "Cannot remove an earlier worker's folder")
		}
		d.unclaim(root)
	}
	return remains
}

var errInUse = errors.New("an earlier run of the object has not yet ended, and still has its folder")

// reclaim removes a run's folder, unless its runner is alive.
func reclaim(root string) error {
	var o owner
	space, _ := process.Space()
	if content, err := os.ReadFile(root + ownerSuffix); err == nil && json.Unmarshal(content, &o) == nil && o.PIDSpace == space {
		if o.Runner.Alive() || o.Runner.KillSession() != nil {
			return errInUse
		}
	}
	return remove(root)
}

func remove(root string) error {
	if err := filetree.Remove(root); err != nil {
		return err
	}
	if err := os.Remove(root + ownerSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// claim reserves a run's folder within this process, and keeps its cache from being trimmed.
func (d *Dir) claim(root, cache string) (free bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, taken := d.leased[root]; taken {
		return false
	}
	if d.leased == nil {
		d.leased = map[string]string{}
	}
	d.leased[root] = cache
	return true
}

func (d *Dir) unclaim(root string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.leased, root)
}
