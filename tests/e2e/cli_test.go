package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// cliTenant returns the CLI as run by someone with rights in the world's namespace
// alone. It must exit with the code given.
func cliTenant(t *testing.T, w *harness.World) func(code int, args ...string) string {
	t.Helper()
	w.Run("kubectl", "create", "role", "tenant", "--verb=get,list,watch,patch", "--resource=stacks.pulumi.com,configmaps")
	w.Run("kubectl", "create", "rolebinding", "tenant", "--role=tenant", "--user=tenant")
	return func(code int, args ...string) string {
		t.Helper()
		cmd := w.Command("holdfast", append([]string{"--as", "tenant"}, args...)...)
		output, _ := cmd.CombinedOutput()
		require.Equal(t, code, cmd.ProcessState.ExitCode(), "holdfast %s\n%s", strings.Join(args, " "), output)
		t.Logf("holdfast %s\n%s", strings.Join(args, " "), output)
		return string(output)
	}
}

// cliUntil starts the CLI and reads its output up to a phrase. The function
// returned reads the rest, and gives all of it and the exit code.
func cliUntil(t *testing.T, w *harness.World, phrase string, args ...string) func() (string, int) {
	t.Helper()
	cmd := w.Command("holdfast", args...)
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	reader, output := bufio.NewReader(pipe), ""
	for !strings.Contains(output, phrase) {
		line, err := reader.ReadString('\n')
		output += line
		require.NoError(t, err, "no %q in:\n%s", phrase, output)
	}
	return func() (string, int) {
		rest, _ := io.ReadAll(reader)
		_ = cmd.Wait()
		t.Logf("holdfast %s\n%s%s", strings.Join(args, " "), output, rest)
		return output + string(rest), cmd.ProcessState.ExitCode()
	}
}

func TestCLIExplainsAndSteersAChain(t *testing.T) {
	w := harness.Shared(t)
	holdfast := cliTenant(t, w)
	w.Program("net", things{"vpc": 1})
	w.Program("app", things{"site": 1})
	w.Stack("net", func(s *spec) { s.Suspend = true })
	w.Stack("app", needs("net"))
	w.AwaitReason("net", "Suspended")
	w.AwaitReason("app", "PrerequisiteNotSatisfied")

	assert.Regexp(t, `stack/app +Waiting +PrerequisiteNotSatisfied`, holdfast(3, "list", "--stuck"))
	assert.Contains(t, holdfast(3, "why", "app"), "holdfast resume stack/net -n "+w.Namespace)
	assert.Contains(t, holdfast(0, "tree"), "└── stack/net  Waiting (Suspended)")
	assert.Contains(t, holdfast(1, "list", "-A"), "ask an administrator")
	assert.Contains(t, holdfast(1, "orphans"), "operator's namespace")
	assert.Contains(t, w.Run("holdfast", "__complete", "why", "n"), "net\n")
	holdfast(0, "suspend", "app")

	gate := w.Cloud.Hold(localcloud.Create, "vpc")
	holdfast(0, "resume", "net")
	w.AwaitGate(gate)
	assert.Contains(t, holdfast(0, "cancel", "net"), "the run stops")
	gate.Release()
	// The cancel races with the engine's last step, so either ending is right.
	w.AwaitStatus("net", "to end its run", func(s harness.Status) bool { return len(s.History) == 1 })
	holdfast(0, "retry", "net")
	assert.Contains(t, holdfast(0, "watch", "net"), "Ready (UpToDate)")
	assert.Equal(t, 2, strings.Count(holdfast(0, "history", "net"), " apply "))
	holdfast(0, "why", "net")

	plugins := t.TempDir()
	for _, name := range []string{"kubectl-holdfast", "kubectl_complete-holdfast"} {
		require.NoError(t, os.Symlink(w.Path("holdfast"), filepath.Join(plugins, name)))
	}
	kubectl := func(args ...string) string {
		cmd := exec.Command(w.Path("kubectl"), args...)
		cmd.Env = append(w.Environ(), "PATH="+plugins)
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	assert.Contains(t, kubectl("holdfast", "why", "app", "-n", w.Namespace), "kubectl holdfast resume stack/app")
	assert.Contains(t, kubectl("__complete", "holdfast", "why", "-n", w.Namespace, "ne"), "net\n")
}

func TestCLIUnlocksAndResolves(t *testing.T) {
	w := harness.Shared(t)
	holdfast := cliTenant(t, w)
	w.Deploy("app", things{"base": 1}, func(s *spec) { s.OnInterruptedCreate = holdfastv1.HoldOnInterruptedCreates })
	assert.Contains(t, holdfast(1, "unlock", "app", "--yes"), "not waiting for a lock")

	// Someone's own pulumi died while it was creating two things, of which one came to be.
	made := w.Cloud.Add("made", 1)
	cliAddPendingCreates(t, filepath.Join(w.StateDir(w.Namespace), ".pulumi/stacks/app/dev.json"), "made", "lost")
	locks := filepath.Join(w.StateDir(w.Namespace), ".pulumi/locks/organization/app/dev")
	require.NoError(t, os.MkdirAll(locks, 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(locks, "theirs.json"),
		[]byte(`{"pid":4242,"username":"ada","hostname":"laptop","timestamp":"2020-01-02T03:04:05Z"}`), 0o600))
	w.Program("app", things{"base": 1, "made": 1, "lost": 1})
	w.AwaitReason("app", "StackLocked")

	assert.Contains(t, holdfast(3, "why", "app"), "holdfast unlock stack/app")
	assert.Regexp(t, `(?s)ada@laptop.*--yes`, holdfast(1, "unlock", "app"))
	require.Len(t, w.Locks(), 1)
	holdfast(0, "unlock", "app", "--yes")
	w.AwaitReason("app", "InterruptedCreates")

	assert.Contains(t, holdfast(0, "resolve", "app"), "--discard urn:pulumi:dev::app::"+harness.ThingType+"::lost")
	assert.Contains(t, holdfast(1, "resolve", "app", "--import", "made=no-such-id"), "cannot import")
	assert.Contains(t, holdfast(0, "resolve", "app", "--import", "made="+made.ID, "--discard", "lost"), "settled 2; 0 remain")
	assert.Empty(t, w.AwaitReady("app").InterruptedCreates)
	assert.Equal(t, []string{"base", "lost", "made"}, w.Names())
}

// cliAddPendingCreates adds, to a state file, creates like that of its last resource.
func cliAddPendingCreates(t *testing.T, path string, names ...string) {
	t.Helper()
	var state struct {
		Version    int `json:"version"`
		Checkpoint struct {
			Stack  string         `json:"stack"`
			Latest map[string]any `json:"latest"`
		} `json:"checkpoint"`
	}
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(stored, &state))
	resources := state.Checkpoint.Latest["resources"].([]any)
	model := resources[len(resources)-1].(map[string]any)
	var pending []any
	for _, name := range names {
		pending = append(pending, map[string]any{"type": "creating", "resource": map[string]any{
			"urn": "urn:pulumi:dev::app::" + harness.ThingType + "::" + name, "custom": true, "type": harness.ThingType,
			"parent": model["parent"], "provider": model["provider"],
		}})
	}
	state.Checkpoint.Latest["pending_operations"] = pending
	require.NoError(t, os.WriteFile(path, harness.JSON(state).Raw, 0o600))
}

func TestCLIForceFinalizesAndSettlesOrphans(t *testing.T) {
	w := harness.Shared(t)
	holdfast := cliTenant(t, w)
	w.Deploy("net", things{"vpc": 1})
	w.Deploy("app", things{"site": 1}, needs("net"))
	assert.Contains(t, holdfast(1, "force-finalize", "net", "--yes"), "not being deleted")
	w.Delete("net")
	w.AwaitReason("net", "WaitingForDependents")
	assert.Contains(t, holdfast(3, "why", "net"), "kubectl delete stacks.pulumi.com/app")
	assert.Contains(t, holdfast(0, "force-finalize", "net", "--yes"), "finalized")
	assert.Contains(t, w.Run("holdfast", "logs", "net"), "apply succeeded", "logs outlast the object")
	net := w.Orphans()[0].Name
	assert.Regexp(t, net+` +Stack \S+/net +ForceFinalized`, w.Run("holdfast", "orphans"))

	heal := w.Cloud.Fail(localcloud.Delete, "vpc", "still in use")
	output, err := w.Try("holdfast", "orphans", "destroy", net, "--yes")
	require.Error(t, err)
	assert.Contains(t, output, "still in use")
	heal()
	w.Run("holdfast", "orphans", "destroy", net, "--yes")
	assert.Equal(t, []string{"site"}, w.Names())

	holdfast(0, "suspend", "app")
	w.Delete("app")
	w.AwaitGone("app")
	w.Run("holdfast", "orphans", "forget", w.Orphans()[0].Name, "--yes")
	assert.Empty(t, w.Orphans())
	assert.Equal(t, []string{"site"}, w.Names())
}

func TestCLIApprovesAndFollowsARun(t *testing.T) {
	w := harness.Shared(t)
	holdfast := cliTenant(t, w)
	w.Program("app", things{"bucket": 1})
	w.Stack("app", func(s *spec) { s.RequireApproval = holdfastv1.ApproveAlways })
	id := w.AwaitStatus("app", "to have a plan", func(s harness.Status) bool { return s.Plan != nil && s.Plan.Pending != "" }).Plan.Pending

	assert.Contains(t, holdfast(3, "why", "app"), "holdfast approve stack/app "+id)
	assert.Regexp(t, `(?s)bucket.*`+id, holdfast(0, "plan", "app"))
	holdfast(1, "approve", "app", id[:len(id)-1])
	gate := w.Cloud.Hold(localcloud.Create, "bucket")
	assert.Contains(t, holdfast(0, "approve", "app", id), "is approved")
	w.AwaitGate(gate)

	endOfWatch, endOfLogs := cliUntil(t, w, "bucket", "watch", "app"), cliUntil(t, w, "bucket", "logs", "-f", "app")
	gate.Release()
	watched, code := endOfWatch()
	assert.Zero(t, code)
	assert.Contains(t, watched, "Ready (UpToDate)")
	followed, code := endOfLogs()
	assert.Zero(t, code)
	assert.Contains(t, followed, "apply succeeded")
	assert.Equal(t, 1, strings.Count(followed, "Updating (dev)"), "following prints each line once")
	kept, err := w.Command("holdfast", "logs", "app").Output()
	require.NoError(t, err)
	assert.Contains(t, string(kept), "bucket created")
	assert.Contains(t, followed, string(kept))
}
