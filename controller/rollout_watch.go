package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
)

// rollouts keeps each run's workflow running, and tells it when there is something to look at.
type rollouts struct {
	c    *controller
	work atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
	// told holds, by run, what its workflow was last woken for.
	told sync.Map
}

func (c *controller) watchRollouts(mgr manager.Manager) (*rollouts, error) {
	r := &rollouts{c: c}
	return r, errors.Join(
		ctrlmetrics.Registry.Register(rolloutMetrics{c.cache}),
		builder.ControllerManagedBy(mgr).
			For(&holdfastv1.StackRollout{}).
			Owns(&holdfastv1.StageApproval{}).
			WatchesRawSource(ctrlsource.Func(func(_ context.Context, work workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
				r.work.Store(&work)
				return nil
			})).
			Complete(r))
}

func (r *rollouts) add(run contract.ObjectRef) {
	if work := r.work.Load(); work != nil {
		(*work).Add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: run.Namespace, Name: run.Name}})
	}
}

func (r *rollouts) addAll() {
	r.told.Range(func(name, _ any) bool {
		r.add(name.(contract.ObjectRef)) //nolint:forcetypeassert // It is the only type of key.
		return true
	})
}

// Reconcile wakes a run's workflow if what it would see has changed, and starts or replaces it as needed.
func (r *rollouts) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	c, name := r.c, contract.ObjectRef{Kind: rollout.Kind, Namespace: request.Namespace, Name: request.Name}
	var run holdfastv1.StackRollout
	err := c.cache.Get(ctx, request.NamespacedName, &run)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if err == nil && undecodedRun(&run) != "" {
		return reconcile.Result{}, r.showUndecoded(ctx, name, &run)
	}
	if err != nil || rollout.Ended(&run) {
		r.retire(ctx, name)
		if err != nil {
			return reconcile.Result{}, nil //nolint:nilerr // It is gone.
		}
		return reconcile.Result{}, r.show(ctx, &run, nil)
	}

	seen := run.DeepCopy()
	view, due, err := c.survey(ctx, seen)
	if err != nil {
		return reconcile.Result{}, err
	}
	// What the targets say of themselves is in the status, which only the workflow's calls write.
	encoded, _ := json.Marshal([]any{run.UID, run.Generation, view, due, seen.Status.Stages}) // Nothing in them can fail to encode.
	news := len(view.Ended)+len(due) > 0 || !equality.Semantic.DeepEqual(seen.Status, run.Status)
	if !news {
		encoded, _ = json.Marshal([]any{run.UID, run.Generation, view})
	}
	trouble := r.wake(ctx, name, sha256.Sum256(encoded))
	return reconcile.Result{RequeueAfter: min(c.SweepInterval, rolloutCheck)}, r.show(ctx, &run, trouble)
}

// rolloutCheck is how often the workflow of a run under way is checked on.
const rolloutCheck = 15 * time.Second

// wake says why the workflow is not getting on, if it is not.
func (r *rollouts) wake(ctx context.Context, name contract.ObjectRef, fingerprint [sha256.Size]byte) *contract.Status {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	told, _ := r.told.Swap(name, nil)
	_, err := r.c.link.state(name)
	var found execution
	if err == nil {
		found, err = r.c.link.inspect(ctx, name.WorkflowID())
	}
	if err == nil && (told != fingerprint || !found.current()) {
		options := found.startOptions(name.WorkflowID())
		_, err = r.c.Temporal.SignalWithStartWorkflow(ctx, options.ID, contract.WakeSignal, nil, options, contract.RolloutWorkflow, name)
	}
	if err != nil {
		return unavailable(err)
	}
	r.told.Store(name, fingerprint)
	return found.trouble
}

// retire lets the workflow and the targets find that the run is over. Either would in time by itself.
func (r *rollouts) retire(ctx context.Context, name contract.ObjectRef) {
	if _, known := r.told.LoadAndDelete(name); !known {
		return
	}
	r.c.queue.addMatching(ctx, frozenKey(name))
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if obsolete, _ := r.c.link.terminateObsolete(ctx, name.WorkflowID()); !obsolete {
		_ = r.c.Temporal.SignalWorkflow(ctx, name.WorkflowID(), "", contract.WakeSignal, nil)
	}
}

func (r *rollouts) show(ctx context.Context, run *holdfastv1.StackRollout, trouble *contract.Status) error {
	before := run.Status.DeepCopy()
	if rollout.ShowConditions(run, trouble); equality.Semantic.DeepEqual(before, &run.Status) {
		return nil
	}
	err := r.c.cluster.Status().Update(ctx, run)
	if refusal := refusalOf(err); refusal != nil {
		r.c.events.record(rollout.Kind, run, nil, contract.Event{Warning: true, Reason: refusal.Reason, Message: refusal.Message})
	}
	if !apierrors.IsConflict(err) {
		return client.IgnoreNotFound(err)
	}
	return nil // The newer version has an event of its own.
}
