package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// asOrdinaryUser starts an environment whose worker is not root and has no capability, whoever runs the
// test. It gets that from two user namespaces, the outer of which says how many more there may be.
func asOrdinaryUser(t *testing.T, withUserNamespaces bool, options devenv.Options) *harness.World {
	unshare, err := exec.LookPath("unshare")
	require.NoError(t, err)
	limit := 1
	if withUserNamespaces {
		limit = 1000
	}
	options.WorkerPrefix = []string{unshare, "--map-root-user", "sh", "-c",
		fmt.Sprintf(`echo %d >/proc/sys/user/max_user_namespaces && exec unshare --map-user=4242 --map-group=4242 "$@"`, limit), "sh"}
	return harness.Isolated(t, options)
}

func TestLayoutWithUserNamespaces(t *testing.T) {
	image := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(image, ".npmrc"), []byte("baked\n"), 0o600))
	w := asOrdinaryUser(t, true, devenv.Options{
		WorkerArgs: []string{"--image-home=" + image},
		WorkerEnv:  []string{"GOPRIVATE=corp.example", "NPM_CONFIG_TOKEN=the-pools-own", "PIP_EXTRA_INDEX_URL=https://me:the-pools-own@corp.example"},
	})
	assert.Equal(t, "/share/source/infra", testStablePath(t, w))
	t.Run("daemon", func(t *testing.T) { testDaemonEndsWithItsRun(t, w.With(t)) })

	t.Run("Stack", func(t *testing.T) {
		w := w.With(t)
		w.Run("kubectl", "create", "serviceaccount", "deployer")
		printed := scriptedStack(t, w, "looks", `echo "home $HOME $(getent passwd "$(id -u)" | cut -d: -f1,3,6) $(cat ~/.npmrc)"
echo "workspace $(readlink /share/workspace)"
echo "fresh $(ls -A /dev/shm /tmp/left ~/left 2>/dev/null | grep -c left)"
touch /tmp/left /dev/shm/left ~/left && echo changed >~/.npmrc && exec 3<>/dev/ptmx && echo writable
echo "account $(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace)"
env | grep =/ | sort; env | grep -e ^GOPRIVATE -e ^KUBECONFIG -e the-pools-own`, func(s *spec) { s.ServiceAccountName = "deployer" })
		w.AwaitRuns("looks", 1)
		first := printed()
		assert.Subset(t, strings.Split(first, "\n"), []string{
			"home /home/pulumi pulumi:1000:/home/pulumi baked", "workspace /share/source", "fresh 0", "writable", "account " + w.Namespace, "GOPRIVATE=corp.example",
		})
		assert.NotContains(t, first, "KUBECONFIG")
		assert.NotContains(t, first, "the-pools-own")
		assert.NotContains(t, first, filepath.Join(w.Dir, "worker"))

		w.Annotate("looks", "reconcile.fluxcd.io/requestedAt", "again")
		w.AwaitRuns("looks", 2)
		assert.Equal(t, first, printed())
	})

	t.Run("Terraform", func(t *testing.T) {
		w := w.With(t)
		w.Secret("ssh", map[string]string{"config": "Port 47122\n"})
		w.Terraform("app", `resource "terraform_data" "it" {
  input = abspath(path.module)
  provisioner "local-exec" { command = "touch /tmp/bundle.zip && ssh -G host | grep -x 'port 47122'" }
}
output "seen" { value = "${terraform_data.it.input} ${pathexpand("~")} ${file("/home/runner/.ssh/config")}" }`, func(s *tfSpec) {
			s.FileMappings = []terraformv1.FileMapping{{SecretRef: terraformv1.SecretKeyReference{Name: "ssh", Key: "config"}, Location: "home", Path: ".ssh/config"}}
			s.WriteOutputsToSecret = &holdfastv1.OutputsSecret{Name: "outputs"}
		})
		w.AwaitReady(tfApp)
		assert.Equal(t, "/tmp/"+w.Namespace+"-app /home/runner Port 47122\n", w.SecretData("outputs")["seen"])
	})

	t.Run("denials", func(t *testing.T) {
		w := w.With(t)
		w.Terraform("writes", provisioned("touch /usr/local/bin/tool"))
		w.AwaitReason("terraform/writes", "TFExecApplyFailed", "The sandbox does not let a run write /usr/local/bin/tool", "spec.isolation")
		w.Terraform("reads", provisioned("ls /var/lib"))
		w.AwaitReason("terraform/reads", "TFExecApplyFailed", "The sandbox hides", "--sandbox-read")
		w.Delete("terraform/writes", "terraform/reads")
	})

	t.Run("cache goes with its namespace", func(t *testing.T) {
		w := w.World(t)
		w.Deploy("app", things{"bucket": "a"})
		caches := func() []string {
			found, _ := filepath.Glob(filepath.Join(w.Dir, "worker", "cache", w.Namespace+"_*"))
			return found
		}
		require.Len(t, caches(), 1)
		w.DeleteNamespace()
		w.Await("the cache to go", func() error { return harness.Unless(len(caches()) == 0, "%v", caches()) })
	})
}

func TestLayoutWithoutUserNamespaces(t *testing.T) {
	var atStart strings.Builder
	w := asOrdinaryUser(t, false, devenv.Options{Progress: &atStart})
	assert.Regexp(t, "Warning: .*user namespaces.*a folder named by its UID", atStart.String())
	w.AwaitLog("worker", "folders named by their object's UID", "allows no user namespaces")
	path := testStablePath(t, w)
	assert.Equal(t, filepath.Join(w.Dir, "worker", "runs", string(w.Get("paths").UID), "share/source/infra"), path)
	t.Run("daemon", func(t *testing.T) { testDaemonEndsWithItsRun(t, w.With(t)) })

	w.Run("kubectl", "create", "serviceaccount", "deployer")
	printed := scriptedStack(t, w, "known", `kubectl auth whoami; echo "[$KUBECONFIG]"`, func(s *spec) { s.ServiceAccountName = "deployer" })
	w.AwaitReady("known")
	assert.Contains(t, printed(), "system:serviceaccount:"+w.Namespace+":deployer")
	assert.Contains(t, printed(), "[]")

	w.Terraform("app", provisioned("touch /tmp/bundle.zip"))
	w.AwaitReason(tfApp, "TFExecApplyFailed", "The sandbox has no /tmp/bundle.zip", "user namespaces")
}

func provisioned(command string) string {
	return fmt.Sprintf("resource \"terraform_data\" \"it\" {\n  provisioner \"local-exec\" { command = %q }\n}", command)
}

// testStablePath has a program whose input is its own folder approved, and run again. It returns the folder.
func testStablePath(t *testing.T, w *harness.World) any {
	repo := gitserver.Start(t).NewRepo("paths")
	repo.Commit("main", map[string]string{"infra/Pulumi.yaml": things{"folder": "${pulumi.cwd}"}.ProjectFile("paths")})
	w.Stack("paths", fromGit(repo.HTTPURL(), "main"), func(s *spec) { s.RepoDir, s.RequireApproval = "infra", holdfastv1.ApproveAlways })
	w.Run("holdfast", "approve", "paths", w.AwaitPlan("paths").Pending)
	w.AwaitRuns("paths", 1)
	w.Annotate("paths", "reconcile.fluxcd.io/requestedAt", "again")
	assert.Equal(t, "no changes", w.AwaitRuns("paths", 2).History[0].Message)
	return w.Value("folder")
}

// testDaemonEndsWithItsRun starts one that leaves its session, in a run that ends and in one whose runner is killed.
func testDaemonEndsWithItsRun(t *testing.T, w *harness.World) {
	for _, name := range []string{"ends", "killed"} {
		mark := "daemon-" + w.Namespace + "-" + name
		alive := func() bool {
			listed, err := exec.Command("ps", "-eww", "-o", "args=").Output()
			require.NoError(t, err)
			return strings.Contains(string(listed), mark)
		}
		gate := w.Cloud.Hold(localcloud.Create, name)
		scriptedStack(t, w, name, `(setsid sh -c 'sleep 300; :' `+mark+` >/dev/null 2>&1 &)`, func(s *spec) { s.OnInterruptedCreate = holdfastv1.HoldOnInterruptedCreates })
		runner := w.RunnerAt(gate, name)
		require.True(t, alive())
		if name == "killed" {
			require.NoError(t, runner.KillSession())
			w.AwaitReason(name, "InterruptedCreates")
		} else {
			gate.Release()
			w.AwaitReady(name)
		}
		assert.False(t, alive(), name)
	}
}
