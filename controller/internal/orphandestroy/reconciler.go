// Package orphandestroy destroys the resources of an orphan record when a person asks for that. Its reconciler
// keeps an OrphanDestroy workflow running, and its activities admit that workflow's destroy and take its result.
package orphandestroy

import (
	"context"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
)

// Reconciler reconciles OrphanRecords.
type Reconciler struct {
	Cache      client.Reader
	Workflows  *workflow.Client
	Activities *Activities
	Log        logr.Logger
}

// Setup adds the reconciler to the manager.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).For(&holdfastv1.OrphanRecord{}).Complete(r)
}

// Reconcile keeps a workflow running for as long as a destroy is asked for.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var resource holdfastv1.OrphanRecord
	if err := r.Cache.Get(ctx, request.NamespacedName, &resource); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	record := orphan.Decode(resource)
	asked := contract.OrphanRequest{Name: record.Name, Request: record.DestroyRequest()}
	if record.RequestIsRestored() && asked.Request != record.Status.HandledRequest {
		return reconcile.Result{}, r.Activities.Conclude(ctx, contract.OrphanConclusion{
			OrphanRequest: asked, Remains: "The request for its destroy came from a backup, and was not repeated.",
		})
	}
	if !record.DestroyAsked() {
		return reconcile.Result{}, nil
	}

	ctx, cancel := context.WithTimeout(ctx, workflow.CallTimeout)
	defer cancel()
	found, err := r.Workflows.Inspect(ctx, record.Ref().WorkflowID())
	if err == nil && !found.Current() && !found.AttemptRunning {
		err = workflow.Ensure(ctx, r.Workflows, found,
			workflow.Launch[contract.OrphanRequest, workflow.NoPayload]{Type: contract.OrphanDestroyWorkflow, Input: asked})
	}
	if err != nil {
		r.Log.Error(err, "Cannot start the destroy of an orphan", "record", record.Name)
	}
	return reconcile.Result{RequeueAfter: workflow.BusyCheckInterval}, nil
}
