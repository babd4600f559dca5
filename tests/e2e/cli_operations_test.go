package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestCLIRepairsAFailingTerraform(t *testing.T) {
	w := harness.Shared(t)
	holdfast := cliTenant(t, w)
	grant := func(name, verbs, resources string) {
		w.Run("kubectl", "create", "role", name, "--verb="+verbs, "--resource="+resources)
		w.Run("kubectl", "create", "rolebinding", name, "--role="+name, "--user=tenant")
	}
	grant("read", "get,watch", "terraforms")
	w.Terraform("app", things{"kept": "1", "old": "2"}.Module(), func(s *tfSpec) { s.RetryInterval = "1h" })
	w.AwaitReady(tfApp)

	// The next commit drops one resource, renames another and declares a third that exists already. The cloud refuses all.
	legacy := w.Cloud.Add("legacy", "3")
	before := w.Cloud.Things()
	w.Cloud.Fail(localcloud.Create, "", "already exists")
	w.Cloud.Fail(localcloud.Delete, "", "still in use")
	module := strings.Replace(things{"legacy": "3", "renamed": "2"}.Module(), `name = "renamed"`, `name = "old"`, 1)
	w.Source("app", map[string]string{"main.tf": module})
	w.AwaitStatus(tfApp, "to fail", func(s harness.Status) bool { return len(s.History) == 2 })
	assert.Contains(t, holdfast(1, "refresh", "app"), `cannot create resource "stackoperations"`)
	grant("operate", "create,get,watch", "stackoperations,stackqueries")

	assert.Contains(t, holdfast(1, "forget", "app", "localcloud_thing.kep", "--yes"), "nearest address is localcloud_thing.kept")
	assert.Contains(t, holdfast(0, "__complete", "forget", "app", "localcloud_thing.k"), "localcloud_thing.kept\n")
	assert.Contains(t, holdfast(0, "import", "app", "localcloud_thing.legacy", legacy.ID), "import 1")
	assert.NotContains(t, w.HistoryText(tfApp), legacy.ID)
	assert.Contains(t, holdfast(0, "move", "app", "localcloud_thing.old", "localcloud_thing.renamed"), "move 1")
	backup := regexp.MustCompile(`backup-\w+`).FindString(holdfast(0, "forget", "app", "localcloud_thing.kept", "--yes"))
	w.AwaitReady(tfApp)
	assert.NotContains(t, w.State(stateSecret), "kept")
	assert.Equal(t, before, w.Cloud.Things())

	assert.Contains(t, holdfast(1, "backups", "state", backup), "ask an administrator")
	assert.Regexp(t, backup+` +Terraform.*app +forget`, w.Run("holdfast", "backups"))
	w.Run("holdfast", "suspend", "app")
	w.AwaitReason(tfApp, "TerraformAppliedSucceed", "Suspended")
	cliRunDocumented(t, w, `backend "kubernetes"`, "BACKUP="+backup, "NAMESPACE="+w.Namespace, "SUFFIX=app")
	assert.Contains(t, w.State(stateSecret), "kept")

	// The state has the forgotten resource again, so the next run deletes it.
	w.Cloud.Heal()
	w.Run("holdfast", "resume", "app")
	w.Run("holdfast", "retry", "app")
	w.Await("the delete", func() error { return harness.Unless(len(w.Names()) == 2, "there are %v", w.Names()) })
	w.AwaitReady(tfApp)
	w.EditTerraform("app", func(s *tfSpec) { s.RequireApproval = holdfastv1.ApproveDestructive })
	w.AwaitReady(tfApp)
	writes := len(w.Writes())
	replaced := cliUntil(t, w, "Approve it with", "--as", "tenant", "replace", "app", "localcloud_thing.legacy", "--yes")
	require.Len(t, w.Writes(), writes)
	w.Run("holdfast", "approve", "app", w.GetTerraform("app").Status.Plan.Pending)
	output, code := replaced()
	assert.Zero(t, code)
	assert.Contains(t, output, "replace 1")
	assert.Equal(t, []string{"delete legacy", "create legacy"}, w.Writes()[writes:])

	// A deletion in the foreground, as Argo CD makes, first deletes all that the object owns.
	w.EditTerraform("app", func(s *tfSpec) { s.DestroyResourcesOnDeletion = true })
	w.AwaitReady(tfApp)
	forgotten := cliUntil(t, w, "Approve it with", "--as", "tenant", "forget", "app", "localcloud_thing.legacy", "--yes")
	plan := w.GetTerraform("app").Status.Plan.Pending
	w.Run("kubectl", "delete", "terraform/app", "--cascade=foreground", "--wait=false")
	w.Run("kubectl", "wait", "--for=delete", "--timeout=2m", regexp.MustCompile(`stackoperation/[\w-]+`).FindString(output))
	w.Run("holdfast", "approve", "app", plan)
	output, code = forgotten()
	require.Zero(t, code, output)
	w.AwaitGone(tfApp)
	assert.Equal(t, []string{"legacy"}, w.Names())
}

// cliRunDocumented runs, in an empty folder, the shell block of docs/operations.md that has the phrase.
func cliRunDocumented(t *testing.T, w *harness.World, phrase string, variables ...string) {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "operations.md"))
	require.NoError(t, err)
	block := regexp.MustCompile("```sh\n([^`]*" + regexp.QuoteMeta(phrase) + "[^`]*)```").FindSubmatch(page)
	require.NotNil(t, block)
	shell := exec.CommandContext(t.Context(), "bash", "-euc", `. "$0"; `+string(block[1]), w.EnvFile())
	shell.Dir, shell.Env = t.TempDir(), append(w.Environ(), variables...)
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
