package controller

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/statecopy"
)

// inFlightNotice ends the message of a record until the end of its object's last run is known.
const inFlightNotice = " A run was in flight or had been cut short, and what it left is not known: it may have made resources that are neither in the state nor listed here."

// amendOrphans adds to the records that were written during a run what that run has left. With an owner, it looks only at that one's.
func (c *controller) amendOrphans(ctx context.Context, owner contract.ObjectRef) error {
	orphans, err := c.orphans(ctx, c.cache)
	for _, o := range orphans {
		if o.deployment.InFlight && !o.unreadable && (owner.UID == "" || o.owner == owner) {
			err = errors.Join(err, c.amendOrphan(ctx, o))
		}
	}
	return err
}

func (c *controller) amendOrphan(ctx context.Context, o orphan) error {
	entries, err := c.ledgers.Get(ctx, o.owner)
	if _, unreadable := errors.AsType[*contract.Problem](err); unreadable || errors.Is(err, ledger.ErrClosed) {
		return nil
	} else if err != nil {
		return err
	}
	survey, known := entries.Survey(o.deployment.Identity)
	if !known {
		return nil
	}
	if survey != nil {
		o.Spec.InterruptedCreates = interruptedCreates(survey.Interrupted)
	}
	if o.Spec.StateCopy, err = c.keepState(ctx, o.owner, o.deployment.Identity); err != nil {
		return err
	}
	// Only the doubt called for a record of an object that asked for no destroy.
	unsaved := o.Spec.StateCopy == statecopy.UnsavedName(o.owner.Namespace, o.deployment.Identity)
	if o.deployment.NoDestroy && len(o.Spec.InterruptedCreates) == 0 && !unsaved {
		if terminating, err := c.terminating(ctx, o.owner.Namespace); err != nil {
			return err
		} else if !terminating || o.Spec.StateCopy == "" {
			return client.IgnoreNotFound(c.cluster.Delete(ctx, &o.OrphanRecord, client.Preconditions{ResourceVersion: &o.ResourceVersion}))
		}
		o.Spec.Reason, o.Spec.Message = string(contract.ReasonStateKept), stateKeptMessage
	}
	o.deployment.InFlight, o.Spec.Message = false, strings.Replace(o.Spec.Message, inFlightNotice, "", 1)
	o.Spec.Deployment.Raw, _ = json.Marshal(o.deployment) // Nothing in it can fail to encode.
	return client.IgnoreNotFound(c.cluster.Update(ctx, &o.OrphanRecord))
}

// collectUnsavedStates deletes those whose stack nothing in their namespace names any more.
func (c *controller) collectUnsavedStates(ctx context.Context) error {
	secrets, err := c.snapshots.List(ctx, c.cache, client.HasLabels{statecopy.UnsavedLabel})
	if err != nil || len(secrets) == 0 {
		return err
	}
	// The objects are read first: a record is written before its object goes.
	var wanted []string
	live, listErr := c.list(ctx, client.UnsafeDisableDeepCopy)
	for _, s := range live {
		if s.recordUnreadable {
			return nil // Any may be its own.
		}
		wanted = append(wanted, statecopy.UnsavedName(s.ref.Namespace, s.record.Identity()))
	}
	orphans, err := c.orphans(ctx, c.cluster)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	for _, o := range orphans {
		wanted = append(wanted, statecopy.UnsavedName(o.owner.Namespace, contract.Identity(o.Spec.Identity)))
	}
	for _, secret := range secrets {
		if name, _, _ := strings.Cut(secret.Name, "."); !slices.Contains(wanted, name) && time.Since(secret.CreationTimestamp.Time) > c.SnapshotGrace {
			secret.SetGroupVersionKind(metadataOf("Secret").GroupVersionKind())
			err = errors.Join(err, client.IgnoreNotFound(c.cluster.Delete(ctx, &secret, client.Preconditions{ResourceVersion: &secret.ResourceVersion})))
		}
	}
	return err
}
