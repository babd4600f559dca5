package runner

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestSurveyFromBeforeAKilledDestroyPromisesNoResources(t *testing.T) {
	for err, populated := range map[error]bool{engine.ErrCrashed: false, &engine.LockedError{}: true} {
		job := &Job{Run: &contract.RunRequest{Operation: contract.Destroy}, Inputs: &snapshot.Inputs{}}
		run := &task{Job: job, reporter: newReporter(io.Discard, job)}
		require.NoError(t, run.take(engine.Outcome{State: &contract.StateSummary{Populated: true}}, nil))
		run.conclude(t.Context(), run.take(engine.Outcome{}, err))
		assert.Equal(t, populated, run.result.State != nil && run.result.State.Populated, err)
		require.NoError(t, run.reporter.finish(run.result))
	}
}
