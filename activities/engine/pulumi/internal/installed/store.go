// Package installed keeps what an install made of a source, so that the next run need not install again.
//
// A tree is moved and never copied, and its record is written last and removed first. So
// whenever a process is killed, the store holds either a whole tree or none that is trusted.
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

// Tree is what an install has changed in the source.
type Tree struct {
	// Key stands for all that decided what the install made.
	Key     string   `json:"key"`
	Changes []Change `json:"changes"`
	// Stamp tells whether its files are as the install left them.
	Stamp string `json:"stamp"`
}

// Annex is a folder that lasts as long as the tree does, for what an install puts outside the source.
func (s Store) Annex() string { return filepath.Join(s.Dir, "annex") }

func (s Store) record() string { return filepath.Join(s.Dir, "tree.json") }

func (s Store) slot(i int) string { return filepath.Join(s.Dir, strconv.Itoa(i)) }

// parts says where each part of a tree is now, by the place that it has during a run.
type parts map[string]string

func (s Store) inSource(changes []Change) parts {
	all := parts{s.Annex(): s.Annex()}
	for _, change := range changes {
		all[filepath.Join(s.Root, change.Path)] = filepath.Join(s.Root, change.Path)
	}
	return all
}

func (s Store) inStore(changes []Change) parts {
	all := parts{s.Annex(): s.Annex()}
	for i, change := range changes {
		all[filepath.Join(s.Root, change.Path)] = s.slot(i)
	}
	return all
}

// Adopt describes changes that are in the source now.
func (s Store) Adopt(key string, changes []Change) *Tree {
	return &Tree{Key: key, Changes: changes, Stamp: stamp(s.inSource(changes))}
}

// Restore moves the kept tree into the source, if it has this key, fits there and is complete.
// Otherwise it returns nil. After an error, the source may hold a part of the tree.
func (s Store) Restore(key string, complete func(parts) bool) (*Tree, error) {
	var kept Tree
	text, _ := os.ReadFile(s.record()) // No record is no tree.
	if whole := json.Unmarshal(text, &kept) == nil; !whole || kept.Key != key || !s.fits(kept.Changes) || !complete(s.inStore(kept.Changes)) {
		return nil, nil
	}
	if err := os.Remove(s.record()); err != nil {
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

// fits reports whether the store has every change, and the source is, at each, as the install found it.
func (s Store) fits(changes []Change) bool {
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

// Clear empties the store.
func (s Store) Clear() error {
	if err := os.RemoveAll(s.record()); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.Dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.Dir, entry.Name())))
	}
	return err
}

// Keep moves a tree out of the source. It keeps none that the run has since changed,
// as a program does that prunes its dependencies to package them.
func (s Store) Keep(tree *Tree) error {
	if stamp(s.inSource(tree.Changes)) != tree.Stamp ||
		slices.ContainsFunc(tree.Changes, func(change Change) bool { return change.After && !exists(filepath.Join(s.Root, change.Path)) }) {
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
	return os.WriteFile(s.record(), text, 0o600) // A part of it is not JSON.
}
