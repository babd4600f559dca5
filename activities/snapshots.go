package activities

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// loadStateCopy reads the state that the controller has copied, if it has.
func (a *Activities) loadStateCopy(ctx context.Context, name string) ([]byte, error) {
	var secret corev1.Secret
	if name == "" {
		return nil, nil
	}
	err := a.persist(ctx, func() error {
		err := a.Snapshots.Client.Get(ctx, client.ObjectKey{Namespace: a.Snapshots.Namespace, Name: name}, &secret)
		return writeRefusal("read the copy of the state", client.IgnoreNotFound(err))
	})
	if err == nil && len(secret.Data[ledger.StateField]) == 0 {
		err = contract.Problemf(contract.ReasonStateMissing, "The copy of the state, in the Secret %s/%s, is gone.", a.Snapshots.Namespace, name)
	}
	return secret.Data[ledger.StateField], err
}

// storeStateCopy keeps what a destroy has left of it, for the next attempt.
func (a *Activities) storeStateCopy(ctx context.Context, name string, state []byte) {
	if name == "" || state == nil {
		return
	}
	// It ends only in success, or with the copy gone.
	_ = a.persist(ctx, func() error {
		var secret corev1.Secret
		err := a.Snapshots.Client.Get(ctx, client.ObjectKey{Namespace: a.Snapshots.Namespace, Name: name}, &secret)
		if err == nil {
			secret.Data = map[string][]byte{ledger.StateField: state}
			err = a.Snapshots.Client.Update(ctx, &secret)
		}
		return client.IgnoreNotFound(err)
	})
}
