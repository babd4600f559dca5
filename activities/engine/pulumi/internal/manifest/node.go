package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

func (s *Set) readNode(dir string) {
	var pkg struct{ Dependencies, DevDependencies map[string]string }
	text, _ := os.ReadFile(filepath.Join(dir, "package.json"))
	_ = json.Unmarshal(text, &pkg)
	for _, dependencies := range []map[string]string{pkg.Dependencies, pkg.DevDependencies} {
		for _, spec := range dependencies {
			if protocol, path, _ := strings.Cut(spec, ":"); protocol == "file" || protocol == "link" {
				s.refer(dir, path)
			}
		}
	}
}
