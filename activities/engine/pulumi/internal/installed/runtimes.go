package installed

import (
	"io/fs"
	"os"
	"path/filepath"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/manifest"
)

// runtime is what is known of a language's installs.
type runtime struct {
	manifests func(root, dir string) *manifest.Set
	// version is the command that prints the version of the interpreter or compiler.
	version []string
	// complete reports whether the program can run on these parts and the download caches alone.
	complete func(parts) bool
}

// runtimes has the languages whose installs can be kept, by Pulumi's name for them.
var runtimes = map[string]runtime{
	"nodejs": {manifest.Node, []string{"node", "--version"}, hasNodeModules},
	"python": {manifest.Python, []string{"python3", "--version"}, hasVirtualenv},
	"go":     {manifest.Go, []string{"go", "version"}, always},
	"yaml":   {func(string, string) *manifest.Set { return &manifest.Set{} }, nil, always},
}

func always(parts) bool { return true }

// hasNodeModules is false of yarn's Plug'n'Play, which runs packages from a cache in the home.
func hasNodeModules(tree parts) (found bool) {
	for place := range tree {
		if filepath.Base(place) == ".pnp.cjs" {
			return false
		}
		found = found || filepath.Base(place) == "node_modules"
	}
	return found
}

// hasVirtualenv is false where packages went into the interpreter's own folders, and where
// the interpreter that the virtual environment links to is gone, as may happen to one that uv downloaded.
func hasVirtualenv(tree parts) bool {
	for _, now := range tree {
		for _, pattern := range []string{"pyvenv.cfg", "*/pyvenv.cfg"} {
			marks, _ := fs.Glob(os.DirFS(now), pattern) // The patterns are valid.
			for _, mark := range marks {
				if _, err := os.Stat(filepath.Join(now, filepath.Dir(mark), "bin", "python")); err == nil {
					return true
				}
			}
		}
	}
	return false
}
