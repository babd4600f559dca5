// Package installed keeps the files that an install added to a source, so that the next run need not install again.
//
// A tree is moved and never copied, and its index file is written last and removed first. So whenever a process is
// killed, the store has either a whole tree or none that is trusted.
package installed

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Store keeps one tree of the source in Root. Its folder, Dir, must be on the same mount.
type Store struct{ Root, Dir string }

// installedTree is what an install has changed in the source.
type installedTree struct {
	// Key is a digest of all that decided what the install made.
	Key     string       `json:"key"`
	Changes []pathChange `json:"changes"`
	// Stamp tells whether the tree's files are still as the install left them.
	Stamp string `json:"stamp"`
}

// Annex is a folder that lasts as long as the tree does, for what an install puts outside the source.
func (s Store) Annex() string { return filepath.Join(s.Dir, "annex") }

func (s Store) index() string { return filepath.Join(s.Dir, "tree.json") }

func (s Store) slot(i int) string { return filepath.Join(s.Dir, strconv.Itoa(i)) }

// parts maps the path that each part of a tree has during a run to the path that it has now.
type parts map[string]string

func (s Store) inSource(changes []pathChange) parts {
	all := parts{s.Annex(): s.Annex()}
	for _, change := range changes {
		all[filepath.Join(s.Root, change.Path)] = filepath.Join(s.Root, change.Path)
	}
	return all
}

func (s Store) inStore(changes []pathChange) parts {
	all := parts{s.Annex(): s.Annex()}
	for i, change := range changes {
		all[filepath.Join(s.Root, change.Path)] = s.slot(i)
	}
	return all
}

// adopt returns the tree for changes that are in the source now.
func (s Store) adopt(key string, changes []pathChange) *installedTree {
	return &installedTree{Key: key, Changes: changes, Stamp: stamp(s.inSource(changes))}
}

// restore moves the kept tree into the source, if it has this key, fits there and is complete.
// Otherwise it returns nil. After an error, the source may contain a part of the tree.
func (s Store) restore(key string, complete func(parts) bool) (*installedTree, error) {
	var kept installedTree
	text, _ := os.ReadFile(s.index()) // Without an index there is no tree.
	whole := json.Unmarshal(text, &kept) == nil
	if !whole || kept.Key != key || !s.fits(kept.Changes) || !complete(s.inStore(kept.Changes)) {
		return nil, nil
	}
	if err := os.Remove(s.index()); err != nil {
		return nil, err
	}
	for i, change := range kept.Changes {
		path := filepath.Join(s.Root, change.Path)
		err := os.RemoveAll(path)
		if err == nil && change.After {
			err = os.Rename(s.slot(i), path)
		}
		if err != nil {
			return nil, fmt.Errorf("restoring the installed dependencies: %w", err)
		}
	}
	return &kept, nil
}

// fits reports whether the store has every change, and each changed path of the source is as the install found it.
func (s Store) fits(changes []pathChange) bool {
	root, err := os.OpenRoot(s.Root)
	if err != nil {
		return false
	}
	defer root.Close()
	for i, change := range changes {
		parent, err := root.Stat(filepath.Dir(change.Path))
		if err != nil || !parent.IsDir() || !filepath.IsLocal(change.Path) ||
			exists(filepath.Join(s.Root, change.Path)) != change.Before || exists(s.slot(i)) != change.After {
			return false
		}
	}
	return true
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// clear empties the store.
func (s Store) clear() error {
	if err := os.RemoveAll(s.index()); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.Dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.Dir, entry.Name())))
	}
	return err
}

// keep moves a tree from the source into the store. It drops a tree that the run has changed since the install, as a
// program does that prunes its dependencies to package them.
func (s Store) keep(tree *installedTree) error {
	if stamp(s.inSource(tree.Changes)) != tree.Stamp ||
		slices.ContainsFunc(tree.Changes, func(change pathChange) bool { return change.After && !exists(filepath.Join(s.Root, change.Path)) }) {
		return nil
	}
	for i, change := range tree.Changes {
		if !change.After {
			continue
		}
		if err := os.Rename(filepath.Join(s.Root, change.Path), s.slot(i)); err != nil {
			return err
		}
	}
	text, err := json.Marshal(tree)
	if err != nil {
		return err
	}
	return os.WriteFile(s.index(), text, 0o600) // A half-written index is not valid JSON, and so is not trusted.
}
