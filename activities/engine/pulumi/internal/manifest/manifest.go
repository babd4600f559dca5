// Package manifest reads what package managers read: manifests, lock files and their settings.
// It runs nothing. What it cannot parse counts as unpinned, and is left for the installer to report.
package manifest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/filetree"
)

// Set is what the manifests of one project say.
type Set struct {
	// Files has the content of each manifest, lock file and settings file, by its path.
	Files map[string]string
	// Pins has what each lock file pins, by its path. An install that changes them has chosen versions itself.
	Pins map[string]string
	// Local are the files and folders of the source that the manifests refer to.
	Local []string
	// Scripts says that the install runs code from the source.
	Scripts bool
	// FromSource says that the install takes packages from the source.
	FromSource bool

	root string
	// loose says that a version is left open, or that the project itself is built.
	loose   bool
	visited map[string]bool
}

func newSet(root string) *Set {
	return &Set{root: root, Files: map[string]string{}, Pins: map[string]string{}, visited: map[string]bool{}}
}

// Pinned reports whether Files alone decide what an install makes.
func (s *Set) Pinned() bool { return len(s.Pins) > 0 && !s.loose && !s.Scripts && !s.FromSource }

// pathVariable matches the package managers' variables that may name packages, or a list of them, by a path.
var pathVariable = regexp.MustCompile(`^(PIP|UV)_.*(FIND_LINKS|INDEX|INDEX_URL|CONSTRAINT|REQUIREMENT|OVERRIDE|CONFIG_FILE)$`)

// AddEnvironment notes the packages of the source that the environment of an install in dir names. It returns s.
func (s *Set) AddEnvironment(dir string, env map[string]string) *Set {
	for name, value := range env {
		if pathVariable.MatchString(name) {
			for path := range strings.FieldsSeq(strings.ReplaceAll(value, ",", " ")) {
				s.pythonPackage(dir, path)
			}
		}
	}
	return s
}

// Needs lists what an install in dir reads of the source, whatever its language.
func Needs(root, dir string) (paths []string) {
	for _, s := range []*Set{Node(root, dir), Python(root, dir), Go(root, dir)} {
		paths = append(paths, s.Local...)
		for file := range s.Files {
			paths = append(paths, file)
		}
	}
	return paths
}

// Lineage lists dir and the folders above it, up to root.
func Lineage(root, dir string) (folders []string) {
	for ; filetree.Within(dir, root); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return folders
}

// read adds a file to the set, if it exists.
func (s *Set) read(dir, name string) (content string, found bool) {
	file := filepath.Join(dir, name)
	// Reading a link to a device or a pipe might never end.
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	text, err := os.ReadFile(file)
	s.Files[file] = string(text)
	s.loose = s.loose || err != nil
	return string(text), true
}

// firstVisit reports whether a path is new to the set. It ends the cycles that references can make.
func (s *Set) firstVisit(path string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	first := !s.visited[path]
	s.visited[path] = true
	return first
}

// local resolves a path that a manifest in dir names, and adds it to Local if the source has it.
func (s *Set) local(dir, path string) (resolved string, found bool) {
	resolved = filepath.Clean(path)
	if !filepath.IsAbs(path) {
		resolved = filepath.Join(dir, path)
	}
	if _, err := os.Stat(resolved); err != nil || path == "" || !filetree.Within(resolved, s.root) {
		return "", false
	}
	if !slices.Contains(s.Local, resolved) {
		s.Local = append(s.Local, resolved)
	}
	return resolved, true
}

// foldersWith lists the folders beneath dir that have one of the named files.
func foldersWith(dir string, names ...string) (folders []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil: // The installer cannot read it either.
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case slices.Contains(names, entry.Name()):
			folders = append(folders, filepath.Dir(path))
		}
		return nil
	})
	return folders
}
