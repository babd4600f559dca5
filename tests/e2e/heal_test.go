package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

func TestAWorkflowThatCannotReplayIsReplaced(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{ControllerArgs: []string{"--sweep-interval=2s"}})
	w.Deploy("app", things{"bucket": "a"})
	w.Kill(w.Worker)

	// Other code of the same version writes the history, as when a branch is deployed over another.
	other := worker.New(w.Workflows, contract.WorkflowQueue, worker.Options{})
	other.RegisterWorkflowWithOptions(func(ctx workflow.Context, _ contract.PendingInputs) error { return workflow.Sleep(ctx, time.Hour) },
		workflow.RegisterOptions{Name: contract.LifecycleWorkflow})
	require.NoError(t, other.Start())
	w.Run("temporal", "workflow", "terminate", "--workflow-id", w.WorkflowID("app"))
	w.Await("the other code to set its timer", func() error {
		events := w.Histories("app")[0].GetEvents()
		return harness.Unless(events[len(events)-1].GetTimerStartedEventAttributes() != nil, "it has not")
	})
	other.Stop()

	w.Revive(w.Worker)
	w.Delete("app")
	w.AwaitNoTrace("app")
	w.AwaitLog("controller", "Replacing the workflow", w.Namespace+"/app")
	assert.Equal(t, []string{"create bucket", "delete bucket"}, w.Writes())
}

func TestAFirstRunThatIsCancelledInItsQueueLeavesNothingToDestroy(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{ControllerArgs: []string{"--pool=empty=*"}})
	w.Program("app", things{"bucket": "a"})
	w.Stack("app", needs("base"))
	w.AwaitReason("app", "PrerequisiteNotSatisfied")
	w.Edit("app", func(s *spec) { s.Prerequisites, s.WorkerPool = nil, "empty" })
	w.AwaitReason("app", "WaitingForWorker", "apply")

	w.Signal("app", "cancel")
	w.AwaitReason("app", "Cancelled")
	w.Delete("app")
	w.AwaitGone("app")
	assert.Empty(t, w.Orphans())
	assert.NotContains(t, w.Operations("app"), "Destroy")
}
