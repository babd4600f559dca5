package workflow

import (
	"context"

	enumspb "go.temporal.io/api/enums/v1"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"holdfast.dev/holdfast/internal/contract"
)

// Launch describes a workflow to start.
type Launch[Input, Payload any] struct {
	Type  string
	Input Input
	// Signal, if set, is sent with Payload, whether the workflow has to be started or is running.
	Signal  string
	Payload Payload

	attributes temporal.SearchAttributes
}

// NoPayload is the Payload of a Launch that has no signal, or a signal without input.
type NoPayload *struct{}

// Ensure is the one way to start a workflow. It starts one of this release under the id of the execution that Inspect
// found, unless a current one is running. An obsolete execution is terminated in the same call, so there is no gap.
func Ensure[Input, Payload any](ctx context.Context, c *Client, found Execution, launch Launch[Input, Payload]) (err error) {
	options := temporalclient.StartWorkflowOptions{ID: found.id, TaskQueue: contract.WorkflowQueue, TypedSearchAttributes: launch.attributes}
	if found.obsolete {
		options.WorkflowIDConflictPolicy = enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
		options.Memo = map[string]any{contract.ReplacesMemo: found.runID}
	}
	if launch.Signal == "" {
		_, err = c.temporal.ExecuteWorkflow(ctx, options, launch.Type, launch.Input)
	} else {
		_, err = c.temporal.SignalWithStartWorkflow(ctx, found.id, launch.Signal, launch.Payload, options, launch.Type, launch.Input)
	}
	return err
}
