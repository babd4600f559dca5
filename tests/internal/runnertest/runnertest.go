// Package runnertest stands in for a worker: it gives jobs to a real runner with real engines, with no cluster.
package runnertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi"
	"holdfast.dev/holdfast/activities/engine/tofu"
	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// A runner must start on the main thread.
func init() { runtime.LockOSThread() }

// Main is the TestMain of a package that calls Run, whose test binary is also the runner. around, if set, runs the tests.
func Main(m *testing.M, around func(run func() int) int) {
	if len(os.Args) == 2 && os.Args[1] == runnerapi.Command {
		if err := runner.Main(map[string]engine.Factory{pulumiopts.Engine: pulumi.New, tofuopts.Engine: tofu.New}); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	if around != nil {
		os.Exit(around(m.Run))
	}
	os.Exit(m.Run())
}

// Run has a runner with that environment do the job, and passes on each message before the result.
func Run(t *testing.T, env []string, job runnerapi.Job, observe func(runnerapi.Message)) (result runnerapi.Result) {
	t.Helper()
	cmd := exec.Command(os.Args[0], runnerapi.Command)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = env, os.Stderr, &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	tell := json.NewEncoder(stdin)
	require.NoError(t, tell.Encode(job))

	lines := bufio.NewScanner(stdout)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		var message runnerapi.Message
		require.NoError(t, json.Unmarshal(lines.Bytes(), &message))
		switch {
		case message.Spawned != 0:
			require.NoError(t, tell.Encode(runnerapi.Update{Recorded: message.Spawned}))
		case message.Result != nil:
			result = *message.Result
		default:
			observe(message)
		}
	}
	require.NoError(t, cmd.Wait())
	return result
}

// RecordCommands changes the PATH in env so that each call of a CLI is written down, and returns what reads the calls.
func RecordCommands(t *testing.T, env []string, cli string) func() string {
	i := slices.IndexFunc(env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	folder, path := t.TempDir(), strings.TrimPrefix(env[i], "PATH=")
	record := filepath.Join(folder, "commands")
	script := fmt.Sprintf("#!/bin/sh\necho \"$@\" >>'%s'\nPATH='%s' exec %s \"$@\"\n", record, path, cli)
	// No fork may have the script open for writing as it is run.
	syscall.ForkLock.RLock()
	err := os.WriteFile(filepath.Join(folder, cli), []byte(script), 0o700)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	env[i] = "PATH=" + folder + string(os.PathListSeparator) + path
	return func() string {
		commands, err := os.ReadFile(record)
		require.NoError(t, err)
		return string(commands)
	}
}
