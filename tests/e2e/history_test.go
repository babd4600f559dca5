package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/view/runview"
	"holdfast.dev/holdfast/tests/harness"
)

func makeEditor(w *harness.World, user string) {
	w.Run("kubectl", "create", "rolebinding", "editor", "--clusterrole=holdfast-editor", "--user="+user)
}

func TestTenantsReadOnlyTheirOwnPastRuns(t *testing.T) {
	w := harness.Shared(t)
	other := w.World(t)
	makeEditor(w, "ada")
	makeEditor(other, "bob")
	holdfast := func(in *harness.World, user string, code int, args ...string) string {
		t.Helper()
		cmd := in.Command("holdfast", append(args, "--as="+user)...)
		output, _ := cmd.CombinedOutput()
		require.Equal(t, code, cmd.ProcessState.ExitCode(), "holdfast %s\n%s", strings.Join(args, " "), output)
		t.Logf("holdfast %s\n%s", strings.Join(args, " "), output)
		return string(output)
	}

	w.Program("app", things{"site": "plain-value"})
	w.Stack("app", func(s *spec) { s.RequireApproval, s.DestroyOnFinalize = holdfastv1.ApproveAlways, true })
	planID := w.AwaitPlan("app").Pending
	holdfast(w, "ada", 0, "approve", "app", planID)
	applied := w.AwaitReady("app").History[0].Name
	assert.Equal(t, "plain-value\n", holdfast(w, "ada", 0, "outputs", "app", "site"))
	w.Delete("app")
	w.AwaitGone("app")
	w.Await("the archive to have the plan, the apply and the destroy", func() error {
		output, err := w.Try("holdfast", "history", "app", "-ojson", "--as=ada")
		var history runview.History
		_ = json.NewDecoder(strings.NewReader(output)).Decode(&history)
		var operations []string
		for _, run := range history.Runs {
			operations = append(operations, run.Operation)
		}
		return harness.Unless(slices.Equal(operations, []string{"destroy", "apply", "plan"}), "%v %s", err, output)
	})

	assert.Regexp(t, `stack/app \(deleted\) +`+applied+` .* apply +succeeded .* `+planID+` +ada \(unverified\)`,
		holdfast(w, "ada", 0, "history", "--since", "1h"))
	w.Await("the archive to have the attempt", func() error {
		record := holdfast(w, "ada", 0, "history", "app", "--run", applied)
		return harness.Unless(strings.Contains(record, "RESOURCE"), "%s", record)
	})
	assert.Regexp(t, `(?s)Approver: ada.*Uses: +pulumi .*STEP.* site +create +succeeded`, holdfast(w, "ada", 0, "history", "app", "--run", applied))

	outline := holdfast(w, "ada", 0, "plan", "app", "--run", applied)
	assert.Regexp(t, `(?s)create .*site.*you lack the right to get Secrets`, outline)
	assert.NotContains(t, outline, "plain-value")
	w.Run("kubectl", "create", "role", "values", "--verb=get", "--resource=secrets")
	w.Run("kubectl", "create", "rolebinding", "values", "--role=values", "--user=ada")
	w.Await("the plan's values", func() error {
		plan := holdfast(w, "ada", 0, "plan", "app", "--run", applied)
		return harness.Unless(strings.Contains(plan, "plain-value"), "%s", plan)
	})
	w.Await("the answers to go", func() error {
		left := w.Run("kubectl", "get", "stackqueries,secrets,configmaps", "-oname")
		return harness.Unless(!strings.Contains(left, "query-") && !strings.Contains(left, "answer-"), "%s", left)
	})

	holdfast(w, "bob", 1, "history", "app")
	assert.NotContains(t, holdfast(other, "bob", 0, "history", "-A"), applied)
	holdfast(other, "bob", 1, "plan", "app", "--run", applied)
	assert.Contains(t, holdfast(other, "bob", 0, "history", "-A", "--operator-namespace", other.Namespace), "only a query in the operator's namespace")

	w.DeleteNamespace()
	w.AwaitNamespaceGone()
	assert.Contains(t, w.Run("holdfast", "history", "-A", "--since", "1h", "--limit", "0"), applied)
	assert.Contains(t, w.Run("holdfast", "plan", "app", "--run", applied, "--admin"), "plain-value")
	assert.Contains(t, w.Run("holdfast", "logs", "app", "--run", applied, "--admin"), "site created")
	again := w.WorldIn(t, w.Namespace)
	makeEditor(again, "eve")
	assert.Equal(t, "No run has ended yet.\n", holdfast(again, "eve", 0, "history"))
	assert.Contains(t, holdfast(again, "eve", 1, "plan", "app", "--run", applied), "not in the archive")
}
