package pulumi

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/installed"
)

// homeForInstall returns the PULUMI_HOME for `pulumi install`. That command downloads the plugin of each of the
// project's `packages` that its home lacks, even if it then runs a plugin from the PATH. So if the PATH has such a
// plugin, the install gets a private home that links to it. The same link in the namespace's shared home would mislead
// other runs.
func (e *pulumiEngine) homeForInstall() (string, error) {
	shared := e.cli.env["PULUMI_HOME"]
	own := filepath.Join(e.job.Scratch, "install-home")
	plugins := map[string][]string{}
	for _, spec := range e.project.GetPackageSpecs() {
		program := installed.LookPath(e.cli.env["PATH"], "pulumi-resource-"+spec.Source)
		if program != "" && !strings.Contains(spec.Source, "/") {
			plugins["resource-"+spec.Source+"-v"+cmp.Or(strings.TrimPrefix(spec.Version, "v"), "0.0.0")] = []string{program}
		}
	}
	if len(plugins) == 0 {
		return shared, nil
	}

	// The private home needs the shared plugins too. The CLI ignores a link to a plugin's folder, so each file is linked.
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
