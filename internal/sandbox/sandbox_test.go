package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Package managers move what they unpack into place, and so does the cache of installed dependencies.
func TestASealedProcessMovesFilesBetweenFolders(t *testing.T) {
	const variable = "SANDBOX_TEST_FOLDER"
	if dir := os.Getenv(variable); dir != "" {
		require.NoError(t, errors.Join(Policy{Read: []string{"/proc"}, Write: []string{dir}}.Enforce(), Seal()))
		require.NoError(t, os.Rename(filepath.Join(dir, "from", "tree"), filepath.Join(dir, "tree")))
		return
	}
	if err := Available(); err != nil {
		t.Skip(err)
	}
	// Confinement is for good, so it is tried in a process of its own.
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "from", "tree"), 0o700))
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"="+dir)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	require.DirExists(t, filepath.Join(dir, "tree"))
}
