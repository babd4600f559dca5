package installed

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/manifest"
	"holdfast.dev/holdfast/internal/filetree"
)

// Cache spares a project the installs that would make what an earlier one has made.
type Cache struct {
	Store   Store
	Project Project

	// tree is in the source, and may be kept.
	tree *Tree
}

// cacheHome is the variable that moves ~/.cache.
const cacheHome = "XDG_CACHE_HOME"

// homeNoise is what the tools themselves write in the home during any install.
var homeNoise = []string{".pulumi", ".npm", ".cache", ".yarnrc", ".yarn", ".bun", ".local/state", ".local/share/pnpm"}

// Provide moves the kept tree into the source if it is still right, and otherwise calls install.
// The source must be as it was fetched.
func (c *Cache) Provide(ctx context.Context, install func() error) (reused bool, err error) {
	runtime, known := runtimes[c.Project.Runtime]
	if !known || c.Store.Dir == "" {
		return false, install()
	}
	read := func() *manifest.Set {
		return runtime.manifests(c.Store.Root, c.Project.Program).Heed(c.Project.Program, c.Project.Env)
	}
	manifests, common := read(), c.commonKey(ctx, runtime)
	// uv, pip, poetry and yarn 1 cache a package of the source by its path, which every revision of every object shares.
	if manifests.FromSource && c.Project.Env[cacheHome] == "" {
		c.Project.Env[cacheHome] = filepath.Join(c.Store.Annex(), ".cache")
	}

	var byLock string
	if manifests.Pinned() && !c.Project.HasPackages {
		byLock = digest(common, manifests.Files)
		if reused, err := c.restore(runtime, byLock); reused || err != nil {
			return reused, err
		}
	}
	bySource := c.sourceKey(common)
	if reused, err := c.restore(runtime, bySource); reused || err != nil {
		return reused, err
	}

	if err := c.Store.Clear(); err != nil {
		return false, err
	}
	source, sourceErr := List(c.Store.Root)
	leftHomeAlone := func() bool { return true }
	if manifests.Scripts {
		leftHomeAlone = watchHome(c.Project.Env["HOME"])
	}
	if err := install(); err != nil {
		return false, err
	}
	changes, changesErr := source.Changes()
	if readable := sourceErr == nil && changesErr == nil && bySource != ""; readable && leftHomeAlone() && runtime.complete(c.Store.inSource(changes)) {
		c.tree = c.Store.Adopt(bySource, changes)
		if byLock != "" && c.followedLock(manifests, read(), changes) {
			c.tree.Key = byLock
		}
	}
	return false, nil
}

func (c *Cache) restore(runtime runtime, key string) (reused bool, err error) {
	c.tree, err = c.Store.Restore(key, runtime.complete)
	return c.tree != nil, err
}

// followedLock reports whether an install chose no version itself, and rewrote no file but those that its key covers.
func (c *Cache) followedLock(before, after *manifest.Set, changes []Change) bool {
	return maps.Equal(before.Pins, after.Pins) && !slices.ContainsFunc(changes, func(change Change) bool {
		_, covered := before.Files[filepath.Join(c.Store.Root, change.Path)]
		return change.Before && !covered
	})
}

// watchHome tells whether a script has put anything in the home, which the next run would lack.
func watchHome(home string) (leftAlone func() bool) {
	// The tools make these on the way to their own folders.
	for _, name := range []string{".local/share", ".config"} {
		_ = os.MkdirAll(filepath.Join(home, name), 0o700) // At worst, they count as a script's.
	}
	listing, listErr := List(home, homeNoise...)
	return func() bool {
		changes, err := listing.Changes()
		return listErr == nil && err == nil && len(changes) == 0
	}
}

// Close keeps the tree for the next run, unless it holds one of the private files.
func (c *Cache) Close(private ...string) error {
	tree := c.tree
	c.tree = nil
	if tree == nil {
		return nil
	}
	for _, change := range tree.Changes {
		if slices.ContainsFunc(private, func(file string) bool { return filetree.Within(file, filepath.Join(c.Store.Root, change.Path)) }) {
			return nil
		}
	}
	return c.Store.Keep(tree)
}
