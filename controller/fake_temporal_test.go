package controller

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workerpb "go.temporal.io/api/worker/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/temporalconn"
)

// fakeTemporal says the same of every workflow, and notes what is done to them.
type fakeTemporal struct {
	temporalclient.Client

	described *workflowservice.DescribeWorkflowExecutionResponse
	history   []*historypb.HistoryEvent
	// polled lists the task queues that have a worker.
	polled []string

	// replaced holds the input of each workflow that was started in place of another.
	replaced   []contract.PendingInputs
	terminated int
}

// newFakeTemporal has every workflow running on the task queue.
func newFakeTemporal(queue string) *fakeTemporal {
	return &fakeTemporal{described: &workflowservice.DescribeWorkflowExecutionResponse{
		ExecutionConfig: &workflowpb.WorkflowExecutionConfig{TaskQueue: &taskqueuepb.TaskQueue{Name: queue}},
		WorkflowExecutionInfo: &workflowpb.WorkflowExecutionInfo{
			Execution: &commonpb.WorkflowExecution{RunId: "run"}, Status: enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING,
		},
	}}
}

func (f *fakeTemporal) link() *link {
	return newLink(temporalconn.Client{Client: f}, &ledger.Store{Client: fake.NewFakeClient(), Namespace: "system"}, time.Hour, logr.Discard())
}

func (f *fakeTemporal) SignalWithStartWorkflow(_ context.Context, _, _ string, _ any, options temporalclient.StartWorkflowOptions, _ any, input ...any) (temporalclient.WorkflowRun, error) {
	if unheeded, ok := input[0].(contract.PendingInputs); ok && options.WorkflowIDConflictPolicy == enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING {
		f.replaced = append(f.replaced, unheeded)
	}
	return nil, nil
}

func (f *fakeTemporal) TerminateWorkflow(context.Context, string, string, string, ...any) error {
	f.terminated++
	return nil
}

func (f *fakeTemporal) GetWorkflowHistory(context.Context, string, string, bool, enumspb.HistoryEventFilterType) temporalclient.HistoryEventIterator {
	return &fakeHistory{f.history}
}

type fakeHistory struct{ events []*historypb.HistoryEvent }

func (h *fakeHistory) HasNext() bool { return len(h.events) > 0 }

func (h *fakeHistory) Next() (event *historypb.HistoryEvent, err error) {
	event, h.events = h.events[0], h.events[1:]
	return event, nil
}

func (f *fakeTemporal) WorkflowService() workflowservice.WorkflowServiceClient {
	return fakeService{temporal: f}
}

type fakeService struct {
	workflowservice.WorkflowServiceClient

	temporal *fakeTemporal
}

func (s fakeService) DescribeWorkflowExecution(context.Context, *workflowservice.DescribeWorkflowExecutionRequest, ...grpc.CallOption) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	return s.temporal.described, nil
}

func (s fakeService) ListWorkers(context.Context, *workflowservice.ListWorkersRequest, ...grpc.CallOption) (*workflowservice.ListWorkersResponse, error) {
	var list workflowservice.ListWorkersResponse
	for _, queue := range s.temporal.polled {
		list.Workers = append(list.Workers, &workerpb.WorkerListInfo{TaskQueue: queue, Status: enumspb.WORKER_STATUS_RUNNING})
	}
	return &list, nil
}
