// Package pathdigest digests the files of a source that some paths match, to tell whether a commit changed them.
package pathdigest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/opencontainers/go-digest"

	"holdfast.dev/holdfast/internal/source/sourcetree"
)

// Compute returns "sha256:<hex>" over the names, executable bits and content of
// the files under paths. Each is a file, a folder or a glob relative to root, in
// which "**" spans any number of folders.
//
// A symlink counts together with its target, if that is inside root. Every .git is left out. It is an error if no path
// matches anything. The digest is stored with deployed stacks, so how it is computed must not change.
func Compute(root string, paths []string) (string, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return "", fmt.Errorf("read the source: %w", err)
	}
	tree := selection{root: root, entries: map[string]string{}}
	for _, typed := range paths {
		if err := tree.addPattern(typed); err != nil {
			return "", fmt.Errorf("the path %q: %w", typed, err)
		}
	}
	if len(tree.entries) == 0 {
		return "", fmt.Errorf("none of the paths %q matches anything in the source; they are relative to its root", paths)
	}

	var manifest []byte
	for _, name := range slices.Sorted(maps.Keys(tree.entries)) {
		if description := tree.entries[name]; description != "" {
			manifest = fmt.Appendf(manifest, "%s\x00%s\x00", name, description)
		}
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(manifest)), nil
}

// selection collects the parts of a tree that count towards a digest.
type selection struct {
	root string
	// entries has a description of each selected path. A folder's is empty and does not count, because tarballs carry
	// empty folders and git does not.
	entries map[string]string
}

// search is a folder and how many segments of a pattern remain to match in it.
type search struct {
	folder    string
	remaining int
}

func (s *selection) addPattern(typed string) error {
	pattern, err := sourcetree.CleanPath(typed)
	if err != nil {
		return err
	}
	if pattern == "." {
		return s.add(".")
	}
	return s.match(".", strings.Split(pattern, "/"), map[search]bool{})
}

// match adds what the pattern's segments match below name. seen ends the loops
// that symlinks can make.
func (s *selection) match(name string, segments []string, seen map[search]bool) error {
	if len(segments) == 0 {
		return s.add(name)
	}
	folder, ok := s.follow(name)
	if !ok || seen[search{folder, len(segments)}] {
		return nil
	}
	seen[search{folder, len(segments)}] = true
	if info, err := os.Stat(filepath.Join(s.root, folder)); err != nil || !info.IsDir() {
		return err
	}
	children, err := s.children(folder)
	if err != nil {
		return err
	}

	segment, rest := segments[0], segments[1:]
	if segment == "**" {
		if err := s.match(name, rest, seen); err != nil {
			return err
		}
		segment, rest = "*", segments
	}
	// A name such as "[id]" may be meant literally.
	if _, err := path.Match(segment, ""); err != nil && !slices.Contains(children, segment) {
		return err
	}
	for _, child := range children {
		if matches, _ := path.Match(segment, child); !matches && child != segment {
			continue
		}
		if err := s.match(filepath.Join(name, child), rest, seen); err != nil {
			return err
		}
	}
	return nil
}

// add records name and all that it contains or leads to.
func (s *selection) add(name string) error {
	if _, added := s.entries[name]; added {
		return nil
	}
	info, err := os.Lstat(filepath.Join(s.root, name))
	if err != nil {
		return err
	}
	switch {
	case info.IsDir():
		return s.addFolder(name)
	case info.Mode()&fs.ModeSymlink != 0:
		return s.addLink(name)
	case info.Mode().IsRegular():
		return s.addFile(name, info.Mode())
	default:
		return nil
	}
}

func (s *selection) addFolder(name string) error {
	s.entries[name] = ""
	children, err := s.children(name)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := s.add(filepath.Join(name, child)); err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) addLink(name string) error {
	target, err := os.Readlink(filepath.Join(s.root, name))
	if err != nil {
		return err
	}
	resolved, ok := s.follow(name)
	s.entries[name] = fmt.Sprintf("link %s\x00%s", target, resolved)
	if !ok {
		return nil
	}
	return s.add(resolved)
}

func (s *selection) addFile(name string, mode fs.FileMode) error {
	file, err := os.Open(filepath.Join(s.root, name))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content, err := digest.SHA256.FromReader(file)
	if err != nil {
		return err
	}
	s.entries[name] = fmt.Sprintf("file %o %s", sourcetree.NormalMode(mode), content)
	return nil
}

// follow returns where name leads, unless that is nowhere, outside the tree or
// into a .git.
func (s *selection) follow(name string) (string, bool) {
	resolved, err := sourcetree.ResolveWithin(s.root, name)
	if err != nil || slices.Contains(strings.Split(resolved, "/"), git.GitDirName) {
		return "", false
	}
	return resolved, true
}

func (s *selection) children(folder string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(s.root, folder))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if entry.Name() != git.GitDirName {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}
