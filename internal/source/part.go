package source

import (
	"archive/tar"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
)

// Part is some of a source.
type Part struct {
	// Paths are absolute, and name files and whole folders. Those that do not exist, or lie outside the
	// source, are passed over. The links on the way to them and within them bring what they lead to.
	Paths []string
	// MaxFileBytes, if set, leaves out the files that are larger.
	MaxFileBytes int64
}

// Pack is the function Pack for this part of the source in dir.
func (p Part) Pack(dir string, maxCompressed int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("pack the source: %w", err)
	}
	defer func() { _ = root.Close() }()
	s := newPartEntries(root, p.MaxFileBytes)
	for _, path := range p.Paths {
		if name, err := filepath.Rel(dir, path); err == nil {
			if err := s.add(name); err != nil {
				return nil, fmt.Errorf("pack the source: %w", err)
			}
		}
	}
	return writeArchive(maxCompressed, func(archive *tar.Writer) error {
		for _, name := range slices.Sorted(maps.Keys(s.entries)) {
			if err := packEntry(archive, root, name, s.entries[name]); err != nil {
				return err
			}
		}
		return nil
	})
}

// partEntries collects the entries of a Part, with their types.
type partEntries struct {
	root         *os.Root
	maxFileBytes int64
	entries      map[string]fs.FileMode
	visited      map[string]bool
}

func newPartEntries(root *os.Root, maxFileBytes int64) *partEntries {
	return &partEntries{root: root, maxFileBytes: maxFileBytes, entries: map[string]fs.FileMode{}, visited: map[string]bool{}}
}

// add selects a file or a folder, by its path from the root.
func (s *partEntries) add(name string) error {
	const maxDepth = 256 // A link to a folder within itself makes ever longer names.
	parts := strings.Split(name, "/")
	if s.visited[name] || !filepath.IsLocal(name) || len(parts) > maxDepth || slices.Contains(parts, git.GitDirName) {
		return nil
	}
	s.visited[name] = true
	var info fs.FileInfo
	for i := range parts {
		at := filepath.Join(parts[:i+1]...)
		var err error
		if info, err = s.root.Lstat(at); err != nil {
			return nil //nolint:nilerr // It does not exist.
		}
		if info.Mode().Type() != fs.ModeSymlink {
			continue
		}
		s.entries[at] = fs.ModeSymlink
		target, err := s.root.Readlink(at)
		if err != nil || filepath.IsAbs(target) {
			return err
		}
		return s.add(filepath.Join(filepath.Dir(at), target, filepath.Join(parts[i+1:]...)))
	}
	if name != "." && (info.IsDir() || s.maxFileBytes == 0 || info.Size() <= s.maxFileBytes) {
		s.entries[name] = info.Mode().Type()
	}
	if !info.IsDir() {
		return nil
	}
	children, err := fs.ReadDir(s.root.FS(), name)
	for i := 0; i < len(children) && err == nil; i++ {
		err = s.add(filepath.Join(name, children[i].Name()))
	}
	return err
}
