package pulumi

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// dropEmptySidecars repairs a folder backend after a kill. The CLI replaces a state or a lock atomically, but rewrites
// the .attrs file beside it in place. It fails on an empty .attrs file, and works without one.
func (e *pulumiEngine) dropEmptySidecars() {
	if !e.backend.isFolder() {
		return
	}
	root := filepath.Join(strings.TrimPrefix(e.backend.name, "file://"), ".pulumi")
	project, stack := e.project.Name.String(), path.Base(e.options.Stack.Name)
	for _, folder := range []string{filepath.Join(root, "stacks", project), filepath.Join(root, "locks", "organization", project, stack)} {
		entries, _ := os.ReadDir(folder) // The CLI reports whatever cannot be repaired.
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Size() == 0 && strings.HasSuffix(entry.Name(), ".attrs") {
				_ = os.Remove(filepath.Join(folder, entry.Name()))
			}
		}
	}
}

// isFolder reports whether the backend is a folder that exists. Such a backend can be read without starting the CLI.
func (b backend) isFolder() bool {
	folder, isFile := strings.CutPrefix(b.name, "file://")
	if !isFile {
		return false
	}
	info, err := os.Stat(folder)
	return err == nil && info.IsDir()
}

// readFolder reads the state of a folder backend without starting the CLI. certain is true if the state is a plain file
// with resources, or is rightly absent. Otherwise the caller must ask the CLI.
func (e *pulumiEngine) readFolder() (s state, certain bool) {
	if !e.backend.isFolder() {
		return s, false
	}
	stacks := filepath.Join(strings.TrimPrefix(e.backend.name, "file://"), ".pulumi", "stacks")
	name := path.Base(e.options.Stack.Name) + ".json"
	file := filepath.Join(stacks, e.project.Name.String(), name)
	// The state may also be compressed, or in an old backend's layout with no folder for each project. The CLI would read
	// the newest of these files.
	for _, other := range []string{file + ".gz", file + ".zst", filepath.Join(stacks, name), filepath.Join(stacks, name+".gz")} {
		if _, err := os.Stat(other); err == nil {
			return s, false
		}
	}
	var stored struct {
		Checkpoint struct {
			Latest state `json:"latest"`
		} `json:"checkpoint"`
	}
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return s, !e.job.StateExpected
	}
	certain = err == nil && json.Unmarshal(text, &stored) == nil && stored.Checkpoint.Latest.populated()
	return stored.Checkpoint.Latest, certain
}
