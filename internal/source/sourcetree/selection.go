package sourcetree

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
)

// Selection collects files, folders and symlinks of a source, together with all that the symlinks lead to. It leaves
// out every .git.
type Selection struct {
	root         *os.Root
	maxFileBytes int64
	// Entries has the type of each selected path.
	Entries map[string]fs.FileMode
	// Visited has every path that was added or led to, whether or not it exists.
	Visited map[string]bool
}

// NewSelection returns an empty selection. A maxFileBytes above zero leaves out the files that are larger.
func NewSelection(root *os.Root, maxFileBytes int64) *Selection {
	return &Selection{root: root, maxFileBytes: maxFileBytes, Entries: map[string]fs.FileMode{}, Visited: map[string]bool{}}
}

// Add selects a file or a whole folder, by its path from the root. A path that is missing or outside the root is
// ignored.
func (s *Selection) Add(name string) error {
	const maxDepth = 256 // A link to a folder within itself makes ever longer names.
	parts := strings.Split(name, "/")
	if s.Visited[name] || !filepath.IsLocal(name) || len(parts) > maxDepth || slices.Contains(parts, git.GitDirName) {
		return nil
	}
	s.Visited[name] = true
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
		s.Entries[at] = fs.ModeSymlink
		target, err := s.root.Readlink(at)
		if err != nil || filepath.IsAbs(target) {
			return err
		}
		return s.Add(filepath.Join(filepath.Dir(at), target, filepath.Join(parts[i+1:]...)))
	}
	if name != "." && (info.IsDir() || s.maxFileBytes == 0 || info.Size() <= s.maxFileBytes) {
		s.Entries[name] = info.Mode().Type()
	}
	if !info.IsDir() {
		return nil
	}
	children, err := fs.ReadDir(s.root.FS(), name)
	for i := 0; i < len(children) && err == nil; i++ {
		err = s.Add(filepath.Join(name, children[i].Name()))
	}
	return err
}
