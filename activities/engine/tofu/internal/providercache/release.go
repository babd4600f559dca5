package providercache

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// release is one version of a provider for one platform, as the CLIs name its folder:
// HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
type release string

func releasesIn(folder string) []release {
	names, _ := fs.Glob(os.DirFS(folder), "*/*/*/*/*") // The pattern is valid.
	releases := make([]release, len(names))
	for i, name := range names {
		releases[i] = release(name)
	}
	return releases
}

func (r release) in(folder string) string { return filepath.Join(folder, string(r)) }
func (r release) address() string         { return path.Dir(path.Dir(string(r))) }
func (r release) version() string         { return path.Base(path.Dir(string(r))) }
