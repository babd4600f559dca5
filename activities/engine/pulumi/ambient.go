package pulumi

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/installed"
)

// homeForInstall returns the PULUMI_HOME for an install. The command downloads each of the project's
// `packages` that its home lacks, although it then runs the one on the PATH. So where there is such a one,
// it gets a home of its own that seems to have it. In the namespace's, that would mislead other runs.
func (e *Engine) homeForInstall() (string, error) {
	shared, own := e.cli.env["PULUMI_HOME"], filepath.Join(e.job.Scratch, "install-home")
	plugins := map[string][]string{}
	for _, spec := range e.project.GetPackageSpecs() {
		if program := installed.LookPath(e.cli.env["PATH"], "pulumi-resource-"+spec.Source); program != "" && !strings.Contains(spec.Source, "/") {
			plugins["resource-"+spec.Source+"-v"+cmp.Or(strings.TrimPrefix(spec.Version, "v"), "0.0.0")] = []string{program}
		}
	}
	if len(plugins) == 0 {
		return shared, nil
	}

	// The CLI passes over a link to a plugin's folder, so each of its files is linked.
	folders, _ := os.ReadDir(filepath.Join(shared, "plugins")) // There may be none yet.
	for _, folder := range folders {
		path := filepath.Join(shared, "plugins", folder.Name())
		if _, err := os.Stat(path + ".partial"); err != nil && plugins[folder.Name()] == nil {
			files, _ := os.ReadDir(path) // A lock file has none.
			for _, file := range files {
				plugins[folder.Name()] = append(plugins[folder.Name()], filepath.Join(path, file.Name()))
			}
		}
	}
	var err error
	for name, files := range plugins {
		folder := filepath.Join(own, "plugins", name)
		err = errors.Join(err, os.MkdirAll(folder, 0o700))
		for _, file := range files {
			err = errors.Join(err, os.Symlink(file, filepath.Join(folder, filepath.Base(file))))
		}
	}
	return own, err
}
