package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
)

// HashiCorp's CLI finds a state's Secret by its labels, and writes an empty state over one that it does not find.
func TestTerraformCLIKeepsAStateWhoseLabelsDiffer(t *testing.T) {
	tools, err := toolchain.Ensure(t.Context(), os.Stderr, toolchain.Terraform)
	require.NoError(t, err)
	w := harness.Isolated(t, devenv.Options{WorkerEnv: []string{"PATH=" + filepath.Dir(tools.Path(toolchain.Terraform))}})
	w.Terraform("app", `resource "terraform_data" "database" { input = "orders" }`)
	w.AwaitRuns(tfApp, 1)
	deployed := w.State(stateSecret)
	require.Contains(t, deployed, "orders")

	label := func(labels map[string]string) func() {
		return func() {
			w.EditTerraform("app", func(s *tfSpec) {
				s.BackendConfig = &terraformv1.BackendConfig{SecretSuffix: "app", InClusterConfig: true, Labels: labels}
			})
		}
	}
	restoreWithoutLabels := func() {
		w.Run("kubectl", "patch", "secret/"+stateSecret, "--type=merge", `--patch={"metadata": {"labels": null}}`)
		w.Annotate(tfApp, "reconcile.fluxcd.io/requestedAt", "now")
	}
	for i, accident := range []func(){
		label(map[string]string{"team": "net"}),
		label(map[string]string{"team": "data", "app.kubernetes.io/managed-by": "flux"}),
		restoreWithoutLabels,
	} {
		accident()
		w.AwaitStatus(tfApp, "to run again", func(s harness.Status) bool { return len(s.History) > i+1 })
		require.Equal(t, deployed, w.State(stateSecret))
		w.AwaitRuns(tfApp, i+2)
	}

	t.Log("An object that only plans leaves the labels of the state that it shares.")
	w.Terraform("audit", `resource "terraform_data" "database" { input = "orders" }`, func(s *tfSpec) {
		s.PlanOnly = true
		s.BackendConfig = &terraformv1.BackendConfig{SecretSuffix: "app", InClusterConfig: true, Labels: map[string]string{"team": "audit"}}
	})
	require.Equal(t, "no changes", w.AwaitRuns("terraform/audit", 1).History[0].Message)
	require.Equal(t, deployed, w.State(stateSecret))
	require.Equal(t, "data", w.Run("kubectl", "get", "secret/"+stateSecret, "--output=jsonpath={.metadata.labels.team}"))
}
