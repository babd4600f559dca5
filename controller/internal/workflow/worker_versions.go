package workflow

import (
	"context"
	"slices"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/temporalconn"
)

// workerVersions knows, from Temporal's worker heartbeats, which versions of Holdfast serve which task queues.
// It only explains a wait, so with a server that lists no workers nothing is lost but the explanation.
type workerVersions struct {
	temporal temporalconn.Client

	mu       sync.Mutex
	listedAt time.Time
	// byFamily is keyed by the family of task queues, as contract.ParseQueue gives it.
	byFamily map[string][]string
}

// otherVersions lists the versions of the workers that would serve the task queue, unless one of them is of this
// release.
func (w *workerVersions) otherVersions(ctx context.Context, taskQueue string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.listedAt) > BusyCheckInterval {
		w.byFamily = w.list(ctx)
		w.listedAt = time.Now()
	}
	family, _ := contract.ParseQueue(taskQueue)
	if slices.Contains(w.byFamily[family], contract.Version) {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(w.byFamily[family])))
}

func (w *workerVersions) list(ctx context.Context) map[string][]string {
	byFamily := map[string][]string{}
	add := func(taskQueue string, state enumspb.WorkerStatus) {
		if state == enumspb.WORKER_STATUS_RUNNING {
			family, version := contract.ParseQueue(taskQueue)
			byFamily[family] = append(byFamily[family], version)
		}
	}
	request := &workflowservice.ListWorkersRequest{Namespace: w.temporal.Namespace}
	for {
		page, err := w.temporal.WorkflowService().ListWorkers(ctx, request)
		if err != nil {
			return nil
		}
		for _, listed := range page.GetWorkers() {
			add(listed.GetTaskQueue(), listed.GetStatus())
		}
		for _, listed := range page.GetWorkersInfo() { //nolint:staticcheck // Older servers fill in only this.
			add(listed.GetWorkerHeartbeat().GetTaskQueue(), listed.GetWorkerHeartbeat().GetStatus())
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.GetNextPageToken()) == 0 {
			return byFamily
		}
	}
}
