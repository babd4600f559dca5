package tarball_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/tarball"
)

func TestPartBringsWhatItsLinksLeadTo(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"envs/prod/main.tf": {}, "envs/prod/bundle": {Data: make([]byte, 11)}, "envs/dev/main.tf": {}, "common/versions.tf": {}, "common/other": {},
	}))
	for link, target := range map[string]string{
		"live": "envs/prod", "envs/prod/versions.tf": "../../common/versions.tf", "envs/prod/loop": "loop/deeper", "envs/prod/out": "../../../elsewhere",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	archive, err := tarball.Part{Paths: []string{filepath.Join(dir, "live"), filepath.Join(dir, "absent"), "/etc"}, MaxFileBytes: 10}.Pack(dir, 0)
	require.NoError(t, err)

	unpacked := t.TempDir()
	require.NoError(t, fetch.Location{Archive: archive}.Fetch(t.Context(), unpacked, 0))
	var names []string
	require.NoError(t, fs.WalkDir(os.DirFS(unpacked), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	assert.Equal(t, []string{"common/versions.tf", "envs/prod/loop", "envs/prod/main.tf", "envs/prod/out", "envs/prod/versions.tf", "live"}, names)
}
