package stack

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
)

// setup adds what Stacks need beside the lifecycle: the acknowledgement of
// Programs, and the replaced operator's metrics. A Program gets no finalizer,
// since every Stack keeps its own copy.
func setup(mgr manager.Manager) error {
	if err := ctrlmetrics.Registry.Register(gauges{mgr.GetCache()}); err != nil {
		return err
	}
	reconciler := reconcile.AsReconciler(mgr.GetClient(), acknowledger{mgr.GetClient()})
	return builder.ControllerManagedBy(mgr).For(&pulumiv1.Program{}).Complete(reconciler)
}

// acknowledger sets a Program's observedGeneration, so that GitOps tools take it for ready.
type acknowledger struct {
	cluster client.Client
}

func (a acknowledger) Reconcile(ctx context.Context, program *pulumiv1.Program) (reconcile.Result, error) {
	status := pulumiv1.ProgramStatus{ObservedGeneration: program.Generation}
	if program.Status == status {
		return reconcile.Result{}, nil
	}
	program.Status = status
	err := a.cluster.Status().Update(ctx, program) //nolint:forbidigo // This is the one writer of a Program's status.
	if apierrors.IsConflict(err) {
		err = nil // The newer version has an event of its own.
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}
