package layout

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHomeHasTheImagesFilesAndTheNamespacesCaches(t *testing.T) {
	const plugin = ".pulumi/plugins/resource-aws-v7.0.0"
	image, cache := t.TempDir(), t.TempDir()
	require.NoError(t, os.CopyFS(image, fstest.MapFS{
		".npmrc": {Data: []byte("baked")}, plugin + "/pulumi-resource-aws": {Data: []byte(strings.Repeat("x", maxCopied)), Mode: 0o755},
	}))
	first := t.TempDir()
	require.NoError(t, FillHome(first, image, cache))
	require.NoError(t, os.WriteFile(filepath.Join(first, ".npmrc"), []byte("changed"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(first, ".npm", "package"), nil, 0o600))

	second := t.TempDir()
	require.NoError(t, FillHome(second, image, cache))
	npmrc, err := os.ReadFile(filepath.Join(second, ".npmrc"))
	require.NoError(t, err)
	assert.Equal(t, "baked", string(npmrc))
	assert.FileExists(t, filepath.Join(second, ".npm", "package"))
	assert.DirExists(t, filepath.Join(second, plugin), "Pulumi passes over a plugin whose folder is a link")
	target, err := os.Readlink(filepath.Join(second, plugin, "pulumi-resource-aws"))
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(image, plugin, "pulumi-resource-aws"), target, "a large file is not copied for each run")
}

func TestStateIsKeptOutOfFoldersThatEachRunHasToItself(t *testing.T) {
	for folder, replacedIn := range map[string][]Mode{
		"/": {Container, Namespaces}, "/tmp": {Container, Namespaces}, "/home": {Container, Namespaces}, "/dev/shm/state": {Container, Namespaces},
		"/tmp/state": {Container}, "/home/runner/state": {Container}, "/state": nil, "/tmpstate": nil,
	} {
		for _, mode := range []Mode{Container, Namespaces, Folder} {
			assert.Equal(t, slices.Contains(replacedIn, mode), mode.Replaces(folder), "%s in %s", folder, mode)
		}
	}
}
