package manifest

import (
	"path/filepath"

	"golang.org/x/mod/modfile"
)

// Go reads the module and the workspace of the program in dir. They are never
// pinned: the install is `go mod tidy`, which follows the program's imports.
func Go(root, dir string) *Set {
	s := newSet(root)
	inModule := false
	for _, folder := range Lineage(root, dir) {
		if !inModule && s.module(folder) {
			inModule = true
			s.local(folder, ".") // The program may import any package of its module.
		}
		text, _ := s.read(folder, "go.work")
		if work, err := modfile.ParseWork(filepath.Join(folder, "go.work"), []byte(text), nil); err == nil {
			for _, use := range work.Use {
				s.localModule(folder, use.Path)
			}
			s.replacements(folder, work.Replace)
		}
	}
	return s
}

func (s *Set) module(dir string) (found bool) {
	text, found := s.read(dir, "go.mod")
	if module, err := modfile.Parse(filepath.Join(dir, "go.mod"), []byte(text), nil); err == nil && s.firstVisit(dir) {
		s.replacements(dir, module.Replace)
	}
	return found
}

func (s *Set) replacements(dir string, replacements []*modfile.Replace) {
	for _, replace := range replacements {
		if modfile.IsDirectoryPath(replace.New.Path) {
			s.localModule(dir, replace.New.Path)
		}
	}
}

func (s *Set) localModule(dir, path string) {
	if folder, found := s.local(dir, path); found {
		s.module(folder)
	}
}
