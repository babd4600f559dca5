package pathdigest_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/internal/sourcetest"
	"holdfast.dev/holdfast/internal/source/pathdigest"
)

func TestDigestCoversWhatThePathsMatch(t *testing.T) {
	files := sourcetest.Tree{
		"README.md": "", "infra/main.yaml": "", "infra/net/vpc.yaml": "", "infra/net/notes.txt": "", "app/[id]/page": "",
		"lib/util.yaml": "", "infra/lib": "-> ../lib", "lib/loop": "-> ../lib", ".git/HEAD": "", "infra/git": "-> ../.git",
	}
	editable := []string{".git/HEAD", "README.md", "app/[id]/page", "infra/main.yaml", "infra/net/notes.txt", "infra/net/vpc.yaml", "lib/util.yaml"}

	for _, tc := range []struct{ paths, covered []string }{
		{[]string{"."}, editable[1:]},
		{[]string{"./infra/"}, editable[3:]},
		{[]string{"infra/**"}, editable[3:]},
		{[]string{"/README.md", "missing"}, []string{"README.md"}},
		{[]string{"infra/*.yaml"}, []string{"infra/main.yaml"}},
		{[]string{"infra/**/*.yaml"}, []string{"infra/main.yaml", "infra/net/vpc.yaml", "lib/util.yaml"}},
		{[]string{"infra/lib/util.yaml"}, []string{"lib/util.yaml"}},
		{[]string{"app/[id]"}, []string{"app/[id]/page"}},
	} {
		before := digestOf(t, files.Write(t), tc.paths...)
		var covered []string
		for _, name := range editable {
			edited := maps.Clone(files)
			edited[name] = "edited"
			if digestOf(t, edited.Write(t), tc.paths...) != before {
				covered = append(covered, name)
			}
		}
		assert.Equal(t, tc.covered, covered, "%q", tc.paths)
	}
}

func TestDigestChanges(t *testing.T) {
	root := sourcetest.Tree{"a/x": "1", "b": "2"}.Write(t)
	before := digestOf(t, root, "a", "b")
	assert.Equal(t, before, digestOf(t, root, "b", "a/x", "a"), "order and overlap do not count")
	require.NoError(t, os.Mkdir(filepath.Join(root, "a/empty"), 0o755))
	require.NoError(t, os.Chmod(filepath.Join(root, "b"), 0o600))
	assert.Equal(t, before, digestOf(t, root, "a", "b"), "empty folders and the umask do not count")

	assert.NotEqual(t, before, digestOf(t, sourcetest.Tree{"a/y": "1", "b": "2"}.Write(t), "a", "b"), "a rename")
	assert.NotEqual(t, before, digestOf(t, sourcetest.Tree{"a/x": "1"}.Write(t), "a", "b"), "a removal")
	require.NoError(t, os.Chmod(filepath.Join(root, "b"), 0o700))
	assert.NotEqual(t, before, digestOf(t, root, "a", "b"), "an executable bit")
}

func TestDigestDoesNotReadOutsideTheTree(t *testing.T) {
	outside := sourcetest.Tree{"file": "1"}.Write(t)
	root := sourcetest.Tree{"away": "-> " + outside}.Write(t)
	before := digestOf(t, root, "away", "away/*")
	require.NoError(t, os.WriteFile(filepath.Join(outside, "file"), []byte("2"), 0o644))
	assert.Equal(t, before, digestOf(t, root, "away", "away/*"))
}

func TestDigestErrors(t *testing.T) {
	root := sourcetest.Tree{"a": ""}.Write(t)
	for problem, paths := range map[string][]string{
		`none of the paths ["b" "*.go" "a/b"]`: {"b", "*.go", "a/b"},
		`"../a": leads outside`:                {"a", "../a"},
		`"[": syntax error`:                    {"a", "["},
	} {
		_, err := pathdigest.Compute(root, paths)
		assert.ErrorContains(t, err, problem)
	}
}

func digestOf(t *testing.T, root string, paths ...string) string {
	t.Helper()
	sum, err := pathdigest.Compute(root, paths)
	require.NoError(t, err)
	return sum
}
