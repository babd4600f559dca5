package controller

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/temporalconn"
)

// serveActivities answers the workflows until ctx ends. Every activity may be
// called again after it has succeeded, and then changes nothing.
func (c *controller) serveActivities(ctx context.Context) error {
	temporalconn.Serve(ctx, c.log, func() worker.Worker {
		w := worker.New(c.Temporal.Client, contract.ControllerQueue, worker.Options{
			DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: c.Concurrency, WorkerStopTimeout: callTimeout,
		})
		as := func(name string) activity.RegisterOptions { return activity.RegisterOptions{Name: name} }
		w.RegisterActivityWithOptions(c.report, as(contract.ReportActivity))
		w.RegisterActivityWithOptions(c.begin, as(contract.BeginActivity))
		w.RegisterActivityWithOptions(c.release, as(contract.FinalizeActivity))
		w.RegisterActivityWithOptions(c.requestRun, as(contract.RequestRunActivity))
		w.RegisterActivityWithOptions(c.admitOrphan, as(contract.AdmitOrphanActivity))
		w.RegisterActivityWithOptions(c.concludeOrphan, as(contract.ConcludeOrphanActivity))
		w.RegisterActivityWithOptions(markingRefusals(c.loadRollout), as(contract.LoadRolloutActivity))
		w.RegisterActivityWithOptions(markingRefusals(c.freezeTargets), as(contract.PinTargetsActivity))
		w.RegisterActivityWithOptions(markingRefusals(c.advanceRollout), as(contract.AdvanceRolloutActivity))
		return w
	})
	return nil
}

// withLive calls act with the object as it is this moment, and again if it changes
// meanwhile. Calls for one object take turns, since a conflict on the object would
// not undo what was written beside it.
func (c *controller) withLive(ctx context.Context, ref contract.ObjectRef, act func(*subject) error) error {
	c.turns.LockKey(ref.String())
	defer func() { _ = c.turns.UnlockKey(ref.String()) }() // It never fails.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		s, err := c.read(ctx, c.cluster, ref)
		if err != nil {
			return err
		}
		return act(s)
	})
}

func ignoreGone(err error) error {
	if errors.Is(err, errGone) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// report copies a record into its object's status.
func (c *controller) report(ctx context.Context, report contract.Report) (contract.Reply, error) {
	verdict, err := c.judge(ctx, report, func(s *subject) (contract.Reply, error) {
		return contract.Reply{Granted: true}, c.store(ctx, s, report)
	})
	if verdict.Refusal != nil {
		c.unreported.Store(named(report.Object), true)
		c.showRefusal(ctx, report.Object, verdict.Refusal)
	}
	return verdict, err
}

// requestRun asks a stale prerequisite for a run, as a person would.
func (c *controller) requestRun(ctx context.Context, request contract.RunAgain) (refusal *contract.Problem, err error) {
	err = ignoreGone(c.withLive(ctx, request.Object, func(s *subject) error {
		// A dependent that asks late must not undo what a later request has asked.
		if lastRun(s.record).Name != request.After || s.deleting() {
			return nil
		}
		before := s.object.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the type of its original.
		annotations := s.object.GetAnnotations()
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[s.kind.RequestAnnotation] = "after-" + request.After
		s.object.SetAnnotations(annotations)
		if err := c.cluster.Patch(ctx, s.object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("asking %s for a run: %w", s.ref, err)
		}
		return nil
	}))
	if refusal := lastingRefusalOf(ctx, err); refusal != nil {
		return refusal, nil
	}
	return nil, err
}
