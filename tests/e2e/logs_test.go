package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestTenantsReadLogsUnderTheShippedRoles(t *testing.T) {
	w := harness.Shared(t)
	for _, role := range []string{"viewer", "log-reader", "editor"} {
		w.Run("kubectl", "create", "rolebinding", role, "--clusterrole=holdfast-"+role, "--user="+role)
	}
	as := func(user string, args ...string) string {
		t.Helper()
		return w.Run("holdfast", append(args, "--as", user)...)
	}
	first := w.Deploy("app", things{"bucket": 1}).Status.History[0].Name

	heal := w.Cloud.Fail(localcloud.Create, "queue", "the quota is used up")
	w.Program("app", things{"bucket": 1, "queue": 1})
	w.AwaitStatus("app", "to fail", func(s harness.Status) bool { return len(s.History) > 1 })
	gate := w.Cloud.Hold(localcloud.Create, "queue")
	heal()
	w.AwaitGate(gate)
	failure := w.Get("app").Status.History[0].Name

	endOfLogs := cliUntil(t, w, "queue", "logs", "-f", "app", "--as", "editor")
	assert.Contains(t, as("log-reader", "logs", "app", "--failed"), "the quota is used up", "the retry has not replaced the failure")
	refusal, err := w.Try("holdfast", "logs", "app", "--as", "viewer")
	require.Error(t, err)
	assert.Contains(t, refusal, "holdfast-log-reader")
	gate.Release()
	followed, code := endOfLogs()
	assert.Zero(t, code)
	assert.Equal(t, 1, strings.Count(followed, "Updating (dev)"), "following prints each line once")
	assert.Contains(t, followed, as("log-reader", "logs", "app"))
	retry := w.AwaitReady("app").History[0].Name

	var kept holdfastv1.RunLogList
	w.Await("one chunk for the failure and one for the retry", func() error {
		require.NoError(t, w.Client.List(t.Context(), &kept, client.InNamespace(w.Namespace), client.HasLabels{holdfastv1.LogOfLabel}))
		var runs []string
		for _, chunk := range kept.Items {
			runs = append(runs, chunk.Spec.Run)
		}
		return harness.Unless(slices.Equal(runs, []string{failure, retry}), "the chunks are of %v", runs)
	})
	chunk := kept.Items[0]
	stored, err := json.Marshal(chunk)
	require.NoError(t, err)
	summary, _ := runlog.SummaryOf(&chunk)
	assert.InDelta(t, len(stored)+256, summary.StoredBytes, 256, "the budget counts what etcd stores, with its key")
	assert.Regexp(t, `Stack +app +`+failure+` +apply +failed`, w.Run("kubectl", "get", "runlogs", "--as", "log-reader"))
	assert.Contains(t, w.ControllerMetrics(), "holdfast_log_bytes ")

	w.AwaitAllOnRecord()
	assert.Contains(t, as("log-reader", "logs", "app", "--run", first), "bucket created", "the archive has what Kubernetes has dropped")
	assert.Contains(t, as("viewer", "history", "app"), first)

	refusal, _ = w.Try("kubectl", "patch", "runlog", chunk.Name, "--type=merge", "-p", `{"spec": {"run": "forged"}}`)
	assert.Contains(t, refusal, "a RunLog cannot be changed")
	for _, right := range []string{"create runlogs", "delete runlogs", "patch stacks.pulumi.com --subresource=status", "get secrets"} {
		answer, _ := w.Try("kubectl", append([]string{"auth", "can-i", "--as=editor"}, strings.Fields(right)...)...)
		assert.Equal(t, "no", strings.TrimSpace(answer), right)
	}

	w.Run("kubectl", "delete", "stacks.pulumi.com/app", "--as", "editor")
	assert.Regexp(t, `(?s)has been deleted.*queue deleted.*destroy succeeded`, as("editor", "logs", "app"))
}
