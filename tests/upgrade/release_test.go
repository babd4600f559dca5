//go:build upgrade

// Package upgrade fills an environment under the last release, and upgrades it to this
// checkout. `make test-upgrade` builds that release and runs the suite.
package upgrade

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

const releasedVersion = "0.1.0"

var releaseDir = flag.String("release", "", "The last release's source, with its controller and worker in bin/.")

func TestMain(m *testing.M) { harness.Main(m) }

// released is a path in the last release's source.
func released(t *testing.T, path string) string {
	t.Helper()
	require.NotEmpty(t, *releaseDir, "run this suite with `make test-upgrade`")
	return filepath.Join(*releaseDir, path)
}

func readReleased(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(released(t, path))
	require.NoError(t, err)
	return string(text)
}

// install applies the CRDs and roles of a source tree, as `helm upgrade` does.
func install(w *harness.World, root string) {
	files := filepath.Join(root, "deploy", "helm", "files")
	for _, dir := range []string{"crds", "rbac"} {
		w.Run("kubectl", "apply", "--namespace="+devenv.Namespace, "--server-side", "--force-conflicts", "--field-manager=holdfast-dev", "-f", filepath.Join(files, dir))
	}
}

// oldProcess is a program of the last release. The environment cannot start it, as it passes today's flags.
type oldProcess struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func startOld(t *testing.T, env *harness.Env, program, account, name string, args ...string) *oldProcess {
	t.Helper()
	log, err := os.Create(env.LogPath(name))
	require.NoError(t, err)
	defer log.Close()
	common := []string{"--namespace=" + devenv.Namespace, "--health-addr=127.0.0.1:0", "--metrics-addr=127.0.0.1:0"}
	p := &oldProcess{cmd: exec.Command(released(t, "bin/"+program), slices.Concat(common, args)...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(env.Environ(), "KUBECONFIG="+env.Kubeconfig(account)), log, log
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Its log tells of a failure.
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // It has exited already, unless the test failed.
		<-p.exited
		if text, _ := os.ReadFile(env.LogPath(name)); t.Failed() {
			t.Logf("%s:\n%s", name, text[max(0, len(text)-4096):])
		}
	})
	return p
}

func startOldController(t *testing.T, env *harness.Env, args ...string) *oldProcess {
	t.Helper()
	return startOld(t, env, "controller", devenv.ControllerAccount, "old-controller", append(args, "--leader-elect=false")...)
}

func startOldWorker(t *testing.T, env *harness.Env, pool string) *oldProcess {
	t.Helper()
	name := "old-worker-" + pool
	// These keep engines offline.
	passed := []string{"PULUMI_SKIP_UPDATE_CHECK", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", "PULUMI_API", "TF_CLI_CONFIG_FILE", "CHECKPOINT_DISABLE",
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED"}
	return startOld(t, env, "worker", devenv.WorkerAccount, name, "--pool="+pool, "--concurrency=32", "--sandbox=false", "--pass-env="+strings.Join(passed, ","),
		"--work-dir="+filepath.Join(env.Dir, name), "--default-backend=file://"+env.StateDir("{namespace}"), "--allow-file-root="+os.TempDir())
}

// terminate begins the process's end, as the deletion of its pod would. A worker drains.
func (p *oldProcess) terminate(t *testing.T) {
	t.Helper()
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
}

func (p *oldProcess) awaitExit(w *harness.World) {
	w.Await(p.cmd.Path+" to exit", func() error {
		select {
		case <-p.exited:
			return nil
		default:
			return harness.Unless(false, "it still runs")
		}
	})
}
