// Package sourcetest writes and reads the trees of files that tests of sources use.
package sourcetest

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/tarball"
)

// Mebibyte is the size limit of most tests.
const Mebibyte = 1 << 20

// Tree describes files by path: "-> target" is a symlink, and content that
// begins with "#!" is executable.
type Tree map[string]string

// Write puts the files in a new temporary folder, and returns its path.
func (files Tree) Write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			require.NoError(t, os.Symlink(target, path))
			continue
		}
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		if strings.HasPrefix(content, "#!") {
			require.NoError(t, os.Chmod(path, 0o755))
		}
	}
	return dir
}

// ReadTree returns what is in dir apart from every .git.
func ReadTree(t *testing.T, dir string) Tree {
	t.Helper()
	files := Tree{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		path := filepath.Join(dir, name)
		switch {
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			target, err := os.Readlink(path)
			require.NoError(t, err)
			files[name] = "-> " + target
		case !entry.IsDir():
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			info, err := entry.Info()
			require.NoError(t, err)
			files[name] = string(content)
			require.Equal(t, strings.HasPrefix(files[name], "#!"), info.Mode()&0o100 != 0, "executable bit of %s", name)
		}
		return nil
	}))
	return files
}

// Incompressible returns random content of at least size bytes.
func Incompressible(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return "x" + string(data)
}

// Tarball packs the files.
func Tarball(t *testing.T, files Tree) []byte {
	t.Helper()
	archive, err := tarball.Pack(files.Write(t), 0)
	require.NoError(t, err)
	return archive
}
