package backendonly

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// A module is cut where it lies, and not in a copy, since a setting may come from a file such as ../key, or from the name
// of the folder.

// asidePrefix hides a file from the CLI.
const asidePrefix = ".holdfast-aside."

var (
	configFile = regexp.MustCompile(`^[^.].*\.(tf|tofu)(\.json)?$`)
	// ownState has the files of the default backend, and the one that would make the CLI ask for providers.
	ownState = []string{"terraform.tfstate", "terraform.tfstate.backup", "terraform.tfstate.d", ".terraform.lock.hcl"}
)

// CutModule replaces each configuration file in a folder with what Cut leaves of it.
func CutModule(dir string) error {
	_, err := stateSettings.cutModule(dir, nil)
	return err
}

// WithOnlyEncryption calls use while a folder has no backend, no state and no lock file, and only its encryption is
// configured. It then puts everything back.
func WithOnlyEncryption(dir string, use func() error) error {
	aside, err := settings{"encryption"}.cutModule(dir, ownState)
	if err == nil {
		err = use()
		for _, name := range ownState {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	for _, name := range aside {
		err = errors.Join(err, os.Rename(filepath.Join(dir, asidePrefix+name), filepath.Join(dir, name)))
	}
	return err
}

// cutModule sets aside the configuration and the other files, and returns their names. It writes over none, as it may be a link.
func (s settings) cutModule(dir string, others []string) (aside []string, err error) {
	entries, err := os.ReadDir(dir)
	// All are read first, since one may be a link to another.
	cut := map[string][]byte{}
	for _, entry := range entries {
		if name := entry.Name(); configFile.MatchString(name) && !entry.IsDir() {
			content, _ := os.ReadFile(filepath.Join(dir, name)) // Finding the backend has reported an unreadable file.
			cut[name] = s.cut(name, content)
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		content, isConfig := cut[name]
		if !isConfig && !slices.Contains(others, name) {
			continue
		}
		path := filepath.Join(dir, name)
		if err := os.Rename(path, filepath.Join(dir, asidePrefix+name)); err != nil {
			return aside, err
		}
		aside = append(aside, name)
		if isConfig {
			err = errors.Join(err, os.WriteFile(path, content, 0o600))
		}
	}
	return aside, err
}
