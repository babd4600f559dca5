package workflows

import (
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/rollout"
)

// Register adds the workflows to a worker or a replayer.
func Register(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(stackLifecycle, workflow.RegisterOptions{Name: contract.LifecycleWorkflow})
	r.RegisterWorkflowWithOptions(orphanDestroy, workflow.RegisterOptions{Name: contract.OrphanDestroyWorkflow})
	r.RegisterWorkflowWithOptions(rollout.Workflow, workflow.RegisterOptions{Name: contract.RolloutWorkflow})
	r.RegisterWorkflowWithOptions(inspectPool, workflow.RegisterOptions{Name: contract.InspectionWorkflow})
}
