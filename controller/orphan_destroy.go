package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/leftstack"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

func (c *controller) watchOrphans(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).For(&holdfastv1.OrphanRecord{}).Complete(reconcile.Func(c.reconcileOrphan))
}

// reconcileOrphan keeps a workflow running for as long as a destroy is asked for.
func (c *controller) reconcileOrphan(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var record holdfastv1.OrphanRecord
	if err := c.cache.Get(ctx, request.NamespacedName, &record); apierrors.IsNotFound(err) {
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if o, asked := newOrphan(record), record.Annotations[holdfastv1.DestroyAnnotation]; o.requestIsRestored() && asked != record.Status.HandledRequest {
		return reconcile.Result{}, c.concludeOrphan(ctx, contract.OrphanConclusion{
			OrphanRequest: contract.OrphanRequest{Name: record.Name, Request: asked}, Remains: "The request for its destroy came from a backup, and was not repeated.",
		})
	} else if !o.destroyAsked() {
		return reconcile.Result{}, nil
	}

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	id := contract.ObjectRef{Kind: "OrphanRecord", Namespace: record.Namespace, Name: record.Name}.WorkflowID()
	found, err := c.link.inspect(ctx, id)
	if err == nil && !found.current() && !found.attempting {
		_, err = c.Temporal.ExecuteWorkflow(ctx, found.startOptions(id),
			contract.OrphanDestroyWorkflow, contract.OrphanRequest{Name: record.Name, Request: record.Annotations[holdfastv1.DestroyAnnotation]})
	}
	if err != nil {
		c.log.Error(err, "Cannot start the destroy of an orphan", "record", record.Name)
	}
	return reconcile.Result{RequeueAfter: busyCheck}, nil
}

// orphanBeingDestroyed returns the record, if there is one, whose destroy of the stack has been asked for.
func (c *controller) orphanBeingDestroyed(ctx context.Context, identity contract.Identity) (*contract.ObjectRef, error) {
	orphans, err := c.orphans(ctx, c.cluster)
	for _, o := range orphans {
		if o.deployment.Identity.Same(identity) && o.destroyAsked() {
			return &contract.ObjectRef{Kind: "OrphanRecord", Namespace: o.Namespace, Name: o.Name}, nil
		}
	}
	return nil, err
}

func (o orphan) destroyAsked() bool {
	asked := o.Annotations[holdfastv1.DestroyAnnotation]
	return asked != "" && asked != o.Status.HandledRequest && !o.requestIsRestored()
}

// admitOrphan ends a request whose writes the cluster refuses, as its sender is waiting for an answer.
func (c *controller) admitOrphan(ctx context.Context, request contract.OrphanRequest) (contract.OrphanAdmission, error) {
	admission, err := c.grantOrphan(ctx, request)
	if refusal := lastingRefusalOf(ctx, err); refusal != nil {
		return contract.OrphanAdmission{Refusal: refusal.Message}, nil //nolint:nilerr // The refusal is the answer.
	}
	return admission, err
}

// grantOrphan checks that the destroy is still asked for and would harm no live
// object, and grants it a ticket.
func (c *controller) grantOrphan(ctx context.Context, request contract.OrphanRequest) (contract.OrphanAdmission, error) {
	refuse := func(format string, args ...any) contract.OrphanAdmission {
		return contract.OrphanAdmission{Refusal: fmt.Sprintf(format, args...)}
	}
	var record holdfastv1.OrphanRecord
	if err := c.cluster.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: request.Name}, &record); client.IgnoreNotFound(err) != nil {
		return contract.OrphanAdmission{}, err
	}
	if record.Annotations[holdfastv1.DestroyAnnotation] != request.Request || record.Status.HandledRequest == request.Request {
		return refuse("The request was withdrawn."), nil
	}
	if fault := record.Undecoded.Spec; fault != "" {
		return refuse("%s: %s.", contract.ReasonSpecInvalid, fault), nil
	}
	o := newOrphan(record)
	if o.unreadable {
		return refuse("spec.deployment is damaged, or was written by a later release of Holdfast."), nil
	}
	if o.deployment.NoDestroy {
		return refuse("Refused: its object asked for its resources to be kept. To destroy them, create the object again with a destroy on deletion, and delete it."), nil
	}
	if obstacle, err := c.ledgerObstacle(ctx, o.owner); err != nil {
		return contract.OrphanAdmission{}, err
	} else if obstacle != nil {
		return refuse("%s", obstacle.Message), nil
	}
	// A claim either came before this, or sees the request and is refused.
	defer c.claims.lock(o.deployment.Identity)()
	if owner, err := c.owner(ctx, o.deployment.Identity, contract.ObjectRef{}, false); err != nil {
		return contract.OrphanAdmission{}, err
	} else if owner != nil {
		return refuse("Refused: %s now owns the stack. Delete that object to destroy it, or forget this record.", owner), nil
	}

	vouched := record.Annotations[holdfastv1.DestroyInputsAnnotation] == holdfastv1.CurrentInputs
	inputs, err := c.renewInputs(ctx, o.owner, o.deployment.Deployment, vouched)
	if errors.Is(err, snapshot.ErrUnusable) {
		return refuse("Nothing was retained with which to destroy the stack. Create the object again and delete it, or destroy the stack by hand and forget this record."), nil
	} else if err != nil {
		return contract.OrphanAdmission{}, err
	}
	if request.AsDeployed {
		inputs = o.deployment.Change.Inputs
	}
	stateCopy, err := c.detachedCopy(ctx, o)
	if err != nil {
		return contract.OrphanAdmission{}, err
	}
	ticket := fmt.Sprintf("%s-%x", record.Name, time.Now().UnixMilli())
	resumed, tried, err := c.earlierDestroy(ctx, o)
	if err != nil {
		return contract.OrphanAdmission{}, err
	}
	earlier, err := c.earlierLedgers(ctx, o.owner, o.deployment.Identity)
	if err != nil {
		return contract.OrphanAdmission{}, err
	}
	run := contract.RunRequest{
		Object: o.owner, Operation: contract.ReadState, Target: o.deployment.Fetched, CurrentInputs: inputs, StateCopy: stateCopy, Timeout: contract.ReadTimeout, ForRecord: true,
		Renewed: !vouched && inputs != o.deployment.Change.Inputs, StateExpected: o.deployment.Confirmed && resumed == "",
	}
	live, err := c.list(ctx)
	if err != nil {
		return contract.OrphanAdmission{}, err
	} else if len(request.StateReads) == 0 {
		reads, err := c.statesToRead(ctx, o, run, live)
		return contract.OrphanAdmission{Read: reads}, err
	} else if refusal, err := c.inUse(ctx, o, request.StateReads, live); err != nil || refusal != "" {
		return contract.OrphanAdmission{Refusal: refusal}, err
	}

	run.Operation, run.Run, run.Ticket, run.Cause = contract.Destroy, cmp.Or(resumed, ticket), ticket, "finishing the destroy of an orphan"
	run.StateCopy, run.Timeout = "", cmp.Or(o.deployment.RunTimeout, kind.DefaultRunTimeout)
	run.StateExpected, run.ResourcesExpected = o.deployment.Confirmed, o.deployment.Populated && !tried && len(earlier) == 0
	admission := contract.OrphanAdmission{PooledRun: contract.PooledRun{Pool: o.deployment.Pool, Run: run}}
	if o.deployment.StateBehind {
		admission.Leftovers = "All that was in the state is destroyed, but the state had been restored from an older copy. Remove by hand what was created after that, then forget this record."
	}
	return admission, c.ledgers.Grant(ctx, o.owner, ledger.Permit{Ticket: ticket, StateCopy: stateCopy, Earlier: earlier})
}

// earlierDestroy says whether an attempt that the record knows nothing of may have removed resources. It names the record's last destroy, if that has succeeded
// or yet may, though its workflow was lost. A run of that name finds the result in the ledger; a new one would find the state missing.
func (c *controller) earlierDestroy(ctx context.Context, o orphan) (unconcluded string, touched bool, err error) {
	entries, err := c.ledgers.Get(ctx, o.owner)
	if errors.Is(err, ledger.ErrClosed) {
		return "", false, nil
	} else if err != nil || len(entries.Attempts) == 0 {
		return "", false, err
	}
	last := entries.Attempts[len(entries.Attempts)-1]
	if strings.HasPrefix(last.Run, o.Name+"-") && (last.EndedAt.IsZero() || last.Result != nil && last.Result.Outcome == contract.Succeeded) {
		unconcluded = last.Run
	}
	return unconcluded, slices.ContainsFunc(entries.Attempts, ledger.Attempt.MayHaveEmptied), nil
}

// concludeOrphan deletes a record whose resources are gone, or says why they are not.
func (c *controller) concludeOrphan(ctx context.Context, conclusion contract.OrphanConclusion) error {
	var record holdfastv1.OrphanRecord
	if err := c.cluster.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: conclusion.Name}, &record); err != nil {
		return client.IgnoreNotFound(err)
	}
	if conclusion.Remains == "" {
		c.log.Info("Destroyed an orphan", "record", record.Name)
		// A note of a later object is about what that one made since.
		err := c.withNote(ctx, contract.Identity(record.Spec.Identity), func(ctx context.Context, note leftstack.Note, _ []byte) error {
			if note.Follows != "" && note.Object.UID != record.Spec.Object.UID {
				return nil
			}
			return c.dropLeftNote(ctx, note.Identity)
		})
		if err != nil {
			return err
		}
		return client.IgnoreNotFound(c.cluster.Delete(ctx, &record))
	}
	if record.Status.HandledRequest == conclusion.Request {
		return nil
	}
	record.Status = holdfastv1.OrphanRecordStatus{HandledRequest: conclusion.Request, Message: contract.Clip(conclusion.Remains, contract.MaxMessage)}
	return client.IgnoreNotFound(c.cluster.Status().Update(ctx, &record))
}
