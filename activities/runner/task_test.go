package runner

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner/internal/report"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestStateFromBeforeAKilledDestroyPromisesNoResources(t *testing.T) {
	for err, populated := range map[error]bool{engine.ErrCrashed: false, &engine.LockedError{}: true} {
		job := &runnerapi.Job{Run: &contract.RunRequest{Operation: contract.Destroy}, Inputs: &snapshot.Inputs{}}
		run := newTask(job, nil, report.New(io.Discard, mask.New()), "")
		require.NoError(t, run.addOutcome(engine.Outcome{State: &contract.StateSummary{Populated: true}}, nil))
		run.conclude(t.Context(), run.addOutcome(engine.Outcome{}, err))
		assert.Equal(t, populated, run.result.State != nil && run.result.State.Populated, err)
		require.NoError(t, run.reporter.Finish(run.result))
	}
}
