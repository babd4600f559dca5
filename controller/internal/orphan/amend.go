package orphan

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/statecopy"
)

// AmendAll adds, to the orphan records that were written during a run, what that run has left.
func (w *Writer) AmendAll(ctx context.Context) error { return w.Amend(ctx, contract.ObjectRef{}) }

// Amend is AmendAll for the orphan records of one object. A ref with no UID stands for all objects.
func (w *Writer) Amend(ctx context.Context, owner contract.ObjectRef) error {
	records, err := List(ctx, w.Cache, w.Namespace)
	for _, r := range records {
		if r.Deployment.InFlight && !r.Unreadable && (owner.UID == "" || r.Owner == owner) {
			err = errors.Join(err, w.amend(ctx, r))
		}
	}
	return err
}

func (w *Writer) amend(ctx context.Context, r Record) error {
	entries, err := w.Ledgers.Get(ctx, r.Owner)
	if _, unreadable := errors.AsType[*contract.Problem](err); unreadable || errors.Is(err, ledger.ErrClosed) {
		return nil
	} else if err != nil {
		return err
	}
	identity := r.Deployment.Identity
	state, known := entries.LastState(identity)
	if !known {
		return nil
	}
	if state != nil {
		r.Spec.InterruptedCreates = object.InterruptedCreates(state.Interrupted)
	}
	if r.Spec.StateCopy, err = w.States.CopyForOrphan(ctx, r.Owner, identity); err != nil {
		return err
	}
	// An object that asked for no destroy got its orphan record only because of the run. That is now known to have left
	// nothing outside the state, so the orphan record goes, unless it has the only copy of the state.
	unsaved := r.Spec.StateCopy == statecopy.UnsavedName(r.Owner.Namespace, identity)
	if r.Deployment.NoDestroy && len(r.Spec.InterruptedCreates) == 0 && !unsaved {
		if terminating, err := w.Terminating(ctx, r.Owner.Namespace); err != nil {
			return err
		} else if !terminating || r.Spec.StateCopy == "" {
			return client.IgnoreNotFound(w.Cluster.Delete(ctx, &r.OrphanRecord, client.Preconditions{ResourceVersion: &r.ResourceVersion}))
		}
		r.Spec.Reason, r.Spec.Message = string(contract.ReasonStateKept), StateKeptMessage
	}
	r.Deployment.InFlight = false
	r.Spec.Message = strings.Replace(r.Spec.Message, inFlightNotice, "", 1)
	r.Spec.Deployment.Raw, _ = json.Marshal(r.Deployment) // Nothing in it can fail to encode.
	return client.IgnoreNotFound(w.Cluster.Update(ctx, &r.OrphanRecord))
}
