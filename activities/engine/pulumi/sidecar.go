package pulumi

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// dropEmptySidecars repairs a folder backend after a kill. The CLI replaces a state or a lock in one step, but rewrites
// the file of attributes beside it in place, and cannot read past an empty one. It does well without.
func (e *Engine) dropEmptySidecars() {
	if !e.backend.isFolder() {
		return
	}
	root, project, stack := filepath.Join(strings.TrimPrefix(e.backend.name, "file://"), ".pulumi"), e.project.Name.String(), path.Base(e.options.Stack.Name)
	for _, folder := range []string{filepath.Join(root, "stacks", project), filepath.Join(root, "locks", "organization", project, stack)} {
		entries, _ := os.ReadDir(folder) // What cannot be repaired, the CLI reports.
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Size() == 0 && strings.HasSuffix(entry.Name(), ".attrs") {
				_ = os.Remove(filepath.Join(folder, entry.Name()))
			}
		}
	}
}
