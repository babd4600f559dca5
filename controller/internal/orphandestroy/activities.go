package orphandestroy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/controller/internal/ownership"
	"holdfast.dev/holdfast/controller/internal/placement"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/controller/internal/report"
	"holdfast.dev/holdfast/controller/internal/resolve"
	"holdfast.dev/holdfast/controller/internal/retention"
	"holdfast.dev/holdfast/controller/internal/statesecret"
	"holdfast.dev/holdfast/controller/internal/ticket"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Activities are those of the OrphanDestroy workflow that the controller serves.
type Activities struct {
	kube.Clients
	Objects   *object.Store
	Snapshots *snapshot.Store
	Ledgers   *ledger.Store
	Tickets   *ticket.Issuer
	Ownership *ownership.Registry
	States    *statesecret.Keeper
	Resolver  *resolve.Resolver
	Retention *retention.Checker
	Placement placement.Rules
	Recorder  *report.RunRecorder
	Log       logr.Logger
}

// Admit checks that the destroy is still asked for and would harm no live object, and grants it a ticket.
// A write that the cluster refuses ends the request too, as its sender is waiting for an answer.
func (a *Activities) Admit(ctx context.Context, request contract.OrphanRequest) (contract.OrphanAdmission, error) {
	admission, err := a.admit(ctx, request)
	if refused := refusal.InActivity(ctx, err); refused != nil {
		return contract.OrphanAdmission{Refusal: refused.Message}, nil //nolint:nilerr // The refusal is the answer.
	}
	return admission, err
}

func refuse(format string, args ...any) contract.OrphanAdmission {
	return contract.OrphanAdmission{Refusal: fmt.Sprintf(format, args...)}
}

func (a *Activities) admit(ctx context.Context, request contract.OrphanRequest) (contract.OrphanAdmission, error) {
	var resource holdfastv1.OrphanRecord
	if err := a.Cluster.Get(ctx, client.ObjectKey{Namespace: a.Namespace, Name: request.Name}, &resource); client.IgnoreNotFound(err) != nil {
		return contract.OrphanAdmission{}, err
	}
	record := orphan.Decode(resource)
	switch {
	case record.DestroyRequest() != request.Request || record.Status.HandledRequest == request.Request:
		return refuse("The request was withdrawn."), nil
	case record.Undecoded.Spec != "":
		return refuse("%s: %s.", contract.ReasonSpecInvalid, record.Undecoded.Spec), nil
	case record.Unreadable:
		return refuse("spec.deployment is damaged, or was written by a later release of Holdfast."), nil
	case record.Deployment.NoDestroy:
		return refuse("Refused: its object asked for its resources to be kept. " +
			"To destroy them, create the object again with a destroy on deletion, and delete it."), nil
	}
	if problem, err := a.Tickets.Obstacle(ctx, record.Owner); err != nil {
		return contract.OrphanAdmission{}, err
	} else if problem != nil {
		return refuse("%s", problem.Message), nil
	}

	if len(request.StateReads) > 0 {
		record.Deployment.Identity = record.Deployment.Identity.WithAccount(request.StateReads[0].Account)
	} else if record.Deployment.Identity.LacksAccount() {
		return a.admitUnowned(ctx, record, request) // Only the read of its state shows whose stack it is.
	}

	// An object's claim on the stack either came before this lock, or sees the request for the destroy and is refused.
	defer a.Ownership.Claims.Lock(record.Deployment.Identity)()
	if owner, err := a.Ownership.Owner(ctx, record.Deployment.Identity); err != nil {
		return contract.OrphanAdmission{}, err
	} else if owner != nil {
		return refuse("Refused: %s now owns the stack. Delete that object to destroy it, or forget this record.", owner), nil
	}
	return a.admitUnowned(ctx, record, request)
}

// admitUnowned takes two calls. The first asks the workflow to read states, and the second compares those and grants
// the destroy.
func (a *Activities) admitUnowned(
	ctx context.Context, record orphan.Record, request contract.OrphanRequest,
) (contract.OrphanAdmission, error) {
	deployed := record.Deployment
	usePresentValues := record.Annotations[holdfastv1.DestroyInputsAnnotation] == holdfastv1.CurrentInputs
	inputs, err := a.Resolver.RenewDeployed(ctx, record.Owner, deployed.Deployment, usePresentValues)
	if errors.Is(err, snapshot.ErrUnusable) {
		return refuse("Nothing was retained with which to destroy the stack. " +
			"Create the object again and delete it, or destroy the stack by hand and forget this record."), nil
	} else if err != nil {
		return contract.OrphanAdmission{}, err
	}
	if request.AsDeployed {
		inputs = deployed.Change.Inputs
	}
	stateCopy, err := a.States.DetachedCopy(ctx, record.Owner, deployed.Identity)
	if err != nil {
		return contract.OrphanAdmission{}, err
	}
	unconcluded, mayHaveEmptied, err := a.earlierDestroy(ctx, record)
	if err != nil {
		return contract.OrphanAdmission{}, err
	}
	predecessors, err := a.Tickets.Predecessors(ctx, record.Owner, deployed.Identity)
	if err != nil {
		return contract.OrphanAdmission{}, err
	}
	live, err := a.Objects.List(ctx)
	if err != nil {
		return contract.OrphanAdmission{}, err
	}

	run := contract.RunRequest{
		Object: record.Owner, Target: deployed.Fetched, CurrentInputs: inputs, ForOrphanRecord: true,
		Renewed: !usePresentValues && inputs != deployed.Change.Inputs,
	}
	if len(request.StateReads) == 0 {
		run.Operation = contract.ReadState
		run.Timeout = contract.ReadTimeout
		run.StateCopy = stateCopy
		run.StateExpected = deployed.Confirmed && unconcluded == ""
		reads, err := a.statesToRead(ctx, record, run, live)
		return contract.OrphanAdmission{Read: reads}, err
	}
	if why, err := a.inUse(ctx, record, request.StateReads, live); err != nil || why != "" {
		return contract.OrphanAdmission{Refusal: why}, err
	}

	run.Operation = contract.Destroy
	run.Timeout = cmp.Or(deployed.RunTimeout, kind.DefaultRunTimeout)
	run.Ticket = fmt.Sprintf("%s-%x", record.Name, time.Now().UnixMilli())
	run.Run = cmp.Or(unconcluded, run.Ticket)
	run.Cause = "finishing the destroy of an orphan"
	run.StateExpected = deployed.Confirmed
	run.ResourcesExpected = deployed.Populated && !mayHaveEmptied && len(predecessors) == 0
	admission := contract.OrphanAdmission{PooledRun: contract.PooledRun{Pool: deployed.Pool, Run: run}}
	if deployed.StateBehind {
		admission.Leftovers = "All that was in the state is destroyed, but the state had been restored from an older copy. " +
			"Remove by hand what was created after that, then forget this record."
	}
	return admission, a.Tickets.Grant(ctx, record.Owner, ledger.Permit{Ticket: run.Ticket, StateCopy: stateCopy, Earlier: predecessors})
}

// earlierDestroy reads the ledger for attempts that the orphan record knows nothing of. unconcluded names the last
// destroy, if that has succeeded or yet may, though its workflow was lost: a run of that name finds the result in the
// ledger, where a new run would find the state missing. mayHaveEmptied says that some attempt may have removed
// resources.
func (a *Activities) earlierDestroy(ctx context.Context, record orphan.Record) (unconcluded string, mayHaveEmptied bool, err error) {
	entries, err := a.Ledgers.Get(ctx, record.Owner)
	if errors.Is(err, ledger.ErrClosed) {
		return "", false, nil
	} else if err != nil || len(entries.Attempts) == 0 {
		return "", false, err
	}
	last := entries.Attempts[len(entries.Attempts)-1]
	mayHaveSucceeded := last.EndedAt.IsZero() || last.Result != nil && last.Result.Outcome == contract.Succeeded
	if strings.HasPrefix(last.Run, record.Name+"-") && mayHaveSucceeded {
		unconcluded = last.Run
	}
	return unconcluded, slices.ContainsFunc(entries.Attempts, ledger.Attempt.MayHaveEmptied), nil
}

// Conclude deletes an orphan record whose resources are gone, or says in its status why they are not.
func (a *Activities) Conclude(ctx context.Context, conclusion contract.OrphanConclusion) error {
	var resource holdfastv1.OrphanRecord
	if err := a.Cluster.Get(ctx, client.ObjectKey{Namespace: a.Namespace, Name: conclusion.Name}, &resource); err != nil {
		return client.IgnoreNotFound(err)
	}
	record := orphan.Decode(resource)
	if err := a.Recorder.RecordForAdministrators(ctx, record.Owner, conclusion.Runs...); err != nil {
		return err
	}
	if conclusion.Remains == "" {
		a.Log.Info("Destroyed an orphan", "record", record.Name)
		if err := a.Ownership.OrphanDestroyed(ctx, record); err != nil {
			return err
		}
		return client.IgnoreNotFound(a.Cluster.Delete(ctx, &resource))
	}
	if record.Status.HandledRequest == conclusion.Request {
		return nil
	}
	return orphan.WriteStatus(ctx, a.Cluster, record, holdfastv1.OrphanRecordStatus{
		HandledRequest: conclusion.Request, Message: contract.Clip(conclusion.Remains, contract.MaxMessage),
	})
}
