package sourcetree_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/internal/sourcetest"
	"holdfast.dev/holdfast/internal/source/sourcetree"
)

func TestSubdir(t *testing.T) {
	root := sourcetest.Tree{"dir/sub/a": "", "alias": "-> dir/sub", "up": "-> ..", "away": "-> " + t.TempDir()}.Write(t)
	for typed, want := range map[string]string{
		"": "", ".": "", "/": "", "./": "", "dir": "dir", "./dir/": "dir", "/dir": "dir", "dir//sub/..": "dir", "alias": "dir/sub",
	} {
		got, err := sourcetree.Subdir(root, typed)
		require.NoError(t, err, typed)
		assert.Equal(t, filepath.Join(root, want), got, typed)
	}
	for typed, problem := range map[string]string{
		"..": "outside", "/../x": "outside", "dir/../..": "outside", "up": "outside", "away": "outside",
		"nope": `no folder "nope"`, "dir/sub/a/b": "no folder", "dir/sub/a": "is a file",
	} {
		_, err := sourcetree.Subdir(root, typed)
		assert.ErrorContains(t, err, problem, typed)
	}
}
