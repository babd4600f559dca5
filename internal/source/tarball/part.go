package tarball

import (
	"archive/tar"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"holdfast.dev/holdfast/internal/source/sourcetree"
)

// Part selects some of the files of a source.
type Part struct {
	// Paths are absolute, and name files and whole folders. Those that do not exist, or lie outside the source, are
	// ignored. A symlink on the way to a path, or within it, brings its target along.
	Paths []string
	// MaxFileBytes, if set, leaves out the files that are larger.
	MaxFileBytes int64
}

// Pack packs this part of the source in dir, as the function [Pack] does the whole.
func (p Part) Pack(dir string, maxCompressed int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("pack the source: %w", err)
	}
	defer func() { _ = root.Close() }()
	s := sourcetree.NewSelection(root, p.MaxFileBytes)
	for _, path := range p.Paths {
		if name, err := filepath.Rel(dir, path); err == nil {
			if err := s.Add(name); err != nil {
				return nil, fmt.Errorf("pack the source: %w", err)
			}
		}
	}
	return writeArchive(maxCompressed, func(archive *tar.Writer) error {
		for _, name := range slices.Sorted(maps.Keys(s.Entries)) {
			if err := packEntry(archive, root, name, s.Entries[name]); err != nil {
				return err
			}
		}
		return nil
	})
}
