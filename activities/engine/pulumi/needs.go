package pulumi

import (
	"os"
	"path/filepath"
	"slices"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/manifest"
	"holdfast.dev/holdfast/internal/filetree"
)

// needs lists what the project is known to read of the source.
func (e *pulumiEngine) needs() []string {
	needs := []string{e.job.Dir, e.inProject(e.project.StackConfigDir)}
	for _, folder := range append(e.localPlugins(), e.programDir()) {
		needs = append(append(needs, folder), manifest.Needs(e.job.Root, folder)...)
		// Tools look upwards for workspace manifests, lock files and their own settings.
		for _, above := range slices.Concat(manifest.Lineage(e.job.Root, folder), manifest.Lineage(e.job.Root, e.job.Dir)) {
			entries, _ := os.ReadDir(above) // A folder that does not exist has nothing to keep.
			for _, entry := range entries {
				if !entry.IsDir() {
					needs = append(needs, filepath.Join(above, entry.Name()))
				}
			}
		}
	}
	return outermost(slices.DeleteFunc(needs, func(path string) bool { return !filetree.Within(path, e.job.Root) }))
}

// outermost sorts paths, and drops those that lie within another.
func outermost(paths []string) (kept []string) {
	slices.Sort(paths)
	for _, path := range paths {
		if !slices.ContainsFunc(kept, func(outer string) bool { return filetree.Within(path, outer) }) {
			kept = append(kept, path)
		}
	}
	return kept
}

// inProject resolves a path of the project file.
func (e *pulumiEngine) inProject(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(e.job.Dir, path)
}

// programDir is the folder that the project's `main` names, or the folder of the file that it names.
func (e *pulumiEngine) programDir() string {
	main := e.inProject(e.project.Main)
	if info, err := os.Stat(main); err == nil && !info.IsDir() {
		return filepath.Dir(main)
	}
	return main
}

// localPlugins lists the plugins and packages that the project names by their path.
func (e *pulumiEngine) localPlugins() (paths []string) {
	for _, spec := range e.project.GetPackageSpecs() {
		if _, err := os.Stat(e.inProject(spec.Source)); err == nil {
			paths = append(paths, e.inProject(spec.Source))
		}
	}
	if plugins := e.project.Plugins; plugins != nil {
		for _, plugin := range slices.Concat(plugins.Providers, plugins.Languages, plugins.Analyzers) {
			paths = append(paths, e.inProject(plugin.Path))
		}
	}
	return paths
}
