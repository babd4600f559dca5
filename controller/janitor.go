package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// runJanitor removes what has outlived its use, which events alone cannot find
// after a crash or a finalizer removed by hand.
func (c *controller) runJanitor(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-c.sweepNow:
		case <-time.After(c.SweepInterval):
		}
		c.claims.expire()
		_, keyErr := snapshot.EnsureKey(ctx, c.cluster, c.Namespace, c.key)
		if err := errors.Join(keyErr, c.reclaimOrphans(ctx), c.amendOrphans(ctx, contract.ObjectRef{}), c.followLeftStates(ctx), c.renewCopies(ctx),
			c.collectSnapshots(ctx), c.collectUnsavedStates(ctx), c.explainLegacyOrphans(ctx), c.freeStrayStates(ctx), c.dismissWorkflows(ctx)); err != nil && ctx.Err() == nil {
			c.log.Error(err, "The sweep is incomplete")
		}
	}
}

func (c *controller) sweepSoon() {
	select {
	case c.sweepNow <- struct{}{}:
	default:
	}
}

// dismissWorkflows ends the workflows of objects that went while nobody was watching.
func (c *controller) dismissWorkflows(ctx context.Context) error {
	if c.link.down() {
		return nil // Its return starts another sweep.
	}
	live := map[string]bool{}
	for _, ref := range c.queue.names(ctx) {
		live[ref.WorkflowID()] = true
	}
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Running'", contract.LifecycleWorkflow),
	}
	var errs []error
	for {
		page, err := c.Temporal.ListWorkflow(ctx, request)
		if err != nil {
			return fmt.Errorf("listing workflows: %w", err)
		}
		for _, workflow := range page.GetExecutions() {
			if id := workflow.GetExecution().GetWorkflowId(); !live[id] {
				errs = append(errs, c.dismiss(ctx, id))
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.GetNextPageToken()) == 0 {
			return errors.Join(errs...)
		}
	}
}

// dismiss asks the workflow whose it is, since an id may be hashed and has no UID.
func (c *controller) dismiss(ctx context.Context, id string) error {
	if obsolete, err := c.link.terminateObsolete(ctx, id); obsolete || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var described struct {
		Object contract.ObjectRef `json:"object"`
	}
	answer, err := c.Temporal.QueryWorkflow(ctx, id, "", contract.StatusQuery)
	if err == nil {
		err = answer.Get(&described)
	}
	if err != nil {
		return fmt.Errorf("querying %s: %w", id, err)
	}
	if _, served := c.kinds[described.Object.Kind]; !served {
		return nil
	}
	if _, err := c.read(ctx, c.cluster, described.Object); !errors.Is(err, errGone) {
		return err
	}
	return c.link.sayGone(ctx, described.Object)
}
