package workflow

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/workflowservice/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
)

// ObjectGone tells the workflow that was last delivered to under the name that its object has gone.
// It reports false if that could not be done, and has to be tried again.
func (c *Client) ObjectGone(ctx context.Context, name contract.ObjectRef) (done bool) {
	t, outage := c.load(name)
	if t.object.UID != "" && (outage != nil || c.signalGone(ctx, t.object) != nil) {
		return false
	}
	c.forget(name)
	return true
}

func (c *Client) signalGone(ctx context.Context, ref contract.ObjectRef) error {
	if obsolete, err := c.terminateObsolete(ctx, ref.WorkflowID()); obsolete || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	err := c.temporal.SignalWorkflow(ctx, ref.WorkflowID(), "", contract.DesiredSignal, contract.Desired{Object: ref, Gone: true})
	if isNotFound(err) {
		return nil
	}
	return err
}

// RolloutEnded wakes a StackRollout's workflow to find that it has nothing more to do. Errors
// are ignored, since the workflow would find that out by itself in time.
func (c *Client) RolloutEnded(ctx context.Context, name contract.ObjectRef) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	if obsolete, _ := c.terminateObsolete(ctx, name.WorkflowID()); !obsolete {
		_ = c.temporal.SignalWorkflow(ctx, name.WorkflowID(), "", contract.WakeSignal, nil)
	}
}

// terminateObsolete ends a workflow that could not act on a signal, unless a worker is running its attempt. It reports
// whether the workflow is obsolete or failing. A workflow that is still needed is started again by its reconciler.
func (c *Client) terminateObsolete(ctx context.Context, id string) (obsolete bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	found, err := c.Inspect(ctx, id)
	obsolete = found.obsolete || found.failing
	if err != nil || !obsolete || found.AttemptRunning {
		return obsolete, err
	}
	if err := c.temporal.TerminateWorkflow(ctx, id, found.runID, "Holdfast "+contract.Version+" cannot take it further"); !isNotFound(err) {
		return true, err
	}
	return true, nil
}

// EndOtherReleases ends, until ctx ends, the rollouts and orphan destroys that run on another release's
// task queue. Their objects may have gone while no controller ran, and then no reconciler would replace them.
func (c *Client) EndOtherReleases(ctx context.Context) error {
	query := fmt.Sprintf("WorkflowType IN ('%s', '%s') AND ExecutionStatus = 'Running' AND TaskQueue != '%s'",
		contract.RolloutWorkflow, contract.OrphanDestroyWorkflow, contract.WorkflowQueue)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if c.Outage() != nil {
			return
		}
		// One page is enough, as the next round takes the next.
		page, err := c.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query})
		for _, listed := range page.GetExecutions() {
			_, failure := c.terminateObsolete(ctx, listed.GetExecution().GetWorkflowId())
			err = errors.Join(err, failure)
		}
		if err != nil && ctx.Err() == nil {
			c.log.Error(err, "Cannot end the workflows of another release; the next sweep will")
		}
	}, c.idleCheckInterval)
	return nil
}

// EndAbandoned ends the StackLifecycles of objects that went while no controller was watching.
func (c *Client) EndAbandoned(ctx context.Context, objects *object.Store) error {
	if c.Outage() != nil {
		return nil //nolint:nilerr // The end of the outage starts another sweep.
	}
	cached := map[string]bool{}
	for _, name := range objects.Find(ctx) {
		cached[name.WorkflowID()] = true
	}
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Running'", contract.LifecycleWorkflow),
	}
	var errs []error
	for {
		page, err := c.temporal.ListWorkflow(ctx, request)
		if err != nil {
			return fmt.Errorf("listing workflows: %w", err)
		}
		for _, listed := range page.GetExecutions() {
			if id := listed.GetExecution().GetWorkflowId(); !cached[id] {
				errs = append(errs, c.endIfAbandoned(ctx, objects, id))
			}
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.GetNextPageToken()) == 0 {
			return errors.Join(errs...)
		}
	}
}

// endIfAbandoned asks the workflow which object it serves, since an id may be hashed and has no UID.
func (c *Client) endIfAbandoned(ctx context.Context, objects *object.Store, id string) error {
	if obsolete, err := c.terminateObsolete(ctx, id); obsolete || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	var described struct {
		Object contract.ObjectRef `json:"object"`
	}
	answer, err := c.temporal.QueryWorkflow(ctx, id, "", contract.StatusQuery)
	if err == nil {
		err = answer.Get(&described)
	}
	if err != nil {
		return fmt.Errorf("querying %s: %w", id, err)
	}
	if _, served := objects.Kind(described.Object.Kind); !served {
		return nil
	}
	if _, err := objects.Live(ctx, described.Object); !errors.Is(err, object.ErrGone) {
		return err
	}
	return c.signalGone(ctx, described.Object)
}
