// Package workflowtest has a stand-in for Temporal, for the tests of the controller.
package workflowtest

import (
	"context"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workerpb "go.temporal.io/api/worker/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"holdfast.dev/holdfast/internal/contract"
)

// Temporal says the same of every workflow, and notes what is done to them.
type Temporal struct {
	temporalclient.Client

	Described *workflowservice.DescribeWorkflowExecutionResponse
	History   []*historypb.HistoryEvent
	// Polled lists the task queues that have a worker.
	Polled []string

	// Replaced has the input of each workflow that was started in place of another.
	Replaced   []contract.PendingInputs
	Terminated int
}

// New has every workflow running on the task queue.
func New(queue string) *Temporal {
	return &Temporal{Described: &workflowservice.DescribeWorkflowExecutionResponse{
		ExecutionConfig: &workflowpb.WorkflowExecutionConfig{TaskQueue: &taskqueuepb.TaskQueue{Name: queue}},
		WorkflowExecutionInfo: &workflowpb.WorkflowExecutionInfo{
			Execution: &commonpb.WorkflowExecution{RunId: "run"}, Status: enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING,
		},
	}}
}

// SignalWithStartWorkflow notes a replacement.
func (f *Temporal) SignalWithStartWorkflow(
	_ context.Context, _, _ string, _ any, options temporalclient.StartWorkflowOptions, _ any, input ...any,
) (temporalclient.WorkflowRun, error) {
	replaces := options.WorkflowIDConflictPolicy == enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	if pending, ok := input[0].(contract.PendingInputs); ok && replaces {
		f.Replaced = append(f.Replaced, pending)
	}
	return nil, nil
}

// SignalWorkflow does nothing.
func (f *Temporal) SignalWorkflow(context.Context, string, string, string, any) error { return nil }

// TerminateWorkflow counts its calls.
func (f *Temporal) TerminateWorkflow(context.Context, string, string, string, ...any) error {
	f.Terminated++
	return nil
}

// GetWorkflowHistory returns History.
func (f *Temporal) GetWorkflowHistory(
	context.Context, string, string, bool, enumspb.HistoryEventFilterType,
) temporalclient.HistoryEventIterator {
	return &fakeHistory{f.History}
}

type fakeHistory struct{ events []*historypb.HistoryEvent }

func (h *fakeHistory) HasNext() bool { return len(h.events) > 0 }

func (h *fakeHistory) Next() (event *historypb.HistoryEvent, err error) {
	event, h.events = h.events[0], h.events[1:]
	return event, nil
}

// WorkflowService answers with Described and Polled.
func (f *Temporal) WorkflowService() workflowservice.WorkflowServiceClient {
	return fakeService{of: f}
}

type fakeService struct {
	workflowservice.WorkflowServiceClient

	of *Temporal
}

func (s fakeService) DescribeWorkflowExecution(
	context.Context, *workflowservice.DescribeWorkflowExecutionRequest, ...grpc.CallOption,
) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	return s.of.Described, nil
}

func (s fakeService) ListWorkers(
	context.Context, *workflowservice.ListWorkersRequest, ...grpc.CallOption,
) (*workflowservice.ListWorkersResponse, error) {
	var list workflowservice.ListWorkersResponse
	for _, queue := range s.of.Polled {
		list.Workers = append(list.Workers, &workerpb.WorkerListInfo{TaskQueue: queue, Status: enumspb.WORKER_STATUS_RUNNING})
	}
	return &list, nil
}
