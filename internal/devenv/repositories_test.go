package devenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheExamplesBecomeARepositoryOnce(t *testing.T) {
	assert.Empty(t, FindExamples(t.TempDir()))
	e := &Environment{Dir: t.TempDir(), opts: Options{Examples: FindExamples("../../bin")}}
	require.NoError(t, e.defineExamples())
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Env = e.RepositoryDir("examples"), []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	assert.Contains(t, git("ls-tree", "-r", "--name-only", "main"), "terraform/network/main.tf\n")
	assert.Empty(t, git("status", "--porcelain"))

	require.NoError(t, os.WriteFile(filepath.Join(e.RepositoryDir("examples"), "mine"), nil, 0o600))
	require.NoError(t, e.defineExamples())
	assert.Equal(t, "?? mine\n", git("status", "--porcelain"))
}

func TestRepositoriesAreServedWithoutTheExamples(t *testing.T) {
	e := &Environment{Dir: t.TempDir()}
	require.NoError(t, e.defineExamples())
	controller, _ := e.repositoryArgs()
	assert.Equal(t, []string{"--git-mirror=" + repositoriesURL + "=" + e.RepositoryDir("") + "/"}, controller)
	assert.DirExists(t, e.RepositoryDir(""))
}
