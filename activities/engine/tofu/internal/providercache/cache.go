// Package providercache lets runs share unpacked providers, with either CLI and at the same time.
//
// The CLIs unpack into their plugin cache in place, Terraform with no lock, and later trust what they find there. So
// neither is given the shared folder. Each init has a plugin cache of its own, with links to just those shared
// packages that it will accept as they are. What it downloads is moved to the shared folder afterwards, by one rename.
package providercache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Cache is the shared folder.
type Cache string

// Init calls init, which must run that command in the module's folder with the given variables added. origin is from
// OriginOf.
func (c Cache) Init(module, origin string, init func(env map[string]string) error) error {
	private, release, err := c.newPluginCache()
	if err != nil {
		return init(nil) // Without a cache, init still works.
	}
	defer release()

	locks := readLockFile(module)
	if err := c.offer(private, module, origin, locks); err != nil {
		return fmt.Errorf("cannot use the provider cache: %w", err)
	}
	// Without the second variable, the CLIs use a cached package only if a lock file names it. With it, they still
	// compare the package with any checksums that the lock file has.
	initErr := init(map[string]string{"TF_PLUGIN_CACHE_DIR": private, "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE": "true"})
	if err := c.collect(private, module, origin, locks); err != nil && initErr == nil {
		return fmt.Errorf("cannot keep a provider in the cache: %w", err)
	}
	return initErr
}

// newPluginCache makes the folder for one init. It lies within the cache, since a rename cannot cross mounts. Each init
// shares a lock while it has such a folder, so one that can have the lock alone removes what killed runs have left.
func (c Cache) newPluginCache() (folder string, release func(), err error) {
	parent := filepath.Join(string(c), "inits")
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(parent + ".lock")
	if alone, _ := lock.TryLock(); alone {
		_ = os.RemoveAll(parent) // What stays only takes room.
		_ = lock.Unlock()
	}
	if err = errors.Join(lock.RLock(), os.MkdirAll(parent, 0o700)); err == nil {
		folder, err = os.MkdirTemp(parent, "")
	}
	if err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	return folder, func() {
		_ = os.RemoveAll(folder)
		_ = lock.Close()
	}, nil
}

// offer links a package of each release into the plugin cache, if the cache has one that the lock file admits. Offered
// any other, Terraform would fail, and OpenTofu would unpack over it.
func (c Cache) offer(private, module, origin string, locks *lockFile) error {
	for _, r := range releasesIn(c.shared()) {
		checksums := locks.checksums(r)
		p, found := c.find(r, demand{checksums, origin})
		if !found {
			continue
		}
		if err := link(p.files(), r.in(private)); err != nil {
			return err
		}
		if len(checksums) > 0 {
			// The CLI can check an unpacked package only by its h1 checksum, which it would add itself after a download.
			locks.add(r, p.h1())
			// A package that is already installed is hashed once, and one from the plugin cache three times by Terraform.
			_ = link(p.files(), r.in(installed(module))) // The module may have a copy of its own there.
		}
	}
	return locks.save()
}

// collect shares the packages that init has downloaded, and points the module past the plugin cache. The CLI links a
// package into the module only once it is whole and verified, so this holds for an init that failed or was killed too.
func (c Cache) collect(private, module, origin string, locks *lockFile) error {
	for _, r := range releasesIn(installed(module)) {
		used, own := r.in(installed(module)), r.in(private)
		if !sameFolder(used, own) {
			continue
		}
		// A link is one that was offered, or leads into a filesystem mirror.
		target, err := os.Readlink(own)
		if err != nil {
			target, err = c.share(r, own, demand{locks.checksums(r), origin})
		}
		if err != nil {
			return err
		}
		if err := errors.Join(os.Remove(used), link(target, used)); err != nil {
			return err
		}
	}
	return nil
}

func (c Cache) shared() string { return filepath.Join(string(c), "packages") }

// installed is where the CLI looks for a module's providers.
func installed(module string) string { return filepath.Join(module, ".terraform", "providers") }

func link(target, name string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.Symlink(target, name))
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
