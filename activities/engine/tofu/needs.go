package tofu

import (
	"os"
	"path/filepath"
	"regexp"

	"holdfast.dev/holdfast/internal/sandbox"
)

// relativePath matches the start of a string that is a path from the module, as
// in a local module's source or in file("${path.module}/../policy.json").
var relativePath = regexp.MustCompile(`"(?:\$\{path\.(?:module|root|cwd)\}/)?(\.\.?/[^"$\n]*)`)

// needs lists the module's folder, its variable files, and all that it and its local modules name by a relative path.
func (e *tofuEngine) needs() []string {
	needs := []string{e.job.Dir}
	for _, name := range e.options.VarFiles {
		needs = append(needs, filepath.Join(e.job.Root, name))
	}
	read := map[string]bool{}
	for i := 0; i < len(needs); i++ {
		folder, err := filepath.EvalSymlinks(needs[i])
		if err != nil || read[folder] || !sandbox.Within(folder, e.job.Root) {
			continue
		}
		read[folder] = true
		entries, _ := os.ReadDir(folder) // A path that is no folder has no module.
		for _, entry := range entries {
			if configFile.MatchString(entry.Name()) || entry.Name() == moduleTemplate {
				text, _ := os.ReadFile(filepath.Join(folder, entry.Name())) // Init reports an unreadable file.
				for _, match := range relativePath.FindAllSubmatch(text, -1) {
					needs = append(needs, filepath.Join(needs[i], string(match[1])))
				}
			}
		}
	}
	return needs
}
