// Package manifest reads what package managers read: manifests, lock files and their settings.
// It runs nothing, and passes over a file that it cannot parse, which the installer will report.
package manifest

import (
	"os"
	"path/filepath"
	"slices"
)

// Set is what the manifests of a project say.
type Set struct {
	// Local are the files and folders of the source that they refer to.
	Local []string

	root    string
	visited map[string]bool
}

// Read follows the manifests in dir, and in each folder above it up to root.
func Read(root, dir string) *Set {
	s := &Set{root: root, visited: map[string]bool{}}
	for _, folder := range Lineage(root, dir) {
		s.visit(folder)
	}
	return s
}

// Lineage lists dir and the folders above it, up to root.
func Lineage(root, dir string) (folders []string) {
	for ; Within(root, dir); dir = filepath.Dir(dir) {
		if folders = append(folders, dir); dir == filepath.Dir(dir) {
			break
		}
	}
	return folders
}

// Within reports whether a path is root or lies beneath it.
func Within(root, path string) bool {
	relative, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(relative)
}

func (s *Set) visit(dir string) {
	if s.visited[dir] {
		return
	}
	s.visited[dir] = true
	s.readNode(dir)
	s.readPython(dir)
	s.readGo(dir)
}

// refer notes a path that a manifest in dir names, and follows its own manifests.
func (s *Set) refer(dir, path string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if _, err := os.Stat(path); err != nil || !Within(s.root, path) {
		return
	}
	if !slices.Contains(s.Local, path) {
		s.Local = append(s.Local, path)
	}
	s.visit(path)
}
