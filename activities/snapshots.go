package activities

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

// load reads into the job each snapshot that is named.
func (a *Activities) load(ctx context.Context, owner contract.ObjectRef, job *runner.Job, inputs, source, retained string) error {
	return a.persist(ctx, func() error {
		var errs []error
		if inputs != "" {
			job.Inputs = &snapshot.Inputs{}
			errs = append(errs, a.Snapshots.Get(ctx, owner, inputs, job.Inputs))
		}
		if source != "" {
			job.Source = &snapshot.Source{}
			errs = append(errs, a.Snapshots.Get(ctx, owner, source, job.Source))
		}
		if retained != "" {
			job.Retained = &snapshot.Retained{}
			errs = append(errs, a.Snapshots.Get(ctx, owner, retained, job.Retained))
		}
		return writeRefusal("read a snapshot", errors.Join(errs...))
	})
}

func (a *Activities) store(ctx context.Context, owner contract.ObjectRef, doc snapshot.Document) (name string, err error) {
	err = a.persist(ctx, func() error {
		key, err := snapshot.LoadKey(ctx, a.Snapshots.Client, a.Snapshots.Namespace)
		if err == nil {
			name, err = a.Snapshots.Put(ctx, key, owner, doc)
		}
		return writeRefusal("store a snapshot", err)
	})
	return name, err
}

// writeRefusal explains a refusal to write or read what the operator keeps in its own namespace, which is no fault of the stack's.
func writeRefusal(what string, err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return contract.Problemf(contract.ReasonWriteRefused, "Cannot %s: %s.", what, contract.Clip(err.Error(), 2048))
	}
	return err
}

// persist repeats a call to the Kubernetes API through an outage, so that one
// costs a run time and not its result.
func (a *Activities) persist(ctx context.Context, call func() error) error {
	const longest = 5 * time.Second
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, longest) {
		err := call()
		if _, refused := errors.AsType[*contract.Problem](err); err == nil || refused || errors.Is(err, snapshot.ErrUnusable) || errors.Is(err, snapshot.ErrTooLarge) || errors.Is(err, snapshot.ErrOverBudget) ||
			errors.Is(err, ledger.ErrClosed) || errors.Is(err, errSuperseded) {
			return err
		}
		if pause == longest {
			a.Log.Error(err, "Still trying the Kubernetes API")
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
