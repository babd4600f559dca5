package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// asHoldfast makes the test binary act as the real one, so that it can be sent signals.
const asHoldfast = "HOLDFAST_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asHoldfast) != "" {
		main()
	}
	m.Run()
}

func dev(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	if testing.Short() {
		t.Skip("starts Kubernetes and Temporal")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, append([]string{"dev", "--offline", "--without-operator", "--dir", dir}, args...)...)
	cmd.Env = append(os.Environ(), asHoldfast+"=1")
	cmd.Stderr = t.Output()
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// startUntil starts cmd and returns its output up to the line that contains marker.
func startUntil(t *testing.T, cmd *exec.Cmd, marker string) string {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	var output strings.Builder
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		output.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), marker) {
			return output.String()
		}
	}
	require.FailNow(t, "holdfast exited early", output.String())
	return ""
}

// mentioning returns the command lines of the running processes that mention dir.
func mentioning(t *testing.T, dir string) []string {
	t.Helper()
	all, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	assert.NoError(t, err)
	var found []string
	for line := range strings.Lines(string(all)) {
		if strings.Contains(line, dir) {
			found = append(found, line)
		}
	}
	return found
}

func TestDevStopsOnCtrlC(t *testing.T) {
	dir := t.TempDir()
	cmd := dev(t, dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	welcome := startUntil(t, cmd, "Ctrl-C")
	assert.Contains(t, welcome, "Temporal UI  http://127.0.0.1:")
	assert.Contains(t, welcome, ". "+filepath.Join(dir, "env"))
	require.Len(t, mentioning(t, dir), 5, "holdfast and four servers")

	require.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	require.NoError(t, cmd.Wait())
	assert.Empty(t, mentioning(t, dir))
}

func TestKilledDevLeavesNothing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs the parent-death signal")
	}
	dir := t.TempDir()
	cmd := dev(t, dir)
	startUntil(t, cmd, "Ctrl-C")
	require.NoError(t, cmd.Process.Kill())
	assert.Eventually(t, func() bool { return len(mentioning(t, dir)) == 0 }, time.Minute, 50*time.Millisecond)
}

func TestDevExitsWithTheCodeOfItsCommand(t *testing.T) {
	dir := t.TempDir()
	cmd := dev(t, dir, "--", "sh", "-c", "kubectl get namespace holdfast-system && temporal workflow list && exit 7")
	output, _ := cmd.Output()
	assert.Equal(t, 7, cmd.ProcessState.ExitCode())
	assert.Contains(t, string(output), "Active")
	assert.Empty(t, mentioning(t, dir))
}

func TestTerminatedDevStopsTheChildrenOfItsCommand(t *testing.T) {
	dir := t.TempDir()
	cmd := dev(t, dir, "--", "sh", "-c", `tail -f "$KUBECONFIG" >/dev/null & echo started; wait`)
	startUntil(t, cmd, "started")
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.Error(t, cmd.Wait())
	assert.Equal(t, 128+int(syscall.SIGTERM), cmd.ProcessState.ExitCode())
	assert.Empty(t, mentioning(t, dir))
}
