package controller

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

// census knows, from Temporal's worker heartbeats, which versions serve which task queues.
// It only explains a wait, so a server that lists no workers costs nothing but the explanation.
type census struct {
	temporal temporalconn.Client

	mu      sync.Mutex
	takenAt time.Time
	// versions are by queue family, as contract.ParseQueue gives it.
	versions map[string][]string
}

// otherVersions lists the versions of the workers that would serve the queue, unless one of them is of this release.
func (c *census) otherVersions(ctx context.Context, queue string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.takenAt) > busyCheck {
		c.versions, c.takenAt = c.take(ctx), time.Now()
	}
	family, _ := contract.ParseQueue(queue)
	if slices.Contains(c.versions[family], contract.Version) {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(c.versions[family])))
}

func (c *census) take(ctx context.Context) map[string][]string {
	versions := map[string][]string{}
	for request := (&workflowservice.ListWorkersRequest{Namespace: c.temporal.Namespace}); ; {
		page, err := c.temporal.WorkflowService().ListWorkers(ctx, request)
		if err != nil {
			return nil
		}
		note := func(queue string, status enumspb.WorkerStatus) {
			if family, version := contract.ParseQueue(queue); status == enumspb.WORKER_STATUS_RUNNING {
				versions[family] = append(versions[family], version)
			}
		}
		for _, worker := range page.GetWorkers() {
			note(worker.GetTaskQueue(), worker.GetStatus())
		}
		for _, worker := range page.GetWorkersInfo() { //nolint:staticcheck // Older servers fill in only this.
			note(worker.GetWorkerHeartbeat().GetTaskQueue(), worker.GetWorkerHeartbeat().GetStatus())
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.GetNextPageToken()) == 0 {
			return versions
		}
	}
}
