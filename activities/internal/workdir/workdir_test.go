package workdir

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/process"
)

// newDir's namespaces have the UIDs in the map, and those not in it the UID "1".
func newDir(t *testing.T, uids map[string]string) *Dir {
	return &Dir{Path: t.TempDir(), Mode: layout.Folder, MaxCacheBytes: 1 << 20, NamespaceUID: func(_ context.Context, name string) (string, error) {
		if uid, listed := uids[name]; listed {
			return uid, nil
		}
		return "1", nil
	}}
}

func lease(t *testing.T, d *Dir, namespace, uid string) *Lease {
	t.Helper()
	l, err := d.Sandbox(t.Context(), contract.ObjectRef{Namespace: namespace, UID: uid})
	require.NoError(t, err)
	return l
}

func write(t *testing.T, dir, name string, size int) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), make([]byte, size), 0o600))
}

func list(t *testing.T, dir, pattern string) (names []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	require.NoError(t, err)
	for _, path := range paths {
		names = append(names, path[len(dir)+1:])
	}
	return names
}

func TestRemovingLeftoversWaitsForAnEarlierWorkersRunner(t *testing.T) {
	earlier := newDir(t, nil)
	unassigned, stopping := lease(t, earlier, "a", "unassigned"), lease(t, earlier, "a", "stopping")
	require.NoError(t, os.Mkdir(filepath.Join(unassigned.Root, "read-only"), 0o500))
	runner := exec.Command("sleep", "600")
	runner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, runner.Start())
	id, err := process.Identify(runner.Process.Pid)
	require.NoError(t, err)
	require.NoError(t, stopping.Assign(id))

	d := newDir(t, nil)
	d.Path = earlier.Path
	lease(t, d, "a", "own")
	assert.True(t, d.RemoveLeftovers())
	assert.Equal(t, []string{"own", "stopping", "stopping.owner"}, list(t, d.runs(), "*"))
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = d.Sandbox(impatient, contract.ObjectRef{Namespace: "a", UID: "stopping"})
	assert.ErrorIs(t, err, errInUse, "the object's next run does not take the folder from it")

	require.NoError(t, runner.Process.Kill())
	require.Error(t, runner.Wait())
	assert.False(t, d.RemoveLeftovers())
	assert.Equal(t, []string{"own"}, list(t, d.runs(), "*"))
}

func TestDependenciesAreTheObjectsAndDownloadsTheNamespaces(t *testing.T) {
	uids := map[string]string{}
	d := newDir(t, uids)
	first := lease(t, d, "a", "app")
	write(t, first.Paths().Installed(), "module", 1)
	write(t, first.Paths().Cache(), "plugin", 1)
	require.NoError(t, first.Free(true))
	has := func(namespace, uid string, keep bool) []string {
		l := lease(t, d, namespace, uid)
		defer func() { require.NoError(t, l.Free(keep)) }()
		return list(t, l.Paths().Own(), "*/*")
	}

	assert.Equal(t, []string{"cache/plugin"}, has("a", "other", true))
	assert.Empty(t, has("b", "stranger", true))
	assert.Equal(t, []string{"cache/plugin", "installed/module"}, has("a", "app", false))
	assert.Equal(t, []string{"cache/plugin"}, has("a", "app", true), "a destroyed stack keeps nothing")

	uids["a"], uids["b"] = "2", ""
	assert.Empty(t, has("a", "newcomer", true), "a namespace that is made again inherits nothing")
	d.Trim(t.Context())
	assert.Equal(t, []string{"a_2"}, list(t, d.caches(), "*"))
}

func TestLinkLeftByARunTakesNothingFromAnotherNamespace(t *testing.T) {
	d := newDir(t, nil)
	victim := lease(t, d, "victim", "app")
	require.NoError(t, os.Mkdir(filepath.Join(victim.Shared, "installed"), 0o700))
	write(t, victim.Shared, "installed/private", 1)

	nosy := lease(t, d, "nosy", "thief")
	require.NoError(t, os.RemoveAll(nosy.Paths().Own()))
	require.NoError(t, os.Symlink(victim.Shared, nosy.Paths().Own()))
	require.NoError(t, nosy.Free(true))
	assert.Equal(t, []string{"victim_1/shared/installed/private"}, list(t, d.caches(), "*/*/*/*"))
	assert.Empty(t, list(t, d.caches(), "nosy_1/thief"))
}

func TestTrimDropsTheOldestIdleCaches(t *testing.T) {
	d := newDir(t, nil)
	d.MaxCacheBytes = 450
	for age, namespace := range []string{"newest", "older", "old", "busy"} {
		l := lease(t, d, namespace, "of-"+namespace)
		write(t, l.Shared, "plugin", 100)
		write(t, l.Paths().Installed(), "module", 100)
		usedAt := time.Now().Add(-time.Duration(age) * time.Hour)
		if namespace != "busy" {
			require.NoError(t, l.Free(true))
			require.NoError(t, os.Chtimes(l.installed, time.Time{}, usedAt.Add(-time.Second)))
		}
		require.NoError(t, os.Chtimes(l.Shared, time.Time{}, usedAt))
	}
	d.Trim(t.Context())
	assert.Equal(t, []string{"busy_1/shared", "newest_1/of-newest", "newest_1/shared", "older_1/shared"}, list(t, d.caches(), "*/*"))
}

func TestContainerLayoutIsRefusedOutsideItsPod(t *testing.T) {
	assert.ErrorContains(t, newDir(t, nil).CheckContainer(), "as the chart does")
}

func TestCacheThatATrimFoundInUseIsTrimmedWhenItsRunEnds(t *testing.T) {
	d := newDir(t, nil)
	d.MaxCacheBytes = 50
	busy := lease(t, d, "busy", "app")
	write(t, busy.Shared, "plugin", 100)
	d.Trim(t.Context())
	require.NotEmpty(t, list(t, d.caches(), "*"))
	require.NoError(t, busy.Free(true))
	assert.Empty(t, list(t, d.caches(), "*"))
}
