package npmregistry

import (
	"context"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/tarball"
	"holdfast.dev/holdfast/internal/toolchain"
)

// release is one version of a package. Its tarball is in file, or else in archive.
type release struct {
	name, version string
	manifest      map[string]any
	integrity     string
	file          string
	archive       []byte
}

func parseManifest(content []byte) (release, error) {
	var r release
	if err := json.Unmarshal(content, &r.manifest); err != nil {
		return release{}, err
	}
	r.name, _ = r.manifest["name"].(string)
	r.version, _ = r.manifest["version"].(string)
	if r.name == "" || r.version == "" {
		return release{}, errors.New("a package.json needs a name and a version")
	}
	return r, nil
}

var pinned = sync.OnceValues(func() (map[string][]release, error) {
	installed, err := toolchain.NodePackages(context.Background(), os.Stderr)
	if err != nil {
		return nil, err
	}
	packages := map[string][]release{}
	for _, p := range installed {
		content, err := os.ReadFile(p.Manifest)
		if err != nil {
			return nil, err
		}
		r, err := parseManifest(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Manifest, err)
		}
		r.file, r.integrity = p.Tarball, p.Integrity
		packages[r.name] = append(packages[r.name], r)
	}
	return packages, nil
})

// Publish adds a package as its latest version. Its files include a package.json.
func (r *Registry) Publish(files map[string]string) {
	r.t.Helper()
	published, err := parseManifest([]byte(files["package.json"]))
	require.NoError(r.t, err)
	contents := map[string][]byte{}
	for name, content := range files {
		contents["package/"+name] = []byte(content)
	}
	published.archive, err = tarball.PackFiles(contents)
	require.NoError(r.t, err)
	digest := sha512.Sum512(published.archive)
	published.integrity = "sha512-" + base64.StdEncoding.EncodeToString(digest[:])

	r.mu.Lock()
	defer r.mu.Unlock()
	r.packages[published.name] = append(slices.Clone(r.packages[published.name]), published)
}
