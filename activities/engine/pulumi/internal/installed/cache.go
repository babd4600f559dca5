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

// Cache skips a project's install if it would only make again what an earlier install has made.
type Cache struct {
	Store   Store
	Project Project

	// tree is the installed tree that is now in the source, if Close may keep it.
	tree *installedTree
}

// cacheHome is the variable that moves ~/.cache.
const cacheHome = "XDG_CACHE_HOME"

// homeNoise is what the package managers themselves write in the home folder during any install.
var homeNoise = []string{".pulumi", ".npm", ".cache", ".yarnrc", ".yarn", ".bun", ".local/state", ".local/share/pnpm"}

// Provide moves the kept tree into the source if it is still valid, and otherwise calls install.
// The source must be as it was fetched.
func (c *Cache) Provide(ctx context.Context, install func() error) (reused bool, err error) {
	runtime, known := runtimes[c.Project.Runtime]
	if !known || c.Store.Dir == "" {
		return false, install()
	}
	read := func() *manifest.Set {
		return runtime.manifests(c.Store.Root, c.Project.Program).AddEnvironment(c.Project.Program, c.Project.Env)
	}
	manifests, common := read(), c.commonKey(ctx, runtime)
	// uv, pip, poetry and yarn 1 cache a package from the source by its path, which all revisions and objects share. So
	// such a project gets a cache of its own.
	if manifests.FromSource && c.Project.Env[cacheHome] == "" {
		c.Project.Env[cacheHome] = filepath.Join(c.Store.Annex(), ".cache")
	}

	// A pinned project is keyed by its manifests alone, so that its tree outlasts other edits. Any other is keyed by its
	// whole source.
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

	if err := c.Store.clear(); err != nil {
		return false, err
	}
	source, sourceErr := list(c.Store.Root)
	leftHomeAlone := func() bool { return true }
	if manifests.Scripts {
		leftHomeAlone = watchHome(c.Project.Env["HOME"])
	}
	if err := install(); err != nil {
		return false, err
	}
	changes, changesErr := source.changes()
	readable := sourceErr == nil && changesErr == nil && bySource != ""
	if readable && leftHomeAlone() && runtime.complete(c.Store.inSource(changes)) {
		c.tree = c.Store.adopt(bySource, changes)
		if byLock != "" && c.followedLock(manifests, read(), changes) {
			c.tree.Key = byLock
		}
	}
	return false, nil
}

func (c *Cache) restore(runtime runtime, key string) (reused bool, err error) {
	c.tree, err = c.Store.restore(key, runtime.complete)
	return c.tree != nil, err
}

// followedLock reports whether an install chose no version itself, and rewrote no file but those that its key covers.
func (c *Cache) followedLock(before, after *manifest.Set, changes []pathChange) bool {
	return maps.Equal(before.Pins, after.Pins) && !slices.ContainsFunc(changes, func(change pathChange) bool {
		_, covered := before.Files[filepath.Join(c.Store.Root, change.Path)]
		return change.Before && !covered
	})
}

// watchHome returns a function that reports whether the home folder is unchanged. What a script puts there, the next
// run would lack.
func watchHome(home string) (leftAlone func() bool) {
	// The package managers create these parents of their own folders, which must not count as a change.
	for _, name := range []string{".local/share", ".config"} {
		_ = os.MkdirAll(filepath.Join(home, name), 0o700) // At worst, the tree is not kept.
	}
	listing, listErr := list(home, homeNoise...)
	return func() bool {
		changes, err := listing.changes()
		return listErr == nil && err == nil && len(changes) == 0
	}
}

// Close keeps the tree for the next run, unless it contains one of the private files.
func (c *Cache) Close(private ...string) error {
	tree := c.tree
	c.tree = nil
	if tree == nil {
		return nil
	}
	for _, change := range tree.Changes {
		changed := filepath.Join(c.Store.Root, change.Path)
		if slices.ContainsFunc(private, func(file string) bool { return filetree.Within(file, changed) }) {
			return nil
		}
	}
	return c.Store.keep(tree)
}
