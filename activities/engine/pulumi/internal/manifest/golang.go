package manifest

import (
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

func (s *Set) readGo(dir string) {
	text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
	if module, err := modfile.Parse("go.mod", text, nil); err == nil {
		for _, replace := range module.Replace {
			if modfile.IsDirectoryPath(replace.New.Path) {
				s.refer(dir, replace.New.Path)
			}
		}
	}
}
