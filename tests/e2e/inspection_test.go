package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestTemporalShowsWhatIsStuckAndWhy(t *testing.T) {
	w := harness.Shared(t)
	gate := w.Cloud.Hold(localcloud.Create, "bucket")
	w.Program("slow", things{"bucket": "a"})
	w.Stack("slow")
	w.Stack("stuck")
	w.AwaitReason("stuck", "SourceUnavailable")
	w.AwaitGate(gate)

	query := fmt.Sprintf("HoldfastNamespace = '%s' AND HoldfastPhase IN ('Waiting', 'Stalled') AND HoldfastReason != 'HeldForRollout' AND HoldfastOperation = 'Update' AND ExecutionStatus = 'Running' AND HoldfastSince > '2020-01-01T00:00:00Z'", w.Namespace)
	w.Await("one query to list just what is stuck", func() error {
		listed := w.Run("temporal", "workflow", "list", "--query", query)
		return harness.Unless(strings.Contains(listed, w.WorkflowID("stuck")) && !strings.Contains(listed, w.WorkflowID("slow")), "%s", listed)
	})
	details := w.Run("temporal", "workflow", "metadata", "--workflow-id", w.WorkflowID("stuck"))
	assert.Contains(t, details, "**Stalled** (SourceUnavailable)")
	assert.Contains(t, details, `the Program "stuck" does not exist`)

	w.AwaitStatus("slow", "to show its progress", func(s harness.Status) bool {
		return s.Progress != nil && assert.ObjectsAreEqual([]string{"create localcloud:index:Thing bucket"}, s.Progress.Active)
	})
	assert.Contains(t, w.Run("temporal", "workflow", "describe", "--workflow-id", w.WorkflowID("slow")), "create localcloud:index:Thing bucket")
	gate.Release()
	assert.Nil(t, w.AwaitReady("slow").Progress)
	assert.Contains(t, w.RunLog(w.Get("slow").Status.History[0].Name).Text, "bucket created")
	assert.NotContains(t, w.HistoryText("slow"), "bucket created")
}
