package devenv

import (
	"context"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience, tick = time.Minute, 10 * time.Millisecond

// script supervises a shell script, which says that it is ready with `touch $$`.
func script(t *testing.T, body string) *Process {
	t.Helper()
	e := &Environment{Dir: t.TempDir(), progress: log.New(io.Discard, "", 0)}
	require.NoError(t, os.Mkdir(e.path("logs"), 0o700))
	var p *Process
	p = e.supervise(spec{
		name: "script", path: "/bin/sh", args: []string{"-c", body}, quit: syscall.SIGKILL,
		ready: func(context.Context) error {
			_, err := os.Stat(e.path(strconv.Itoa(p.PID())))
			return err
		},
	})
	t.Cleanup(func() { assert.NoError(t, p.retire()) })
	return p
}

func readPID(t *testing.T, path string) int {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(content)))
	require.NoError(t, err)
	return pid
}

// gone counts a zombie too, as a container may have no init to reap orphans.
func gone(pid int) bool {
	return syscall.Kill(pid, 0) != nil || inState(pid, "Z")
}

func inState(pid int, letter string) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return strings.HasPrefix(strings.TrimSpace(string(state)), letter)
}

func TestDeadProcessIsRestartedWithoutItsChildren(t *testing.T) {
	p := script(t, `echo born; sleep 600 & echo $! > child; touch $$; wait`)
	require.NoError(t, p.Start(t.Context()))
	first, child := p.PID(), readPID(t, filepath.Join(p.spec.dir, "child"))
	assert.Equal(t, first, readPID(t, p.spec.pidPath))

	require.NoError(t, p.Signal(syscall.SIGKILL))
	require.NoError(t, p.WaitReady(t.Context()))
	assert.NotEqual(t, first, p.PID())
	assert.Equal(t, p.PID(), readPID(t, p.spec.pidPath))
	assert.Equal(t, "born\nborn", tail(p.LogPath()))
	assert.Eventually(t, func() bool { return gone(child) }, patience, tick)
}

func TestStoppedProcessStaysDownUntilStarted(t *testing.T) {
	p := script(t, `trap exit TERM; touch $$; sleep 600 & wait`)
	require.NoError(t, p.Start(t.Context()))
	require.NoError(t, p.Signal(syscall.SIGSTOP))
	require.Eventually(t, func() bool { return inState(p.PID(), "T") }, patience, tick)
	require.NoError(t, p.Stop(syscall.SIGTERM))

	assert.Never(t, func() bool { return p.PID() != 0 }, 3*minRestartDelay, tick)
	assert.NoFileExists(t, p.spec.pidPath)
	require.ErrorContains(t, p.Signal(syscall.SIGTERM), "not running")
	require.ErrorContains(t, p.WaitReady(t.Context()), "it is stopped")

	require.NoError(t, p.Start(t.Context()))
	require.NoError(t, p.retire())
	require.ErrorContains(t, p.Start(t.Context()), "has stopped")
}

func TestStopCancelsAPendingRestart(t *testing.T) {
	p := script(t, `touch $$; exec sleep 600`)
	require.NoError(t, p.Start(t.Context()))
	require.NoError(t, p.Signal(syscall.SIGKILL))
	require.NoError(t, p.Stop(syscall.SIGKILL))
	assert.Never(t, func() bool { return p.PID() != 0 }, 3*minRestartDelay, tick)
}

func TestStubbornProcessIsKilled(t *testing.T) {
	p := script(t, `trap '' TERM; touch $$; exec sleep 600`)
	p.spec.grace = 50 * time.Millisecond
	require.NoError(t, p.Start(t.Context()))
	pid := p.PID()
	require.ErrorContains(t, p.Stop(syscall.SIGTERM), "was killed")
	assert.True(t, gone(pid))
}

func TestCrashLoopQuotesTheLog(t *testing.T) {
	err := script(t, `echo "unknown flag --frob" >&2; exit 2`).Start(t.Context())
	require.ErrorContains(t, err, "keeps exiting")
	require.ErrorContains(t, err, "unknown flag --frob")
}

func TestReservedPortIsFreeOnlyForItsOwner(t *testing.T) {
	var owner, other portPool
	defer owner.free()
	defer other.free()
	var p port
	require.NoError(t, owner.reserve(&p))
	require.Error(t, other.take(p), "reserved")

	listener, err := net.Listen("tcp", p.addr())
	require.NoError(t, err)
	defer func() { assert.NoError(t, listener.Close()) }()
	owner.free()
	require.Error(t, other.take(p), "listened on")
}
