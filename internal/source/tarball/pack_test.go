package tarball_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/internal/sourcetest"
	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/tarball"
)

func unpacked(t *testing.T, archive []byte) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, fetch.Location{Archive: archive}.Fetch(t.Context(), dir, sourcetest.Mebibyte))
	return dir
}

func TestPackRoundTrip(t *testing.T) {
	files := sourcetest.Tree{
		"Pulumi.yaml": "name: x", "bin/run": "#!/bin/sh", "empty": "", ".gitignore": "bin",
		"link": "-> bin/run", "absolute": "-> /no/such/file", strings.Repeat("ü/", 80) + "deep": "1",
	}
	dir := files.Write(t)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "folder"), 0o700))
	archive, err := tarball.Pack(dir, sourcetest.Mebibyte)
	require.NoError(t, err)

	copied := unpacked(t, archive)
	assert.Equal(t, files, sourcetest.ReadTree(t, copied))
	assert.DirExists(t, filepath.Join(copied, "folder"))

	require.NoError(t, os.Chtimes(filepath.Join(copied, "empty"), time.Time{}, time.Unix(1, 0)))
	require.NoError(t, os.Chmod(filepath.Join(copied, "empty"), 0o600))
	again, err := tarball.Pack(copied, sourcetest.Mebibyte)
	require.NoError(t, err)
	assert.Equal(t, archive, again, "times and the umask do not count")
}

func TestPackLeavesOut(t *testing.T) {
	dir := sourcetest.Tree{".git/config": "x", "sub/.git": "gitdir: x", "sub/a.yaml": "1", "sub/b.txt": "2"}.Write(t)

	archive, err := tarball.Pack(dir, 0)
	require.NoError(t, err)
	all := unpacked(t, archive)
	assert.NoDirExists(t, filepath.Join(all, ".git"))
	assert.Equal(t, sourcetest.Tree{"sub/a.yaml": "1", "sub/b.txt": "2"}, sourcetest.ReadTree(t, all))

}

func TestPackStopsAtItsLimit(t *testing.T) {

	_, err := tarball.Pack(sourcetest.Tree{"a": sourcetest.Incompressible(2 * sourcetest.Mebibyte), "b": ""}.Write(t), sourcetest.Mebibyte)
	assert.ErrorIs(t, err, sizelimit.ErrTooLarge)

	_, err = tarball.Pack(sourcetest.Tree{"a": sourcetest.Incompressible(200)}.Write(t), 100)
	assert.ErrorContains(t, err, "limit of 100 bytes", "the bytes flushed at the end count too")
}

func TestPackFiles(t *testing.T) {
	files := map[string][]byte{"Pulumi.yaml": []byte("name: x"), "a/b": []byte("1"), "c": nil, "d": nil}
	archive, err := tarball.PackFiles(files)
	require.NoError(t, err)
	assert.Equal(t, sourcetest.Tree{"Pulumi.yaml": "name: x", "a/b": "1", "c": "", "d": ""}, sourcetest.ReadTree(t, unpacked(t, archive)))
	for range 10 {
		again, err := tarball.PackFiles(files)
		require.NoError(t, err)
		assert.Equal(t, archive, again)
	}
	for _, name := range []string{"", "../a", "/a"} {
		_, err := tarball.PackFiles(map[string][]byte{name: nil})
		assert.ErrorContains(t, err, "not a relative path")
	}
}

func TestUnpackStaysInItsFolder(t *testing.T) {
	parent := sourcetest.Tree{"outside": "untouched"}.Write(t)
	for name, headers := range map[string][]tar.Header{
		"dots":              {{Name: "../outside"}},
		"absolute":          {{Name: filepath.Join(parent, "outside")}},
		"through a symlink": {{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "up/outside"}},
		"onto a symlink":    {{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "../outside"}, {Name: "a"}},
		"hard link":         {{Name: "a", Typeflag: tar.TypeLink, Linkname: "../outside"}, {Name: "a"}},
		"pipe":              {{Name: "a", Typeflag: tar.TypeFifo}},
	} {
		var archive bytes.Buffer
		compressor := gzip.NewWriter(&archive)
		writer := tar.NewWriter(compressor)
		for _, header := range headers {
			require.NoError(t, writer.WriteHeader(&header))
		}
		require.NoError(t, writer.Close())
		require.NoError(t, compressor.Close())
		dir, err := os.MkdirTemp(parent, "")
		require.NoError(t, err)

		assert.Error(t, fetch.Location{Archive: archive.Bytes()}.Fetch(t.Context(), dir, 0), name)
		assert.Equal(t, "untouched", sourcetest.ReadTree(t, parent)["outside"], name)
	}
}

func TestUnpackRefusesABadArchive(t *testing.T) {
	archive := sourcetest.Tarball(t, sourcetest.Tree{"a": sourcetest.Incompressible(1000)})
	fetch := func(archive []byte, limit int64) error {
		return fetch.Location{Archive: archive}.Fetch(t.Context(), t.TempDir(), limit)
	}
	assert.ErrorContains(t, fetch([]byte("plain text, no gzip"), 0), "not a tar.gz")
	assert.ErrorContains(t, fetch(archive[:len(archive)/2], 0), "unexpected EOF")
	assert.ErrorIs(t, fetch(archive, 999), sizelimit.ErrTooLarge)
}
