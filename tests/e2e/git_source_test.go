package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

func TestTheAPIServerRefusesAWrongSource(t *testing.T) {
	w := harness.Shared(t)
	const url = "url: 'http://127.0.0.1/infra'"
	for _, head := range []string{
		"apiVersion: infra.contrib.fluxcd.io/v1alpha1, kind: Terraform, spec: {",
		"apiVersion: infra.contrib.fluxcd.io/v1alpha2, kind: Terraform, spec: {",
		"apiVersion: cloudformation.contrib.fluxcd.io/v1alpha1, kind: CloudFormationStack, spec: {stackName: app, ",
	} {
		cases := [][2]string{
			{"", "set exactly one of git and sourceRef"},
			{"git: {" + url + "}, sourceRef: {kind: Bucket, name: a}", "set exactly one of git and sourceRef"},
			{"git: {branch: main}", "spec.git.url: Required"},
			{"git: {" + url + ", branch: main, commit: " + strings.Repeat("a", 40) + "}", "branch and commit are both set"},
			{"git: {" + url + ", commit: 4f2a9c1}", "all 40 characters"},
			{"git: {" + url + ", auth: {}}", "exactly one of the fields in [secretRef"},
			{"git: {" + url + ", branch: main, commit: '', auth: {secretRef: {name: git}}}", "created (server dry run)"},
		}
		for _, test := range cases {
			manifest := fmt.Sprintf("---\n{metadata: {name: app}, %s interval: 1h, %s}}", head, test[0])
			output, _ := w.Try("kubectl", "create", "--dry-run=server", "-f", w.File("app.yaml", manifest))
			assert.Contains(t, output, test[1], manifest)
		}
	}
}

func TestTerraformSwitchesFromFluxToGit(t *testing.T) {
	w := harness.Shared(t)
	server := gitserver.Start(t)
	server.RequireBasicAuth("git", "first-token")
	w.Secret("git", map[string]string{"accessToken": "first-token"})
	repo := server.NewRepo("infra")
	files := func(value string) map[string]string {
		return map[string]string{"app/main.tf": things{"a": value}.Module()}
	}
	inFolder := func(s *tfSpec) {
		s.Path, s.TriggerPaths, s.BackendConfig = "app", []string{"app"}, &terraformv1.BackendConfig{SecretSuffix: "fixed"}
	}
	// The interval is so long that only an edit has the branch looked up.
	toGit := func(s *tfSpec) {
		s.SourceRef = holdfastv1.SourceReference{}
		s.Git = &holdfastv1.GitSource{URL: repo.HTTPURL(), Interval: "1h", Auth: &holdfastv1.GitAuth{SecretRef: &holdfastv1.SecretReference{Name: "git"}}}
	}
	lookUp := func() { w.EditTerraform("app", func(s *tfSpec) { s.Git.Interval += "1s" }) }
	w.Source("app", files("1"))
	w.Terraform("app", "", inFolder)
	w.AwaitReady(tfApp)

	t.Log("The same files on the default branch start no run")
	commit := repo.Commit(gitserver.DefaultBranch, files("1"))
	w.EditTerraform("app", toGit)
	w.DropSource(tfApp)
	w.AwaitRuns(tfApp, 1)
	assert.Equal(t, commit, w.GetTerraform("app").Status.LastAttemptedRevision)

	t.Log("Nor does a rotated token, or a commit outside the trigger paths")
	server.RequireBasicAuth("git", "second-token")
	commit = repo.Commit(gitserver.DefaultBranch, map[string]string{"README.md": "Read me."})
	lookUp()
	w.AwaitStatus(tfApp, "to name the fields", func(s harness.Status) bool {
		return strings.Contains(fmt.Sprint(s.Conditions), "Check spec.git.url, spec.git.branch and the credentials")
	})
	w.Secret("git", map[string]string{"accessToken": "second-token"})
	w.AwaitRuns(tfApp, 1)
	assert.Contains(t, w.Run("holdfast", "list"), commit[:12])

	t.Log("The reviewed commit is applied after the branch has moved")
	reviewed := repo.Commit(gitserver.DefaultBranch, files("2"))
	w.EditTerraform("app", manual)
	plan := w.AwaitPlan(tfApp)
	assert.Equal(t, reviewed, plan.Revision)
	repo.Commit(gitserver.DefaultBranch, files("3"))
	w.Run("holdfast", "approve", tfApp, plan.Pending)
	w.AwaitValue(tfApp, "a", "2")
	assert.Equal(t, reviewed, w.GetTerraform("app").Status.LastAppliedRevision)
	assert.Equal(t, reviewed, w.AwaitEvent(tfApp, "TerraformAppliedSucceed", reviewed).Annotations["infra.contrib.fluxcd.io/revision"])
	assert.NotRegexp(t, "first-token|second-token", w.HistoryText(tfApp)+fmt.Sprint(w.Events(tfApp), w.GetTerraform("app").Status))

	t.Log("A renamed object takes over, and is destroyed without the repository or its Secret")
	w.Terraform("renamed", "", inFolder, toGit, func(s *tfSpec) { s.Git.Commit = reviewed })
	w.Delete(tfApp)
	w.AwaitGone(tfApp)
	w.AwaitReady("terraform/renamed")
	repo.Remove()
	w.Run("kubectl", "delete", "secret/git", "terraform/renamed")
	assert.Equal(t, []string{"create a", "update a", "delete a"}, w.Writes())
}

func TestOneCommitRollsOutToTerraformAndCloudFormation(t *testing.T) {
	w := scripted(t)
	server := gitserver.Start(t)
	repo := server.NewRepo("infra")
	files := func(value string) map[string]string {
		return map[string]string{"app/main.tf": things{"module": value}.Module(), "template.yaml": things{"template": value}.Template()}
	}
	repo.Apply("release", gitserver.Submodules(gitserver.Submodule{Path: "private", URL: "../gone.git", Commit: strings.Repeat("a", 40)}))
	pinned := repo.Commit("release", files("1"))
	w.Secret("git", map[string]string{"key": server.SSHKey(), "known_hosts": server.KnownHosts()})
	git := &holdfastv1.GitSource{URL: repo.SSHURL(), Branch: "release", Auth: &holdfastv1.GitAuth{}}
	git.Auth.SSHAuth = &holdfastv1.SSHAuth{SSHPrivateKey: harness.FromSecret("git", "key")}

	w.AllowRunner()
	module := w.NewTerraform("app", func(s *tfSpec) {
		s.SourceRef, s.Git, s.Path, s.Rollout = holdfastv1.SourceReference{}, git, "app", &holdfastv1.RolloutOptIn{}
	})
	template := w.NewCloudFormation("app", func(s *cfnSpec) {
		s.SourceRef, s.Git, s.Rollout = holdfastv1.SourceReference{}, git, &holdfastv1.RolloutOptIn{}
	})
	module.Labels, template.Labels = map[string]string{"stage": "first"}, map[string]string{"stage": "second"}
	require.NoError(t, w.Client.Create(t.Context(), module))
	require.NoError(t, w.Client.Create(t.Context(), template))
	second := harness.Stage("second", 1)
	second.BeforeStageTasks = approval
	w.Strategy(harness.Stage("first", 1), second)
	w.AwaitReason(tfApp, held)
	w.AwaitReason(cfnApp, held)

	startRollout(w, "one", "--all")
	w.AwaitRollout("one", contract.RolloutWaiting, "one-before-second")
	repo.Commit("release", files("2"))
	w.Run("kubectl", "patch", cfnApp, "--type=merge", "-p", `{"spec": {"git": {"interval": "5m"}}}`)
	w.Run("kubectl", "patch", "stageapproval/one-before-second", "--type=merge", "-p", `{"spec": {"decision": "Approved"}}`)
	w.AwaitRollout("one", contract.RolloutSucceeded)
	assert.Equal(t, map[string]any{"module": "1", "template": "1"}, w.Values())
	assert.Equal(t, pinned, w.GetCloudFormation("app").Status.LastAppliedRevision)

	repo.Remove()
	w.Run("kubectl", "delete", "secret/git", tfApp, cfnApp)
	assert.Empty(t, w.Names())
}
