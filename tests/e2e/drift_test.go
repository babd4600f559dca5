package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/harness"
)

func detectingDrift(mode holdfastv1.DriftMode) func(*spec) {
	return func(s *spec) { s.DriftDetection = &holdfastv1.DriftDetection{Interval: "2s", Mode: mode} }
}

func TestDriftIsReportedThenCorrected(t *testing.T) {
	w := harness.Shared(t)
	w.Deploy("app", things{"bucket": "wanted", "queue": "wanted", "topic": "wanted"}, detectingDrift(holdfastv1.ReportDrift))
	stateFile := filepath.Join(w.StateDir(w.Namespace), ".pulumi/stacks/app/dev.json")
	state, err := os.ReadFile(stateFile)
	require.NoError(t, err)

	// A clean check that finds what the last one did writes nothing at all.
	w.AwaitReason("app", "NoDrift")
	version, checks := w.Get("app").ResourceVersion, len(w.Operations("app"))
	w.Await("another check to end", func() error { return harness.Unless(len(w.Operations("app")) >= checks+2, "none has") })
	assert.Equal(t, version, w.Get("app").ResourceVersion)

	w.Cloud.Tamper("bucket", "tampered")
	w.Cloud.Remove("queue")
	drifted := w.AwaitReason("app", "DriftDetected", "bucket", "queue")
	assert.Equal(t, "Drifted", drifted.Type)
	assert.NotContains(t, drifted.Message, "topic")
	w.AwaitRuns("app", 1)
	assert.Len(t, w.Writes(), 3)
	after, err := os.ReadFile(stateFile)
	require.NoError(t, err)
	assert.Equal(t, string(state), string(after))

	w.Edit("app", detectingDrift(holdfastv1.CorrectDrift))
	assert.Equal(t, "create 1, update 1, replace 0, delete 0", w.AwaitRuns("app", 2).History[0].Message)
	assert.Equal(t, "wanted", w.Value("bucket"))
	assert.Equal(t, "wanted", w.Value("queue"))
	w.AwaitReason("app", "NoDrift")

	w.Edit("app", requiring(holdfastv1.ApproveAlways))
	w.AwaitReady("app")
	var ids []string
	for round := range 2 {
		w.Cloud.Tamper("bucket", "tampered")
		plan := awaitPlan(w, "app", "")
		assert.Equal(t, &holdfastv1.PlanSummary{Update: 1}, plan.Summary)
		assert.Equal(t, "tampered", w.Value("bucket"))
		w.Annotate("app", holdfastv1.ApproveAnnotation, plan.Pending)
		w.AwaitRuns("app", 3+round)
		assert.Equal(t, "wanted", w.Value("bucket"))
		ids = append(ids, plan.Pending)
	}
	assert.Len(t, slices.Compact(ids), 2)
	w.Replay("app")
}
