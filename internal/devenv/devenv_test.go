package devenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/toolchain"
)

func start(t *testing.T, opts Options) *Environment {
	t.Helper()
	e, err := Start(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Stop()) })
	return e
}

// sh runs a script in the environment.
func sh(e *Environment, script string) (string, error) {
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Env, cmd.Dir = e.Environ(), e.Dir
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func mustSh(t *testing.T, e *Environment, script string) string {
	t.Helper()
	output, err := sh(e, script)
	require.NoError(t, err, "%s\n%s", script, output)
	return output
}

// ownPulumi gives the user a provider on the PATH, and there a link to a Pulumi that is installed elsewhere.
func ownPulumi(t *testing.T) (onPath, installed string) {
	t.Helper()
	onPath = t.TempDir()
	installed, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, file := range []string{onPath + "/pulumi-resource-own", installed + "/pulumi", installed + "/pulumi-language-yaml", installed + "/pulumi-language-own"} {
		require.NoError(t, os.WriteFile(file, []byte("#!/bin/sh\nexit 1\n"), 0o700))
	}
	require.NoError(t, os.Symlink(installed+"/pulumi", onPath+"/pulumi"))
	t.Setenv("PATH", onPath+":"+os.Getenv("PATH"))
	t.Setenv(toolchain.FromPathVariable, "")
	return onPath, installed
}

func TestEnvironment(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Kubernetes and Temporal")
	}
	t.Setenv("PULUMI_ACCESS_TOKEN", "the-user's-own")
	onPath, installed := ownPulumi(t)
	opts := Options{Dir: filepath.Join(t.TempDir(), "it's here"), Offline: true, WithoutOperator: true, Progress: t.Output()}
	e := start(t, opts)
	const startWorkflow = "temporal workflow start --type T --task-queue q --workflow-id kept"
	const describeWorkflow = "temporal workflow describe --workflow-id kept"

	t.Run("refuses a second start", func(t *testing.T) {
		_, err := Start(t.Context(), opts)
		require.ErrorIs(t, err, ErrInUse)
		assert.FileExists(t, e.EnvFile())
	})

	t.Run("hides the user's logins", func(t *testing.T) {
		assert.NotContains(t, mustSh(t, e, "env"), "the-user's-own")
		loaded := mustSh(t, e, `export PULUMI_ACCESS_TOKEN=mine KUBECONFIG=mine; . ./env; env; pulumi whoami --verbose`)
		assert.NotContains(t, loaded, "=mine")
		assert.Contains(t, loaded, "KUBECONFIG="+e.Kubeconfig(Admin))
		assert.Contains(t, loaded, "Backend URL: file://"+e.StateDir("default"))
	})

	t.Run("gives the operator its own roles only", func(t *testing.T) {
		for _, account := range []string{ControllerAccount, WorkerAccount} {
			kubectl := "kubectl --kubeconfig " + ShellQuote(e.Kubeconfig(account))
			assert.Contains(t, mustSh(t, e, kubectl+" auth whoami"), "system:serviceaccount:"+Namespace+":"+account)
			assert.Equal(t, "yes", mustSh(t, e, kubectl+" auth can-i get secrets -n "+Namespace))
			assert.Equal(t, "no", mustSh(t, e, kubectl+" auth can-i create clusterrolebindings -A || true"))
		}
		mustSh(t, e, "kubectl get stacks")
	})

	t.Run("points every download at its closed port", func(t *testing.T) {
		closed := mustSh(t, e, "echo $AWS_ENDPOINT_URL")
		assert.Equal(t, strings.Repeat(closed+" ", 4)+".*="+closed,
			mustSh(t, e, `echo $NPM_CONFIG_REGISTRY $PIP_INDEX_URL $GOPROXY $PULUMI_API "$PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"`))
	})

	t.Run("fills the built-in roles", func(t *testing.T) {
		for _, role := range []string{"admin", "edit", "view"} {
			mustSh(t, e, "kubectl create rolebinding "+role+" --clusterrole="+role+" --user="+role+"; "+
				"kubectl wait clusterrole/"+role+" --for=jsonpath={.rules[0].verbs[0]} --timeout=20s")
			assert.Equal(t, "yes", mustSh(t, e, "kubectl auth can-i list configmaps --as="+role))
		}
	})

	t.Run("finds the user's plugins, and runs the pinned CLI", func(t *testing.T) {
		assert.Equal(t, e.Path("pulumi"), mustSh(t, e, "command -v pulumi"))
		assert.Equal(t, e.Path("pulumi-language-yaml"), mustSh(t, e, "command -v pulumi-language-yaml"))
		assert.Equal(t, filepath.Join(onPath, "pulumi-resource-own"), mustSh(t, e, "command -v pulumi-resource-own"))
		assert.Equal(t, filepath.Join(installed, "pulumi-language-own"), mustSh(t, e, "command -v pulumi-language-own"))
	})

	t.Run("collects garbage and deletes namespaces", func(t *testing.T) {
		mustSh(t, e, `
			kubectl create namespace doomed
			kubectl -n doomed wait --for=create serviceaccount/default --timeout=1m
			kubectl -n doomed create configmap owner
			kubectl -n doomed delete configmap owner --cascade=foreground --timeout=1m
			kubectl delete namespace doomed --timeout=1m`)
	})

	t.Run("keeps data through crashes", func(t *testing.T) {
		mustSh(t, e, "kubectl create configmap kept; "+startWorkflow)
		for _, p := range []*Process{e.Temporal, e.APIServer} {
			require.NoError(t, p.Signal(syscall.SIGKILL))
			require.NoError(t, p.WaitReady(t.Context()))
		}
		assert.Equal(t, e.Temporal.PID(), readPID(t, e.path("temporal.pid")))
		mustSh(t, e, "kubectl get configmap kept; "+describeWorkflow)
	})

	pids := []int{e.etcd.PID(), e.APIServer.PID(), e.controllerManager.PID(), e.Temporal.PID()}
	require.NoError(t, e.Stop())
	for _, pid := range pids {
		assert.True(t, gone(pid), "process %d", pid)
	}
	assert.NoFileExists(t, e.EnvFile())
	e = start(t, opts)

	t.Run("keeps data through a new start", func(t *testing.T) {
		mustSh(t, e, "kubectl get configmap kept; "+describeWorkflow)
	})

	t.Run("empties Temporal", func(t *testing.T) {
		require.ErrorContains(t, e.EmptyTemporal(), "stop Temporal")
		require.NoError(t, e.Temporal.Stop(syscall.SIGKILL))
		require.NoError(t, e.EmptyTemporal())
		require.NoError(t, e.Temporal.Start(t.Context()))
		output, err := sh(e, describeWorkflow)
		require.Error(t, err)
		assert.Contains(t, output, "not found")
	})
}

func TestFailedStartLeavesNothingRunning(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Kubernetes and Temporal")
	}
	opts := Options{Dir: t.TempDir(), Offline: true, WithoutOperator: true, TemporalArgs: []string{"--frob"}}
	for range 2 { // The second would be refused if the first had kept the folder.
		_, err := Start(t.Context(), opts)
		require.ErrorContains(t, err, "unknown flag: --frob")
		pidFiles, err := filepath.Glob(filepath.Join(opts.Dir, "*.pid"))
		require.NoError(t, err)
		assert.Empty(t, pidFiles)
	}
}

func TestMissingOperatorIsReportedBeforeAnyWork(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "env")
	_, err := Start(t.Context(), Options{Dir: dir, BinDir: t.TempDir(), Offline: true})
	require.ErrorContains(t, err, "make build")
	assert.NoDirExists(t, dir)
}
