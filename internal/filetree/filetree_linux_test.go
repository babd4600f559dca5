package filetree

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// ordinaryFolder returns a folder, and has the kernel check this test's access to files even if it runs as root.
func ordinaryFolder(t *testing.T) string {
	runtime.LockOSThread() // The thread ends with the test.
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	require.NoError(t, unix.Capset(&header, &new([2]unix.CapUserData)[0]))
	return t.TempDir()
}

func TestEmptyTakesAllThatARunCanLeave(t *testing.T) {
	dir := ordinaryFolder(t)
	deep := strings.Repeat(strings.Repeat("x", 200)+"/", 30) + "locked"
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	require.NoError(t, root.MkdirAll(deep+"/left", 0o700))
	require.NoError(t, root.Chmod(deep, 0))
	require.NoError(t, os.Chmod(dir, 0))

	require.NoError(t, Empty(dir))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestCopyCanLeaveOutWhatItMayNotRead(t *testing.T) {
	from, to := ordinaryFolder(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(from, "open"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(from, "closed"), nil, 0))
	require.NoError(t, os.Mkdir(filepath.Join(from, "locked"), 0))
	require.ErrorIs(t, Copy(from, to, Options{}), os.ErrPermission)
	require.NoError(t, Copy(from, to, Options{SkipForbidden: true}))
	assert.FileExists(t, filepath.Join(to, "open"))
}
