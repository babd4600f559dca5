package tofu

import (
	"path/filepath"
	"regexp"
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
	view, read := e.runFiles(), map[string]bool{}
	for i := 0; i < len(needs); i++ {
		folder, err := view.resolve(needs[i])
		if err != nil || read[folder] || !view.within(folder, e.job.Root) {
			continue
		}
		read[folder] = true
		for _, name := range view.list(folder) {
			if configFile.MatchString(name) {
				text, _ := view.read(filepath.Join(folder, name)) // Init reports an unreadable file.
				for _, match := range relativePath.FindAllSubmatch(text, -1) {
					needs = append(needs, filepath.Join(needs[i], string(match[1])))
				}
			}
		}
	}
	return needs
}
